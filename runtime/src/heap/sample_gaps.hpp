#pragma once

#include "heap/heap_records.hpp"

// How far apart the heap's samples are.
namespace pprofkit::runtime {

// Of all the samples of this recording, under process_mutex.
extern std::atomic<std::uint64_t> sampled_bytes;

// The mean bytes between samples, from now on.
std::uint32_t present_interval(const shared::Settings& settings);

// The bytes until the next sample.
std::uint64_t draw_gap(ThreadHeap& heap, std::uint32_t interval);

// The thread's part, prepared for the present recording.
ThreadHeap& join_heap_sampling(const shared::Settings& settings, Thread& thread,
                               std::uint64_t allocated_bytes);

}  // namespace pprofkit::runtime
