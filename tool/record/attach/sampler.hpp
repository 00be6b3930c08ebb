#pragma once

#include <map>
#include <memory>
#include <vector>

#include "record/catalog.hpp"
#include "record/proc_files.hpp"

namespace pprofkit::record {

struct OutsideSample {
  pid_t tid = 0;
  std::int64_t time = 0;
  bool in_kernel = false;
  std::vector<shared::Frame> frames;  // Empty if the thread had no stack, as during an exec.
  bool may_be_biased = false;
};

// Takes the stacks of the running threads of a process that has no runtime in it.
class Sampler {
 public:
  // What its samples stand for.
  enum class Coverage : std::uint8_t {
    each_period,       // Each is one period of its thread's CPU time.
    each_user_period,  // The same, but periods that end in the kernel have none.
    some_moments,      // They come at no fixed rate, and share their thread's time.
  };

  struct Batch {
    std::vector<OutsideSample> samples;
    bool has_gap = false;  // Some were lost.
  };

  virtual ~Sampler() = default;

  virtual Coverage coverage() const = 0;
  // Tells it of all the threads, once in each round.
  virtual void look_at(const std::map<pid_t, Progress>&) {}
  // Does its work as it comes, until this time.
  virtual void work_until(std::int64_t time) = 0;
  // Those since the last call.
  virtual Batch take() = 0;
  // Whether this thread may seem blocked only because it is being sampled.
  virtual bool may_hold(pid_t) const { return false; }
  // Whether this thread will have no more samples.
  virtual bool leaves_alone(pid_t) const { return false; }
  virtual void add_facts(run::Run&) {}
};

// About this long. At a fixed rate, looks could keep in step with the program.
std::int64_t jittered(std::int64_t ns);

// These throw Error.
std::unique_ptr<Sampler> make_perf_sampler(Catalog& catalog, pid_t pid, std::int64_t period_ns);
std::unique_ptr<Sampler> make_stop_sampler(Catalog& catalog, pid_t pid, std::int64_t period_ns);

}  // namespace pprofkit::record
