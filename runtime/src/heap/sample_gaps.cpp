#include "heap/sample_gaps.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

namespace pprofkit::runtime {
namespace {

// The interval is a power of two, since a profile has rows for each. With one near a thousandth of what has
// been allocated, the total's standard error is about 2%.
constexpr std::uint64_t adaptive_parts = 768;
constexpr std::uint64_t min_adaptive_interval = 64;
constexpr std::uint64_t max_adaptive_interval = 512 << 10;

// Exact mode samples too, only to notice when much is being freed.
constexpr std::uint32_t interval_in_exact_mode = 128 << 10;

// -ln(number / 2^53), to within 1e-7. The C library's log would bring libm into every program.
double negative_log(std::uint64_t number) {
  const int exponent = 63 - std::countl_zero(number);
  const double mantissa = static_cast<double>(number) / static_cast<double>(std::uint64_t{1} << exponent);
  const double ratio = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (int odd = 13; odd > 0; odd -= 2) {
    series = series * ratio * ratio + 2.0 / odd;
  }
  return (53 - exponent) * std::numbers::ln2 - series * ratio;
}

}  // namespace

std::atomic<std::uint64_t> sampled_bytes;

std::uint32_t present_interval(const shared::Settings& settings) {
  if (settings.heap_interval != shared::adaptive_heap_interval) {
    return settings.heap_interval != 0 ? settings.heap_interval : interval_in_exact_mode;
  }
  const std::uint64_t part = std::bit_floor(sampled_bytes.load(relaxed) / adaptive_parts);
  return std::clamp(part, min_adaptive_interval, max_adaptive_interval);
}

std::uint64_t draw_gap(ThreadHeap& heap, std::uint32_t interval) {
  heap.random += 0x9e3779b97f4a7c15;
  const std::uint64_t bits = mix(mix(heap.random, heap.random >> 32), heap.random);
  return static_cast<std::uint64_t>(negative_log((bits >> 11) + 1) * interval) + 1;
}

ThreadHeap& join_heap_sampling(const shared::Settings& settings, Thread& thread,
                               std::uint64_t allocated_bytes) {
  ThreadHeap& heap = heap_of(thread);
  if (heap.session_serial != current_serial()) [[unlikely]] {
    const std::uint64_t seed = mix(shared::read_cycle_counter(), thread.tid);
    const std::uint32_t interval = present_interval(settings);
    heap = {.session_serial = current_serial(),
            .interval = interval,
            .random = seed,
            .pool_interval = interval,
            .origin_seed = seed};
    heap.sample_at = allocated_bytes + draw_gap(heap, interval);
    heap.to_pool_sample = static_cast<std::int64_t>(draw_gap(heap, interval));
  }
  return heap;
}

}  // namespace pprofkit::runtime
