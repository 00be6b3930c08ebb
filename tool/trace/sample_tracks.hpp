#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "trace/packet_stream.hpp"
#include "trace/written_thread.hpp"

namespace pprofkit::trace {

// Holds CPU samples until they can be written in order, and writes the counters that follow from them.
class SampleTracks {
 public:
  explicit SampleTracks(PacketStream& stream) : stream_(stream) {}

  // The event holds the file's numbers.
  void add(WrittenThread& thread, const Event& event);
  // Their stacks must be defined.
  void write_samples_until(std::int64_t time);

  // When each thread ran, and each process's CPU use and number of threads, from the last call until `end`.
  void write_activity(std::span<WrittenThread* const> threads, std::int64_t end);

 private:
  struct Sample {
    Event event;
    std::int32_t pid;
    std::int32_t tid;
  };

  struct ProcessTracks {
    std::uint64_t cpu_use = 0;
    std::uint64_t threads = 0;
  };

  void write_process(std::uint64_t track, std::span<WrittenThread* const> threads, std::int64_t end);
  void write_counter(std::uint64_t& track, std::uint64_t parent, const char* name,
                     const std::vector<Point>& points);

  PacketStream& stream_;
  std::vector<Sample> samples_;
  std::uint64_t total_cpu_ = 0;
  std::int64_t activity_written_until_ = INT64_MIN;
  std::map<std::uint64_t, ProcessTracks> processes_;
};

}  // namespace pprofkit::trace
