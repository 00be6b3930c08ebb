#pragma once

#include <algorithm>
#include <atomic>
#include <string_view>

#include "records.hpp"

namespace pprofkit::shared {

// Packagers add versions and hashes to a name, as in libgomp-a34b3233.so.1; libompl.so is something else.
inline bool is_library(std::string_view file_name, std::string_view name) {
  return file_name.size() > name.size() && std::equal(name.begin(), name.end(), file_name.begin()) &&
         (file_name[name.size()] < 'a' || file_name[name.size()] > 'z');
}

inline bool is_openmp_library(std::string_view file_name) {
  return is_library(file_name, "libgomp") || is_library(file_name, "libomp") ||
         is_library(file_name, "libiomp");
}

inline constexpr std::size_t max_openmp_regions = 1024;

// What every process has spent in one parallel region. tool/run/run.hpp says what the figures mean.
struct alignas(64) OpenMpCell {
  std::atomic<Frame> body;  // The function that the compiler made of it; 0 while the cell is free.
  std::atomic<std::int64_t> count;
  std::atomic<std::int64_t> threads;
  std::atomic<std::int64_t> wall_ns;
  std::atomic<std::int64_t> work_ns;
  std::atomic<std::int64_t> busiest_ns;
  std::atomic<std::int64_t> imbalance_ns;
  std::atomic<std::int64_t> spin_ns;
};

struct OpenMpCells {
  std::atomic<bool> is_used;  // Spares the recorder the cells' pages.
  OpenMpCell cells[max_openmp_regions];
};

}  // namespace pprofkit::shared
