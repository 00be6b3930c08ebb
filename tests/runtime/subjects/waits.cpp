// Threads and tasks that wait in every way, and say for how long.

#include <poll.h>
#include <sched.h>
#include <sys/wait.h>

#include <atomic>
#include <condition_variable>
#include <fstream>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include <pprofkit/pprofkit.hpp>

#include "subject.h"

#define NOINLINE __attribute__((noinline))

std::mutex table_mutex;
std::shared_mutex index_mutex;

namespace {

std::atomic<bool> is_held;

int64_t time_kept_waiting() {
  int64_t running = 0;
  int64_t waiting = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> waiting;
  return waiting;
}

// Says how long the action took, and how much of that was spent in the run queue.
inline __attribute__((always_inline)) void timed(const char* name, const auto& action) {
  const int64_t delay = time_kept_waiting();
  const int64_t start = wall_clock();
  action();
  const int64_t end = wall_clock();
  say("delay", time_kept_waiting() - delay);
  say(name, end - start);
}

void hold_for(int milliseconds) {
  is_held = true;
  usleep(milliseconds * 1000);
}

void await_holder() {
  while (!is_held.exchange(false)) {
    sched_yield();
  }
}

}  // namespace

// Each ends in a jump to the unlock, and so is not on the stack then.
NOINLINE void compact(int milliseconds) {
  const std::lock_guard lock(table_mutex);
  hold_for(milliseconds);
}

NOINLINE void rebuild_index() {
  const std::lock_guard lock(index_mutex);
  hold_for(200);
}

NOINLINE void look_up() {
  timed("table", [] { const std::lock_guard lock(table_mutex); });
}

NOINLINE void search_index() {
  const int64_t start = wall_clock();
  index_mutex.lock_shared();
  say("index", wall_clock() - start);
  index_mutex.unlock_shared();
}

// Its condition's wait is what releases the lock.
NOINLINE void prepare_then_wait(std::mutex& mutex) {
  std::unique_lock lock(mutex);
  hold_for(200);
  std::condition_variable().wait_for(lock, std::chrono::milliseconds(300));
}

NOINLINE void hold_briefly(int64_t ns) {
  const int64_t start = wall_clock();
  const std::lock_guard lock(table_mutex);
  static int64_t waited = 0;
  waited += wall_clock() - start;
  for (const int64_t end = wall_clock() + ns; wall_clock() < end;) {
  }
  if (ns == 0) {
    say("waited", waited);
  }
}

namespace {

void flush(int milliseconds) {
  const pprofkit::Label label{"tenant", "admin"};
  const pprofkit::Task task{"Flush"};
  compact(milliseconds);
}

int holders(char**) {
  std::jthread flusher(flush, 300);
  await_holder();
  {
    const pprofkit::Label label{"tenant", "acme"};
    const std::jthread second(look_up);
    look_up();
  }
  std::jthread builder(rebuild_index);
  await_holder();
  search_index();

  std::mutex local;
  const std::jthread preparer([&] { prepare_then_wait(local); });
  await_holder();
  timed("local", [&] { const std::lock_guard lock(local); });
  return 0;
}

int brief_holds(char**) {
  {
    std::jthread threads[4];
    for (std::jthread& thread : threads) {
      thread = std::jthread([] {
        for (int turn = 0; turn < 20'000; ++turn) {
          hold_briefly(5000);
          for (const int64_t end = wall_clock() + 5000; wall_clock() < end;) {
          }
        }
      });
    }
  }
  hold_briefly(0);
  return 0;
}

// What the calls return, which must not change.
int results(char**) {
  std::jthread([] {}).join();
  const auto with_type = [](int type, int robustness) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    auto* mutex = new pthread_mutex_t;
    pthread_mutex_init(mutex, &attributes);
    return mutex;
  };
  pthread_mutex_t* checking = with_type(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
  errno = 1234;
  pthread_mutex_lock(checking);
  const int relocked = pthread_mutex_lock(checking);
  say("errno", errno);
  say("relocked", relocked);
  std::jthread([&] {
    const timespec past{};
    say("timed_out", pthread_mutex_timedlock(checking, &past));
    say("foreign_unlock", pthread_mutex_unlock(checking));
  }).join();

  pthread_mutex_t* robust = with_type(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST);
  std::jthread([&] { pthread_mutex_lock(robust); }).join();
  say("owner_died", pthread_mutex_lock(robust));
  pthread_mutex_unlock(robust);
  say("lost", pthread_mutex_lock(robust));
  say("lost_again", pthread_mutex_lock(robust));

  std::thread sleeper([] {
    const pprofkit::Task task{"cancelled"};
    sleep(1000);
  });
  pthread_cancel(sleeper.native_handle());
  sleeper.join();

  // The child has none of the threads that wait for the lock.
  table_mutex.lock();
  const std::jthread waiter([] { const std::lock_guard lock(table_mutex); });
  usleep(50'000);
  const pid_t child = fork();
  table_mutex.unlock();
  if (child == 0) {
    _exit(7);
  }
  int status = 0;
  waitpid(child, &status, 0);
  say("child", WEXITSTATUS(status));
  return 0;
}

int every_wait(char**) {
  const pprofkit::Task task{"request"};
  say("running", spin(50 * MS));
  timed("sleep", [] { usleep(120'000); });
  timed("io", [] {
    pollfd nothing{-1, 0, 0};
    poll(&nothing, 1, 150);
  });
  const pprofkit::Task part{"part"};
  std::mutex mutex;
  std::unique_lock lock(mutex);
  timed("condition", [&] { std::condition_variable().wait_for(lock, std::chrono::milliseconds(90)); });
  return 0;
}

// The caller waits on a future while its job is in a queue, and then while it runs.
int handed_over(char**) {
  std::promise<std::function<void()>> queue;
  const std::jthread worker([&] {
    const std::function<void()> job = queue.get_future().get();
    timed("queued", [] { usleep(200'000); });
    job();
  });
  const pprofkit::Task task{"request"};
  std::promise<void> done;
  const std::future<void> result = done.get_future();
  queue.set_value(pprofkit::bind([&] {
    timed("sleep", [] { usleep(100'000); });
    done.set_value();
  }));
  timed("whole", [&] { result.wait(); });
  return 0;
}

int crowded(char**) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  std::jthread threads[4];
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      const pprofkit::Task task{"request"};
      timed("wall", [] { say("running", spin(150 * MS)); });
    });
  }
  return 0;
}

int many_pauses(char**) {
  const pprofkit::Task task{"request"};
  timed("sleep", [] {
    for (int count = 0; count < 5000; ++count) {
      usleep(50);
    }
  });
  say("running", spin(50 * MS));
  return 0;
}

int one_slow_request(char**) {
  std::jthread flusher;
  const std::jthread bystander([] {
    const pprofkit::Task task{"Scan"};
    spin(150 * MS);
  });
  for (int count = 0; count < 9; ++count) {
    if (count == 4) {
      flusher = std::jthread(flush, 400);
      await_holder();
    }
    const pprofkit::Task task{"Get"};
    usleep(2000);
    look_up();
  }
  return 0;
}

}  // namespace

int main(int, char** arguments) {
  static const Scenario scenarios[] = {{"holders", holders},         {"brief_holds", brief_holds},
                                       {"results", results},         {"every_wait", every_wait},
                                       {"handed_over", handed_over}, {"crowded", crowded},
                                       {"many_pauses", many_pauses}, {"one_slow_request", one_slow_request}};
  return RUN_SCENARIO(scenarios, arguments);
}
