// Threads that are started in one request and serve others.

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include <pprofkit/pprofkit.hpp>

#include "subject.h"

extern "C" __attribute__((noinline)) void allocate(std::size_t megabytes) {
  void* block = std::malloc(megabytes * 1'000'000);
  keep(block);
  std::free(block);
}

namespace {

int tbb_jobs(char**) {
  // With one processor there would be no worker.
  const tbb::global_control control(tbb::global_control::max_allowed_parallelism, 2);
  tbb::task_arena arena(2);
  static std::atomic<int> done;
  const auto run_on_worker = [&](auto&& job) {
    const int before = done;
    arena.enqueue([&job] {
      job();
      ++done;
    });
    while (done == before) {
      usleep(1000);
    }
  };
  {
    const pprofkit::Label label{"tenant", "first"};
    const pprofkit::Task task{"first"};
    run_on_worker([] { allocate(1); });
  }
  const pprofkit::Task task{"second"};
  run_on_worker(pprofkit::bind([] { allocate(2); }));
  return 0;
}

// Only the thread of "lazy" both inherits its task and outlives the block.
int lazy_pool(char**) {
  static std::atomic<int> started;
  const auto stay = [] {
    ++started;
    while (true) {
      pause();
    }
  };
  {
    const pprofkit::Task task{"joined"};
    std::thread([] {}).join();
  }
  {
    const pprofkit::Task task{"careful"};
    const pprofkit::Adoption nothing{pprofkit::Context{}};
    std::thread(stay).detach();
  }
  const std::int64_t start = wall_clock();
  {
    const pprofkit::Task task{"lazy"};
    std::thread(stay).detach();
    while (started < 2) {
      usleep(1000);
    }
  }
  std::this_thread::sleep_for(std::chrono::nanoseconds(3 * (wall_clock() - start) + 600 * MS));
  return 0;
}

}  // namespace

int main(int, char** arguments) {
  const Scenario scenarios[] = {{"tbb_jobs", tbb_jobs}, {"lazy_pool", lazy_pool}};
  return RUN_SCENARIO(scenarios, arguments);
}
