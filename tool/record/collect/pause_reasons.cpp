#include "record/collect/pause_reasons.hpp"

#include <algorithm>
#include <cmath>

namespace pprofkit::record {
namespace {

using run::TimeSplit;

TimePart part_of_wait(std::string_view wait) {
  const auto named = std::ranges::find(run::time_parts, wait, &run::TimePartInfo::name);
  return named != run::time_parts.end() ? named->member : &TimeSplit::runnable_ns;
}

}  // namespace

void PauseReasons::add_look(std::int64_t time, std::string_view wait) {
  constexpr std::size_t max_looks = 256;
  const TimePart part = part_of_wait(wait);
  const std::int64_t last_ns = looks_.empty() ? time : looks_.back().span.end;
  gap_ns_ = time - last_ns;
  if (!looks_.empty() && looks_.back().part == part) {
    looks_.back().span.end = time;
    return;
  }
  looks_.push_back({{last_ns, time}, time, part});
  if (looks_.size() > max_looks) {
    looks_.pop_front();
  }
}

void PauseReasons::explain(std::uint64_t task, const shared::PauseRecord& pause, TaskTimes& times) {
  using shared::PauseKind;
  const std::int64_t begin_ns = pause.end_ns - pause.off_ns;
  if (pause.sleeps == 0) {
    times.add_pause(task, {begin_ns, pause.end_ns}, &TimeSplit::runnable_ns, false);
  } else if (pause.kind == PauseKind::unknown) {
    explain_by_looks(task, pause, times);
  } else {
    const bool knows_waking = pause.woken_ns > pause.start_ns && pause.woken_ns < pause.end_ns;
    const std::int64_t woken_ns = knows_waking ? std::max(pause.woken_ns, begin_ns) : pause.end_ns;
    const bool is_condition = pause.kind == PauseKind::condition;
    const TimePart other_part = pause.kind == PauseKind::lock ? &TimeSplit::lock_ns : &TimeSplit::sleep_ns;
    times.add_pause(task, {begin_ns, woken_ns}, is_condition ? &TimeSplit::condition_ns : other_part, false);
    // A thread that sleeps again after a condition's signal is waiting for its mutex.
    times.add_pause(task, {woken_ns, pause.end_ns},
                    is_condition && pause.sleeps > 1 ? &TimeSplit::lock_ns : &TimeSplit::runnable_ns, false);
  }
  while (looks_.size() > 1 && looks_.front().span.end < pause.end_ns) {
    looks_.pop_front();
  }
}

void PauseReasons::explain_by_looks(std::uint64_t task, const shared::PauseRecord& pause, TaskTimes& times) {
  TimeSplit seen;
  for (const auto& [span, first_ns, part] : looks_) {
    if (first_ns <= pause.end_ns && span.end >= pause.start_ns) {
      seen.*part += std::min(span.end, pause.end_ns) - std::max(span.begin, pause.start_ns) + 1;
      last_seen_wait_ = part != &TimeSplit::runnable_ns ? part : last_seen_wait_;
    }
  }
  // The looks do not tell running from ready, and are uncertain by the gap between two of them.
  const std::int64_t cpu_ns = pause.end_ns - pause.start_ns - pause.off_ns;
  seen.runnable_ns = pause.was_preempted ? std::max<std::int64_t>(seen.runnable_ns - cpu_ns - gap_ns_, 0) : 0;
  const bool saw_nothing = seen.total_ns() == 0;
  seen.*last_seen_wait_ += saw_nothing ? 1 : 0;

  const double scale = static_cast<double>(pause.off_ns) / static_cast<double>(seen.total_ns());
  std::int64_t begin_ns = pause.end_ns - pause.off_ns;
  for (const run::TimePartInfo& part : run::time_parts) {
    const std::int64_t end_ns = begin_ns + std::llround(scale * static_cast<double>(seen.*part.member));
    times.add_pause(task, {begin_ns, end_ns}, part.member,
                    saw_nothing || seen.*part.member != seen.total_ns());
    begin_ns = end_ns;
  }
}

}  // namespace pprofkit::record
