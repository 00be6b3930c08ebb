#pragma once

#include <cstdlib>

#include "subject.h"

// Stands for work. Each place allocates another power of two, so a sum tells which were charged.
inline __attribute__((noinline)) void allocate(std::size_t megabytes) {
  void* block = malloc(megabytes * 1'000'000);
  keep(block);
  free(block);
}
