#include "record/signal_choice.hpp"

#include <strings.h>

#include <csignal>
#include <cstring>
#include <vector>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

namespace pprofkit::record {
namespace {

constexpr const char* good_choices = "Choose SIGWINCH, SIGPROF or a real-time signal such as SIGRTMIN+3.";

// Without the prefix SIG.
std::vector<std::string> names_of_signal(int number) {
  if (number >= SIGRTMIN) {
    return {fmt::format("RTMIN+{}", number - SIGRTMIN), fmt::format("RTMAX-{}", SIGRTMAX - number),
            number == SIGRTMIN ? "RTMIN" : "", number == SIGRTMAX ? "RTMAX" : ""};
  }
  const char* name = sigabbrev_np(number);
  return {name != nullptr ? name : "", number == SIGIO ? "IO" : ""};
}

bool names_signal(const std::string& text, int number) {
  const char* bare = text.c_str() + (strncasecmp(text.c_str(), "SIG", 3) == 0 ? 3 : 0);
  for (const std::string& name : names_of_signal(number)) {
    if (!name.empty() && strcasecmp(bare, name.c_str()) == 0) {
      return true;
    }
  }
  return text == std::to_string(number);
}

const char* reason_against_signal(int number) {
  switch (number) {
    case SIGKILL:
    case SIGSTOP:
      return "it cannot be handled";
    case SIGILL:
    case SIGTRAP:
    case SIGABRT:
    case SIGBUS:
    case SIGFPE:
    case SIGSEGV:
    case SIGSYS:
      return "it reports a crash";
    case SIGCONT:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
      return "it stops or continues the program";
    case SIGCHLD:
      return "every child of the program sends it";
    default:
      return number > SIGSYS && number < SIGRTMIN ? "the C library keeps it for itself" : nullptr;
  }
}

}  // namespace

int parse_sampling_signal(const std::string& text) {
  for (int number = 1; number <= SIGRTMAX; ++number) {
    if (!names_signal(text, number)) {
      continue;
    }
    if (const char* reason = reason_against_signal(number)) {
      throw Error(fmt::format("cannot sample with {}, because {}. {}", text, reason, good_choices));
    }
    return number;
  }
  throw Error(fmt::format("'{}' is not a signal. {}", text, good_choices));
}

}  // namespace pprofkit::record
