#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "base/process.hpp"
#include "workload/plan.hpp"

namespace pprofkit::workload {

// While it lives, signals such as Ctrl-C wait to be asked for, so they cannot cut a run's files short.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  // The next signal. It returns early, with nothing, when a child ends.
  std::optional<siginfo_t> wait(std::chrono::nanoseconds limit) const;

 private:
  sigset_t held_{};
  sigset_t before_{};
};

struct Outcome {
  int status = 0;       // A stop that was asked for is no failure.
  std::string failure;  // What went wrong, if the status is not 0.
  bool interrupted = false;
};

// Runs the recorder and the load until both have ended, telling of the progress on standard error.
Outcome supervise(const Plan& plan, const base::Command& recorder, const std::optional<base::Command>& load,
                  const HeldSignals& signals);

}  // namespace pprofkit::workload
