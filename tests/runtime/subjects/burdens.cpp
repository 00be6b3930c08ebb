// Programs that are hard on their recorder.

#include <dlfcn.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include <pprofkit/pprofkit.hpp>

#include "subject.h"

namespace {

int listen_to_signals(char**) {
  sigset_t all;
  sigfillset(&all);
  sigdelset(&all, SIGURG);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  say("ready", getpid());
  for (int number = 0; sigwait(&all, &number) == 0 && number != SIGRTMAX - 1;) {
    say(("signal_" + std::to_string(number)).c_str(), 1);
  }
  return 0;
}

}  // namespace

int main(int, char** arguments) {
  const Scenario scenarios[] = {{"listen", listen_to_signals}};
  return RUN_SCENARIO(scenarios, arguments);
}
