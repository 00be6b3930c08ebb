// Labels, scopes and the life of a recording, through the C++ API. One-megabyte allocations stand for work
// wherever the result can then be exact.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <pprofkit/pprofkit.hpp>

#include "scoped.hpp"
#include "subject.h"

using pprofkit::Label;
using pprofkit::Mode;
using pprofkit::Profiler;
using pprofkit::Region;

BURNER(work)
BURNER(before)
BURNER(after)
BURNER(arithmetic)

__attribute__((noinline)) void* allocate(std::size_t megabytes) {
  void* block = malloc(megabytes * 1'000'000);
  keep(block);
  return block;
}

__attribute__((noinline)) int64_t system_calls(int64_t ns) {
  static thread_local char buffer[1 << 16];
  const int file = open("/dev/urandom", O_RDONLY);
  Budget budget = budget_of(ns);
  while (has_cpu_left(&budget) && read(file, buffer, sizeof buffer) > 0) {
  }
  close(file);
  return budget.used;
}

namespace {

enum class Colour : char { red = 3 };

int nesting(char**) {
  std::function<void()> job;
  pprofkit::Context context;
  {
    const Label tenant{"tenant", std::string("acme")};
    allocate(1);
    {
      const Label method{"method", "get"};
      const Label other_tenant{"tenant", std::string_view("globex and more", 6)};
      allocate(2);
      std::thread([] { allocate(3); }).join();
      job = pprofkit::bind([] { allocate(4); });
      context = pprofkit::Context::capture();
    }
    allocate(5);
    const Label hidden{"tenant", ""};
    allocate(6);
  }
  std::thread([&] {
    const Label own{"worker", -12};
    job();
    allocate(7);
    const pprofkit::Adoption adoption{context};
    allocate(8);
  }).join();
  const Label flag{"flag", true};
  const Label colour{"colour", Colour::red};
  const Label hostile{"a \"key\"", "</script>\n\xff"};
  allocate(9);
  return 0;
}

int frees_elsewhere(char**) {
  void* first = nullptr;
  {
    const Label label{"owner", "A"};
    first = allocate(30);
  }
  {
    const Label label{"owner", "B"};
    allocate(10);
  }
  std::thread([first] {
    const Label label{"owner", "C"};
    free(first);
  }).join();
  return 0;
}

// shares MILLISECONDS: two threads use that much CPU together, in turns of uneven length.
int shares(char** arguments) {
  const int64_t total = std::atoll(arguments[0]) * MS;
  const auto run = [](const char* name, int64_t ns) {
    pthread_setname_np(pthread_self(), name);
    int64_t in_kernel = 0;
    int64_t in_user = 0;
    while (thread_cpu() < ns) {
      {
        const Label label{"kind", "kernel"};
        in_kernel += system_calls(31 * MS);
      }
      const Label label{"kind", "user"};
      in_user += arithmetic(19 * MS);
    }
    say("system_calls", in_kernel);
    say("arithmetic", in_user);
    say(name, thread_cpu());
  };
  std::thread light(run, "light", total / 4);
  std::thread heavy(run, "heavy", total / 4 * 3);
  light.join();
  heavy.join();
  say("cpu", process_cpu());
  return 0;
}

// getrusage's peak starts at that of the recorder, which started this process.
void say_peak_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  say("peak_bytes", std::stoll(word) * 1024);
}

int endless_values(char**) {
  for (int request = 0; request < 10'000'000; ++request) {
    const Label label{"request", request};
  }
  const Label late{"request", "late"};
  const Label other_key{"tenant", "acme"};
  allocate(1);
  say_peak_memory();
  return 0;
}

__attribute__((noinline)) void getter() {
  PROBE(PPROFKIT_PROBE_SCOPE, "getter", "");
}

// getters CALLS
int getters(char** arguments) {
  PROBE(PPROFKIT_PROBE_SCOPE, "caller", "");
  for (int64_t calls = std::atoll(arguments[0]); calls > 0; --calls) {
    getter();
  }
  say_peak_memory();
  return 0;
}

void descend(int depth) {
  PROBE(PPROFKIT_PROBE_SCOPE, "descend", "");
  getter();
  if (depth > 1) {
    descend(depth - 1);
  }
}

int nested_scopes(char**) {
  const auto batch = [] {
    const Region region{"batch"};
    for (int turn = 0; turn < 250; ++turn) {
      descend(3);
    }
  };
  std::thread other(batch);
  batch();
  other.join();
  return 0;
}

