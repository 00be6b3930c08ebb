// Whole programs to time under each profiler. Only `spread` uses pprofkit, and only where it is loaded.

#include <dlfcn.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <forward_list>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <pprofkit/pprofkit.h>

#include "runtime/subjects/subject.h"

namespace {

volatile double sink;

// The bits of `path` choose between two calls at each level, so each path is a stack of its own.
template <int Side, class Work>
__attribute__((noinline)) void descend(int depth, unsigned path, const Work& work) {
  if (depth == 0) {
    work();
  } else if (path % 2 == 0) {
    descend<0>(depth - 1, path / 2, work);
  } else {
    descend<1>(depth - 1, path / 2, work);
  }
  sink = Side;
}

void compute(int steps) {
  double sum = 0;
  for (int step = 1; step <= steps; ++step) {
    sum += std::sqrt(sum + step);
  }
  sink = sum;
}

void churn(int steps) {
  std::minstd_rand random;
  std::map<std::string, std::string> entries;
  for (int step = 0; step < steps; ++step) {
    const std::string key = "a key too long to be inline " + std::to_string(random() % 20'000);
    if (random() % 3 == 0) {
      entries.erase(key);
    } else {
      entries[key] = std::string(20 + random() % 200, 'x');
    }
  }
}

// A request does some microseconds of work alone, and half as much under a lock that all of them share.
void serve(int requests) {
  static std::mutex table_mutex;
  for (int request = 0; request < requests; ++request) {
    descend<0>(10, request, [] {
      compute(1000);
      const std::lock_guard lock(table_mutex);
      compute(500);
    });
  }
}

void spread(unsigned seed, unsigned stacks, unsigned labels, long milliseconds) {
  auto* begin_label =
      reinterpret_cast<decltype(pprofkit_label_begin_int)*>(dlsym(RTLD_DEFAULT, "pprofkit_label_begin_int"));
  auto* end_label =
      reinterpret_cast<decltype(pprofkit_label_end)*>(dlsym(RTLD_DEFAULT, "pprofkit_label_end"));
  std::mt19937 random(seed);
  for (Budget budget = budget_of(milliseconds * MS); has_cpu_left(&budget);) {
    pprofkit_label label;
    if (begin_label != nullptr) {
      begin_label(&label, "request", static_cast<std::int64_t>(random() % labels));
    }
    descend<0>(20, random() % stacks, [] {
      const std::vector<double> block(10'000);
      keep(block.data());
      compute(10'000);
    });
    if (end_label != nullptr) {
      end_label(&label);
    }
  }
}

template <class Work>
void on_threads(int count, const Work& work) {
  std::vector<std::thread> threads(count);
  for (int index = 0; index < count; ++index) {
    threads[index] = std::thread(work, index);
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
}

}  // namespace

int main(int count, char** arguments) {
  const std::string name = count > 1 ? arguments[1] : "";
  const auto number = [&](int position) { return std::atoi(arguments[position]); };
  if (name == "compute") {
    descend<0>(30, 0, [] { compute(300'000'000); });
  } else if (name == "churn" && count == 4) {
    on_threads(number(2), [&](int) { churn(number(3)); });
  } else if (name == "hold" && count == 3) {
    keep(std::make_unique<std::forward_list<int>>(number(2)).get());
  } else if (name == "serve" && count == 4) {
    on_threads(number(2), [&](int) { serve(number(3)); });
  } else if (name == "spread" && count == 6) {
    on_threads(number(2), [&](int index) { spread(index, number(3), number(4), number(5) / number(2)); });
  } else {
    std::fputs(
        "usage: workloads compute | churn THREADS STEPS | hold BLOCKS | serve THREADS REQUESTS | "
        "spread THREADS STACKS LABELS MILLISECONDS\n",
        stderr);
    return 2;
  }
}
