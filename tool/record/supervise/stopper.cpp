#include "record/supervise/stopper.hpp"

#include <csignal>
#include <utility>

#include <fmt/core.h>

#include "base/format.hpp"
#include "record/proc_files.hpp"

namespace pprofkit::record {
namespace {

bool still_needs(pid_t pid, Signals::Caught stop) {
  return !stop.sent_to_group || getpgid(pid) != getpgrp();
}

pid_t parent_of(pid_t pid) {
  constexpr int parent_field = 4;
  return static_cast<pid_t>(stat_field(read_process_file(pid, "stat"), parent_field));
}

}  // namespace

void Stopper::pass_on(Signals::Caught signal) {
  if (signal.asks_to_stop) {
    was_told_to_stop_ = true;
    // A program may answer Ctrl-C and go on, as it would with no recorder.
    ask(signal, !signal.sent_to_group || options_.grace || !child_.is_running());
  } else if (!child_.is_running()) {
    // A daemon has taken the program's place. Its workers are its own business.
    recording_.for_each_process([&](const ProcessReader& process) {
      if (parent_of(process.pid) == getpid() && still_needs(process.pid, signal)) {
        process.watch.signal(signal.number);
      }
    });
  } else if (still_needs(child_.pid(), signal)) {
    child_.signal(signal.number);
  }
  if (signal.number == SIGTSTP) {
    Signals::suspend(SIGTSTP);
  }
}

void Stopper::advance() {
  const std::int64_t now = monotonic_now();
  if (options_.duration && now - start_ns_ >= options_.duration->count() && !duration_reached_) {
    duration_reached_ = true;
    ask({SIGTERM, false, true}, true);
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
    signal_recorded({SIGKILL, false, true});
  }
}

bool Stopper::ended_by_duration(int signal) const {
  return duration_reached_ && (signal == SIGTERM || (signal == SIGKILL && killed_));
}

void Stopper::ask(Signals::Caught stop, bool insist) {
  owed_to_descendants_ = stop;
  if (still_needs(child_.pid(), stop)) {
    child_.signal(stop.number);
  }
  if (insist) {
    kill_at_ns_ = std::min(kill_at_ns_, monotonic_now() + grace_ns_);
  }
}

void Stopper::signal_recorded(Signals::Caught stop) {
  recording_.for_each_process([&](const ProcessReader& process) {
    if (still_needs(process.pid, stop)) {
      process.watch.signal(stop.number);
    }
  });
}

}  // namespace pprofkit::record