int timeline(char**) {
  const Region outer{"outer"};
  try {
    const Region thrown{"thrown"};
    const Label label{"left", "by exception"};
    throw std::runtime_error("");
  } catch (const std::runtime_error&) {
    pprofkit::log("caught");
  }
  const Region sibling{"sibling"};
  pprofkit::counter("queue", 3);
  pprofkit::counter("queue", 2.5);
  allocate(1);
  _exit(0);
}

void in_workload(const char* name) {
  if (std::string(name) == "one") {
    PROBE(PPROFKIT_PROBE_SCOPE, "only_one", "one;other");
  } else {
    PROBE(PPROFKIT_PROBE_TASK, "only_two", "two");
  }
}

int during(char**) {
  in_workload("one");
  for (int round = 0; round < 2; ++round) {
    before(100 * MS);
    allocate(1);
    PROBE(PPROFKIT_PROBE_DURING, "serve", "");
    in_workload("one");
    in_workload("two");
    say("work", work(150 * MS));
    allocate(2);
  }
  after(100 * MS);
  return 0;
}

// profilers FIRST SECOND
int profilers(char** folders) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Label label{"set", "before"};
  const Region outer{"open before"};
  pprofkit::set_state("phase", "early");
  before(50 * MS);
  for (const char* name : {"first", "second"}) {
    const std::string folder = *folders++;
    Profiler profiler{Mode::cpu | Mode::trace, folder};
    say("recording", profiler.recording());
    {
      const Profiler joined{Mode::mem, "unused"};
    }
    const Region open_at_stop{name};
    say(name, work(150 * MS));
    profiler.stop();
    say("written", access((folder + "/run.json").c_str(), F_OK) == 0);
    after(50 * MS);
  }
  say("no_children", waitpid(-1, nullptr, WNOHANG | __WALL) == -1);
  return 0;
}

// profiled_end FOLDER HOW
int profiled_end(char** arguments) {
  const Profiler profiler{Mode::cpu, arguments[0]};
  const std::string how = arguments[1];
  say("work", work(150 * MS));
  if (how == "kill") {
    raise(SIGKILL);
  } else if (how == "exit") {
    std::exit(0);
  } else if (fork() == 0) {
    say("after", after(300 * MS));
  }
  return 0;
}

int crashing_worker(char**) {
  const bool crashes[] = {false, true};
  for (const bool crash : crashes) {
    if (fork() == 0) {
      const Region region{crash ? "last words" : "fine"};
      _exit(crash ? raise(SIGKILL) : 0);
    }
    wait(nullptr);
  }
  say("ready", getpid());
  return pause();
}

int stuck_task(char**) {
  const pprofkit::Task task{"stuck"};
  const Region region{"waiting"};
  say("ready", getpid());
  return pause();
}

int fork_while_stopping(char** arguments) {
  std::atomic<bool> done = false;
  std::thread forker([&] {
    int failures = 0;
    while (!done) {
      if (fork() == 0) {
        _exit(0);
      }
      int status = 0;
      failures += wait(&status) < 0 || status != 0 ? 1 : 0;
    }
    say("failures", failures);
  });
  for (int round = 0; round < 15; ++round) {
    const Profiler profiler{Mode::cpu, arguments[0]};
  }
  done = true;
  forker.join();
  return 0;
}

int snapshots(char**) {
  {
    const Region region{"long ago"};
    say("before", before(100 * MS));
  }
  const Region region{"still open"};
  usleep(1'200'000);
  {
    const pprofkit::Task task{"slow"};
    usleep(150'000);
  }
  pprofkit::snapshot();
  say("ready", getpid());
  return pause();
}

int too_many_labels(char**) {
  const std::function<void(int)> nest = [&](int depth) {
    const Label label{"key" + std::to_string(depth), depth};
    depth < 40 ? nest(depth + 1) : keep(allocate(1));
  };
  nest(1);
  allocate(2);
  return 0;
}

}  // namespace

int main(int, char** arguments) {
  static const Scenario scenarios[] = {{"nesting", nesting},
                                       {"frees_elsewhere", frees_elsewhere},
                                       {"shares", shares},
                                       {"endless_values", endless_values},
                                       {"getters", getters},
                                       {"nested_scopes", nested_scopes},
                                       {"timeline", timeline},
                                       {"during", during},
                                       {"profilers", profilers},
                                       {"profiled_end", profiled_end},
                                       {"snapshots", snapshots},
                                       {"crashing_worker", crashing_worker},
                                       {"stuck_task", stuck_task},
                                       {"fork_while_stopping", fork_while_stopping},
                                       {"too_many_labels", too_many_labels}};
  return RUN_SCENARIO(scenarios, arguments);
}
