#pragma once

#include "core/system.hpp"

// The memory that the program takes from the kernel itself. The recorder finds out which pages are there.
namespace pprofkit::runtime {

// After the call.
void note_mapping(AddressRange range);

// Before a call that drops pages. Returns the time to give note_unmapping if it succeeds, or 0.
std::uint64_t prepare_unmapping(std::size_t size);
void note_unmapping(AddressRange range, std::uint64_t ticks);

// In mapping_hooks.cpp: the three system calls, for a program that makes them through syscall().
long map_by_syscall(long call, long address, long size, long third, long fourth, long fifth, long sixth);

}  // namespace pprofkit::runtime
