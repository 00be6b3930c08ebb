#include "record/supervise/stopper.hpp"

#include <csignal>
#include <utility>

#include <fmt/core.h>

#include "base/format.hpp"

namespace pprofkit::record {
namespace {

bool still_needs(pid_t pid, Signals::Stop stop) {
  return !stop.sent_to_group || getpgid(pid) != getpgrp();
}

}  // namespace

void Stopper::advance(const std::optional<Signals::Stop>& signal) {
  const std::int64_t now = monotonic_now();
  if (signal) {
    // A program may answer Ctrl-C and go on, as it would with no recorder.
    ask(*signal, !signal->sent_to_group || options_.grace || !child_.is_running());
  } else if (options_.duration && now - start_ns_ >= options_.duration->count() && !duration_reached_) {
    duration_reached_ = true;
    ask({SIGTERM, false}, true);
  }
  if (owed_to_descendants_ && !child_.is_running()) {
    signal_recorded(*std::exchange(owed_to_descendants_, std::nullopt));
  }
  if (now >= kill_at_ns_) {
    if (!std::exchange(killed_, true)) {
      recording_.add_warning(
          fmt::format("{} had not stopped {} after being asked to, and was killed. --grace gives it longer.",
                      options_.command[0], base::format_duration(grace_ns_)));
    }
    child_.signal(SIGKILL);
    signal_recorded({SIGKILL, false});
  }
}

bool Stopper::ended_by_duration(int signal) const {
  return duration_reached_ && (signal == SIGTERM || (signal == SIGKILL && killed_));
}

void Stopper::ask(Signals::Stop stop, bool insist) {
  owed_to_descendants_ = stop;
  if (still_needs(child_.pid(), stop)) {
    child_.signal(stop.number);
  }
  if (insist) {
    kill_at_ns_ = std::min(kill_at_ns_, monotonic_now() + grace_ns_);
  }
}

void Stopper::signal_recorded(Signals::Stop stop) {
  recording_.for_each_process([&](const ProcessReader& process) {
    if (still_needs(process.pid, stop)) {
      process.watch.signal(stop.number);
    }
  });
}

}  // namespace pprofkit::record
