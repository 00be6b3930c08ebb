#include "analysis/slow_tasks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/format.hpp"

namespace pprofkit::analysis {
namespace {

using base::format_duration;
using run::TimeSplit;

// The median of each part by itself. A single call has nothing to be compared with.
TimeSplit usual_split(const run::Task& task) {
  TimeSplit usual;
  for (const run::TimePartInfo& part : run::time_parts) {
    std::vector<std::int64_t> times;
    for (const run::TaskInstance& instance : task.sampled) {
      if (instance.time) {
        times.push_back(*instance.time.*part.member);
      }
    }
    std::ranges::sort(times);
    usual.*part.member = times.size() > 1 ? times[(times.size() - 1) / 2] : 0;
  }
  return usual;
}

std::string describe_lock_wait(const run::LockWait& wait, std::int64_t all_locks_ns) {
  std::string text = "waiting for a lock";
  if (!wait.lock.empty()) {
    text = fmt::format("waiting for `{}`", wait.lock);
  } else if (!wait.waiter.empty()) {
    text += fmt::format(" in `{}`", wait.waiter);
  }
  if (wait.wait_ns < all_locks_ns * 4 / 5) {
    text = fmt::format("waiting for locks, with {} {}", format_duration(wait.wait_ns), text);
  }
  if (!wait.holder.empty()) {
    text += fmt::format(", held by `{}`", wait.holder);
  }
  if (!wait.holder_task.empty()) {
    text += (wait.holder.empty() ? ", held for task " : " for task ") + wait.holder_task;
  }
  return text;
}

std::string explain(const run::TaskInstance& instance, const TimeSplit& time, const run::Task& task,
                    TimeSplit usual) {
  // A call that is hardly slower than the rest is explained as a whole.
  if (instance.wall_ns < task.wall_ns.p50 * 5 / 4) {
    usual = {};
  }
  const auto excess = [&](const run::TimePartInfo& part) { return time.*part.member - usual.*part.member; };
  auto parts = run::time_parts;
  std::ranges::stable_sort(parts, std::greater(), excess);
  std::vector<std::string> causes;
  for (const run::TimePartInfo& part : parts) {
    if (!causes.empty() && excess(part) <= excess(parts[0]) / 4) {
      break;
    }
    const std::int64_t ns = time.*part.member;
    const bool may_be_estimate = part.member != &TimeSplit::running_ns && time.estimated_ns >= ns / 2;
    const bool names_lock = part.member == &TimeSplit::lock_ns && instance.lock_wait;
    causes.push_back(
        fmt::format("{}{} {}", may_be_estimate ? "about " : "", format_duration(ns),
                    names_lock ? describe_lock_wait(*instance.lock_wait, ns) : std::string(part.phrase)));
  }
  const std::string median =
      task.count > 1 ? " against a median of " + format_duration(task.wall_ns.p50) : "";
  return fmt::format("{}{}: {}", format_duration(instance.wall_ns), median, base::join(causes, "; "));
}

}  // namespace

void explain_slowest(run::Task& task) {
  const TimeSplit usual = usual_split(task);
  for (run::TaskInstance& instance : task.slowest) {
    if (instance.time) {
      instance.explanation = explain(instance, *instance.time, task, usual);
    }
  }
}

}  // namespace pprofkit::analysis
