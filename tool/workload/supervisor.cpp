#include "workload/supervisor.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"
#include "base/signal_witness.hpp"
#include "base/terminal.hpp"
#include "workload/listening.hpp"

namespace pprofkit::workload {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto patience_with_port = 60s;
// A program that names no port may never open a socket.
constexpr auto patience_without_port = 5s;
constexpr auto load_grace = 5s;

bool is_stop_status(int status) {
  return status == 128 + SIGINT || status == 128 + SIGTERM || status == 128 + SIGKILL;
}

std::string seconds_text(std::chrono::nanoseconds time) {
  return fmt::format("{:g} s", std::chrono::duration<double>(time).count());
}

class Supervisor {
 public:
  Supervisor(const Plan& plan, const base::Command& recorder, const std::optional<base::Command>& load)
      : plan_(plan), load_command_(load), recorder_(recorder), ready_(!load && !plan.ready_port) {}

  Outcome run(const HeldSignals& signals) {
    std::optional<base::ProcessResult> ended;
    while (!(ended = recorder_.wait_for(0ms))) {
      if (!stopping_) {
        advance();
      }
      if (const auto request = signals.wait(ready_ ? 200ms : 50ms)) {
        answer(*request);
      }
    }
    // Ctrl-C reaches the recorder and us at once, and it may have been the quicker.
    if (const auto request = signals.wait(0ms)) {
      answer(*request);
    }
    conclude(ended->status);
    if (outcome_.status != 0 && !ended->errors.empty()) {
      constexpr std::size_t shown_bytes = 2000;
      const std::string_view errors = base::trim(ended->errors);
      outcome_.failure += ". It printed:";
      for (const std::string& line :
           base::split(errors.substr(errors.size() - std::min(errors.size(), shown_bytes)), '\n')) {
        outcome_.failure += "\n  " + printable(line);
      }
    }
    end_load();
    return outcome_;
  }

 private:
  void advance() {
    if (!ready_) {
      await_readiness();
    } else if (load_ && plan_.duration && Clock::now() - ready_at_ >= *plan_.duration) {
      load_->signal(SIGTERM);
      stop();
    } else if (const auto result = load_ ? load_->wait_for(0ms) : std::nullopt) {
      judge_load(result->status);
      stop();
    } else if (plan_.ready_port && plan_.duration && Clock::now() - ready_at_ >= *plan_.duration) {
      stop();
    }
    if (!stopping_ && !plan_.is_quiet) {
      show_progress();
    }
  }

  void await_readiness() {
    const auto patience =
        plan_.ready_timeout.value_or(plan_.ready_port ? patience_with_port : patience_without_port);
    const bool overdue = Clock::now() - started_at_ >= patience;
    ready_ =
        plan_.ready_port ? port_is_open(*plan_.ready_port) : overdue || descendant_listens(recorder_.pid());
    if (ready_) {
      ready_at_ = Clock::now();
      start_load();
    } else if (plan_.ready_port && overdue) {
      fail(2,
           fmt::format("the program did not listen on READY_PORT {} within {}; READY_TIMEOUT allows longer",
                       *plan_.ready_port, seconds_text(patience)));
      stop();
    }
  }

  void start_load() {
    if (!load_command_) {
      return;
    }
    if (!plan_.is_quiet) {
      base::print_note("load: " + base::shell_join(load_command_->arguments));
    }
    try {
      load_.emplace(*load_command_);
    } catch (const Error& error) {
      fail(127, std::string("LOAD: ") + error.what());
      stop();
    }
  }

  void judge_load(int status) {
    if (status != 0) {
      fail(status, fmt::format("the LOAD command failed with status {}", status));
    }
  }

  // Whole lines, ever more rarely: the program writes to the same terminal.
  void show_progress() {
    const auto elapsed = std::chrono::floor<std::chrono::seconds>(Clock::now() - started_at_);
    if (elapsed < next_progress_) {
      return;
    }
    next_progress_ = elapsed + std::min(elapsed, 60s);
    std::string text = fmt::format("recording {}: {}", plan_.name, seconds_text(elapsed));
    if (!ready_ && plan_.ready_port) {
      text += fmt::format(", waiting for port {}", *plan_.ready_port);
    } else if (plan_.duration) {
      text += " of " + seconds_text(*plan_.duration);
    }
    base::print_note(text + " (Ctrl-C stops it and keeps the profile)");
  }

