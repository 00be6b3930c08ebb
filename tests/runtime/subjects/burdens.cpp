// Programs that are hard on their recorder.

#include <dlfcn.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include <pprofkit/pprofkit.hpp>

#include "subject.h"

BURNER(work)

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

void allocate(std::size_t size) {
  void* block = std::malloc(size);
  keep(block);
  std::free(block);
}

// While the recorder is stopped: 20,000 tasks, changes of state and kilobytes, and two million counter
// values.
int flood(char**) {
  kill(getppid(), SIGSTOP);
  for (int request = 0; request < 20'000; ++request) {
    const pprofkit::Task task{"request"};
    pprofkit::set_state("side", request % 2);
    for (int length = 0; length < 100; ++length) {
      pprofkit::counter("queue", length);
    }
    allocate(1000);
  }
  return kill(getppid(), SIGCONT);
}

// Allocates under a stack that differs for each path.
__attribute__((noinline)) void descend(int depth, std::uint64_t path) {
  if (depth == 0) {
    allocate(1000);
  } else if (path % 2 == 0) {
    descend(depth - 1, path / 2);
    keep("left");
  } else {
    descend(depth - 1, path / 2);
    keep("right");
  }
}

// stacks COUNT DEPTH [stall]
int stacks(char** arguments) {
  kill(getppid(), arguments[2] != nullptr ? SIGSTOP : 0);
  for (std::uint64_t path = 0; path < std::stoull(arguments[0]); ++path) {
    descend(std::stoi(arguments[1]), path);
  }
  const pprofkit::Label late{"phase", "late"};
  for (int count = 0; count < 1000; ++count) {
    descend(20, 0);
  }
  return kill(getppid(), SIGCONT);
}

// Goes on until its recorder has died.
int outlive(char**) {
  const pid_t recorder = getppid();
  {
    const pprofkit::Task task{"request"};
    const pprofkit::Region region{"working"};
    allocate(1'000'000);
    say("work", work(200 * MS));
  }
  say("ready", getpid());
  while (getppid() == recorder) {
    usleep(10'000);
  }
  return 0;
}

// plugin FILE [REPLACEMENT]: the file goes as soon as it is loaded. A replacement is then loaded and run too.
int lose_plugin(char** arguments) {
  const auto function = [](void* plugin, const char* name) {
    return reinterpret_cast<int64_t (*)(int64_t)>(dlsym(plugin, name));
  };
  void* plugin = dlopen(arguments[0], RTLD_NOW);
  say("gone", arguments[1] != nullptr ? rename(arguments[1], arguments[0]) : unlink(arguments[0]));
  say("first", function(plugin, "plugin_run")(150 * MS));
  function(plugin, "plugin_sleep")(300 * MS);
  dlclose(plugin);
  if (arguments[1] != nullptr) {
    say("second", function(dlopen(arguments[0], RTLD_NOW), "plugin_run")(150 * MS));
  }
  return 0;
}

}  // namespace

int main(int, char** arguments) {
  const Scenario scenarios[] = {{"listen", listen_to_signals},
                                {"flood", flood},
                                {"stacks", stacks},
                                {"outlive", outlive},
                                {"plugin", lose_plugin}};
  return RUN_SCENARIO(scenarios, arguments);
}
