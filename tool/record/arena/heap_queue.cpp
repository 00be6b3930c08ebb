#include "record/arena/heap_queue.hpp"

#include <algorithm>

namespace pprofkit::record {
namespace {

// With a coarse clock, a block may be freed by another thread in the tick in which it was allocated.
bool is_earlier_change(const HeapEvent& left, const HeapEvent& right) {
  return left.ticks != right.ticks
             ? left.ticks < right.ticks
             : left.change != shared::HeapChange::release && right.change == shared::HeapChange::release;
}

}  // namespace

// Each stream is in order already, so merging them is much quicker than sorting.
void HeapQueue::sort() {
  events_.erase(events_.begin(), events_.begin() + static_cast<long>(std::exchange(told_, 0)));
  std::vector bounds{events_.begin()};
  while (bounds.back() != events_.end()) {
    bounds.push_back(std::is_sorted_until(bounds.back(), events_.end(), is_earlier_change));
  }
  const std::size_t runs = bounds.size() - 1;
  for (std::size_t width = 1; width < runs; width *= 2) {
    for (std::size_t first = 0; first + width < runs; first += 2 * width) {
      std::inplace_merge(bounds[first], bounds[first + width], bounds[std::min(first + 2 * width, runs)],
                         is_earlier_change);
    }
  }
}

void HeapQueue::tell_before(std::uint64_t ticks, std::int64_t time) {
  const std::span rest = std::span<const HeapEvent>(events_).subspan(told_);
  const auto end = std::ranges::partition_point(
      rest, [&](const HeapEvent& event) { return event.ticks < ticks && event.time <= time; });
  collectors_.tell(&Collector::heap_changed, std::span(rest.begin(), end));
  told_ += end - rest.begin();
}

void HeapQueue::tell_rest_of(const Process& process) {
  const std::span rest = std::span(events_).subspan(told_);
  const auto others =
      std::ranges::stable_partition(rest, [&](const HeapEvent& event) { return event.process == &process; });
  collectors_.tell(&Collector::heap_changed, std::span<const HeapEvent>(rest.begin(), others.begin()));
  told_ += others.begin() - rest.begin();
}

}  // namespace pprofkit::record
