#include "record/arena/heap_queue.hpp"

#include <algorithm>
#include <utility>

namespace pprofkit::record {
namespace {

// With a coarse clock, a block may be freed by another thread in the tick in which it was allocated.
bool is_earlier_change(const HeapEvent& left, const HeapEvent& right) {
  return left.ticks != right.ticks
             ? left.ticks < right.ticks
             : left.change != shared::HeapChange::release && right.change == shared::HeapChange::release;
}

}  // namespace

void HeapQueue::find_runs() {
  for (const Run run : std::exchange(runs_, {})) {
    added_.insert(added_.end(), run.begin(), run.end());
  }
  std::swap(events_, added_);
  added_.clear();
  const auto starts_run = [](const HeapEvent& earlier, const HeapEvent& next) {
    return earlier.process != next.process || is_earlier_change(next, earlier);
  };
  for (Run rest = events_; !rest.empty(); rest = rest.subspan(runs_.back().size())) {
    const auto last = std::ranges::adjacent_find(rest, starts_run);
    runs_.emplace_back(rest.begin(), last == rest.end() ? last : last + 1);
  }
}

void HeapQueue::tell_before(std::uint64_t ticks, std::int64_t time) {
  std::vector<Run> due;
  for (Run& run : runs_) {
    const auto end = std::ranges::partition_point(
        run, [&](const HeapEvent& event) { return event.ticks < ticks && event.time <= time; });
    due.emplace_back(run.begin(), end);
    run = {end, run.end()};
  }
  std::erase_if(runs_, [](Run run) { return run.empty(); });
  tell_in_order(std::move(due));
}

void HeapQueue::tell_rest_of(const Process& process) {
  if (!added_.empty()) {
    find_runs();
  }
  const auto own = std::ranges::partition(runs_, [&](Run run) { return run.front().process != &process; });
  tell_in_order({own.begin(), own.end()});
  runs_.erase(own.begin(), own.end());
}

// The runs are merged a few changes at a time, which then stay in the processor's cache.
void HeapQueue::tell_in_order(std::vector<Run> runs) {
  constexpr std::size_t batch_size = 256;
  const auto is_later = [](Run left, Run right) { return is_earlier_change(right.front(), left.front()); };
  std::erase_if(runs, [](Run run) { return run.empty(); });
  if (runs.size() == 1) {
    collectors_.tell(&Collector::heap_changed, std::span<const HeapEvent>(runs.front()));
    return;
  }
  std::ranges::make_heap(runs, is_later);
  std::vector<HeapEvent> batch;
  while (!runs.empty()) {
    std::ranges::pop_heap(runs, is_later);
    Run& first = runs.back();
    do {
      batch.push_back(first.front());
      first = first.subspan(1);
    } while (!first.empty() && batch.size() < batch_size && !is_later(first, runs.front()));
    if (first.empty()) {
      runs.pop_back();
    } else {
      std::ranges::push_heap(runs, is_later);
    }
    if (batch.size() == batch_size || runs.empty()) {
      collectors_.tell(&Collector::heap_changed, std::span<const HeapEvent>(batch));
      batch.clear();
    }
  }
}

}  // namespace pprofkit::record