  void answer(const siginfo_t& request) {
    const int number = request.si_signo;
    const bool sent_to_group = witness_.got(number);
    // The group gets SIGHUP when its terminal is closed.
    if (number == SIGINT || number == SIGTERM || (number == SIGHUP && sent_to_group)) {
      interrupt(request, sent_to_group);
    } else if (!sent_to_group) {
      recorder_.signal(number);
    }
  }

  void interrupt(const siginfo_t& request, bool sent_to_group) {
    outcome_.interrupted = true;
    if (request.si_signo != SIGINT) {
      fail(128 + request.si_signo, "the run was stopped by a signal");
    }
    if (load_) {
      load_->signal(SIGTERM);
    }
    // The recorder and the program have these too. A job in the background ignores any other SIGINT.
    if (request.si_signo == SIGINT ? request.si_code == SI_KERNEL
                                   : request.si_signo == SIGTERM && sent_to_group) {
      stopping_ = true;
    } else {
      stop();
    }
  }

  void stop() {
    if (!stopping_) {
      recorder_.signal(SIGTERM);
    }
    stopping_ = true;
  }

  void conclude(int status) {
    if (status != 0 && !(stopping_ && is_stop_status(status))) {
      // A program that failed by itself is the cause of a failure of its load.
      outcome_.status = 0;
      fail(status,
           fmt::format("{} failed with status {}", plan_.name.empty() ? "its command" : plan_.name, status));
    } else if (!stopping_ && !ready_ && load_command_) {
      fail(2, "the program ended before it was ready, so the LOAD command did not run");
    } else if (!stopping_ && !ready_) {
      fail(2, fmt::format("the program ended before it listened on READY_PORT {}", *plan_.ready_port));
    } else if (const auto result = load_ && !stopping_ ? load_->wait_for(load_grace) : std::nullopt) {
      judge_load(result->status);
    }
  }

  void end_load() {
    if (load_) {
      load_->signal(SIGTERM);
      load_->wait_for(load_grace);
      load_.reset();
    }
  }

  void fail(int status, const std::string& reason) {
    if (outcome_.status == 0) {
      outcome_.status = status;
      outcome_.failure = reason;
    }
  }

  const Plan& plan_;
  const std::optional<base::Command>& load_command_;
  base::SignalWitness witness_;
  base::Process recorder_;
  std::optional<base::Process> load_;
  bool ready_;
  bool stopping_ = false;
  Clock::time_point started_at_ = Clock::now();
  Clock::time_point ready_at_ = started_at_;
  std::chrono::seconds next_progress_ = 3s;
  Outcome outcome_;
};

}  // namespace

HeldSignals::HeldSignals() {
  sigemptyset(&held_);
  sigaddset(&held_, SIGCHLD);
  for (const int number : base::message_signals()) {
    sigaddset(&held_, number);
  }
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_IGN) {
    sigdelset(&held_, SIGHUP);
  }
  sigprocmask(SIG_BLOCK, &held_, &before_);
}

HeldSignals::~HeldSignals() {
  const timespec at_once{};
  while (sigtimedwait(&held_, nullptr, &at_once) > 0) {
  }
  sigprocmask(SIG_SETMASK, &before_, nullptr);
}

std::optional<siginfo_t> HeldSignals::wait(std::chrono::nanoseconds limit) const {
  const timespec timeout{.tv_sec = limit / 1s, .tv_nsec = (limit % 1s).count()};
  siginfo_t request{};
  const int number = sigtimedwait(&held_, &request, &timeout);
  return number > 0 && number != SIGCHLD ? std::optional(request) : std::nullopt;
}

Outcome supervise(const Plan& plan, const base::Command& recorder, const std::optional<base::Command>& load,
                  const HeldSignals& signals) {
  return Supervisor(plan, recorder, load).run(signals);
}

}  // namespace pprofkit::workload
