// Samples by brief stops, where perf events are refused. This decides which threads to stop, and which stops
// are fair samples.

#include <random>
#include <set>
#include <thread>

#include "record/attach/sampler.hpp"
#include "record/attach/stop_helper.hpp"
#include "record/tick_clock.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

class StopSampler : public Sampler {
 public:
  StopSampler(Catalog& catalog, pid_t pid, std::int64_t period_ns)
      : pid_(pid), period_ns_(period_ns), helper_(pid), unwinder_(CodeMap(catalog, pid, true)) {
    unwinder_.code().list();
    // Before any stop, to find the threads that must have none.
    constexpr std::int64_t watching_ns = 200'000'000;
    for (const std::int64_t end = monotonic_now() + watching_ns; monotonic_now() < end;) {
      for (const pid_t tid : list_threads(pid)) {
        observe(tid, threads_[tid]);
      }
      std::this_thread::sleep_for(std::chrono::microseconds(300));
    }
  }

  Coverage coverage() const override { return Coverage::some_moments; }

  void look_at(const std::map<pid_t, Progress>& present) override {
    std::erase_if(threads_, [&](const auto& entry) { return !present.contains(entry.first); });
    const std::int64_t now = monotonic_now();
    const std::int64_t busy_ns = (now - std::exchange(looked_at_, now)) / 20;
    busy_.clear();
    for (const auto& [tid, progress] : present) {
      Watched& thread = threads_[tid];
      const Progress earlier = std::exchange(thread.progress, progress);
      if (progress.cpu_ns - earlier.cpu_ns > busy_ns) {
        busy_.push_back(tid);
      }
      if (progress != earlier || thread.is_running) {
        try_to_stop(tid, thread);
      }
    }
    next_try_ns_ = now + 2 * period_ns_;
  }

  // With many threads the rounds are rare, so the busy ones are sampled between them too.
  void work_until(std::int64_t time) override {
    do {
      helper_.collect_until(std::min(time, next_try_ns_), [&](const ThreadStop& stop) { use(stop); });
      if (next_try_ns_ < time) {
        for (const pid_t tid : busy_) {
          try_to_stop(tid, threads_[tid]);
        }
        next_try_ns_ = monotonic_now() + jittered(period_ns_);
      }
    } while (monotonic_now() < time);
  }

  Batch take() override {
    work_until(0);
    return std::exchange(batch_, {});
  }

  bool may_hold(pid_t tid) const override {
    const auto found = threads_.find(tid);
    return found != threads_.end() && found->second.is_requested;
  }

  bool leaves_alone(pid_t tid) const override {
    const auto found = threads_.find(tid);
    return found != threads_.end() && found->second.is_left_alone;
  }

  void add_facts(run::Run& run) override {
    run::add_fact(run, "threads_not_stopped", std::exchange(newly_left_alone_, 0));
    run::add_fact(run, "calls_cut_short", std::exchange(newly_cut_short_, 0));
  }

 private:
  static constexpr double tolerable_share = 0.1;

  struct Watched {
    Progress progress;
    bool is_running = false;
    bool is_requested = false;
    bool is_left_alone = false;
    std::int64_t rests_until_cpu_ns = 0;
    std::int64_t cpu_at_sample_ns = 0;
    double doubtful_share = 0;  // Of its recent stops.
    std::set<long> waits;       // The calls that it has been seen blocked in.
  };

  void try_to_stop(pid_t tid, Watched& thread) {
    if (thread.is_requested || thread.is_left_alone) {
      return;
    }
    observe(tid, thread);
    if (thread.is_running && thread.progress.cpu_ns >= thread.rests_until_cpu_ns) {
      thread.is_requested = helper_.request(tid);
    }
  }

  void observe(pid_t tid, Watched& thread) {
    const std::string line = read_thread_file(pid_, tid, "syscall");
    thread.is_running = line == "running";
    if (const BlockedCall call = parse_blocked_call(line); call.number >= 0) {
      thread.waits.insert(call.number);
      if (!thread.is_left_alone && can_be_cut_short(tid, call)) {
        leave_alone(thread);
      }
    }
  }

  void leave_alone(Watched& thread) {
    thread.is_left_alone = true;
    ++newly_left_alone_;
  }

  void use(const ThreadStop& stop) {
    Watched& thread = threads_[stop.tid];
    thread.is_requested = false;
    if (!stop.was_made) {
      return;
    }
    if (stop.damage == Damage::lasting) {
      ++newly_cut_short_;
      leave_alone(thread);
    } else if (stop.damage == Damage::read_less) {
      // A long read that was begun again at each stop would never end.
      constexpr std::int64_t slowest_byte_ns = 10;
      const auto size = static_cast<std::int64_t>(size_of_transfer(stop.tid, stop.call) & INT32_MAX);
      thread.rests_until_cpu_ns = thread.progress.cpu_ns + size * slowest_byte_ns;
    }
    if (is_sample(stop, thread)) {
      thread.cpu_at_sample_ns = thread.progress.cpu_ns;
      const StackCopy copy{stop.registers, std::span(stop.stack).first(stop.stack_size)};
      batch_.samples.push_back(
          {stop.tid, stop.time, stop.call.number >= 0, unwinder_.unwind(stop.tid, copy),
           !stop.was_on_processor && (stop.call.number >= 0 || thread.doubtful_share >= tolerable_share)});
    }
  }

  // A thread that was waiting for a processor stops where it lost the last one. In its own code that is as
  // fair a place as any, but a system call often gives the processor away. A thread that is often found so is
  // sampled only when it is on a processor, as long as that happens at all.
  static bool is_sample(const ThreadStop& stop, Watched& thread) {
    constexpr std::int64_t longest_wait_ns = 40'000'000;
    const bool is_doubtful = !stop.was_on_processor && stop.call.number >= 0;
    thread.doubtful_share += ((is_doubtful ? 1 : 0) - thread.doubtful_share) / 16;
    if (stop.was_on_processor) {
      return true;
    }
    const bool was_woken = is_doubtful && thread.waits.contains(stop.call.number);
    return !was_woken && (thread.doubtful_share < tolerable_share ||
                          thread.progress.cpu_ns - thread.cpu_at_sample_ns > longest_wait_ns);
  }

  pid_t pid_;
  std::int64_t period_ns_;
  StopHelper helper_;
  RemoteUnwinder unwinder_;
  std::map<pid_t, Watched> threads_;
  std::vector<pid_t> busy_;
  std::int64_t looked_at_ = monotonic_now();
  std::int64_t next_try_ns_ = INT64_MAX;
  Batch batch_;
  std::int64_t newly_left_alone_ = 0;
  std::int64_t newly_cut_short_ = 0;
};

}  // namespace

std::int64_t jittered(std::int64_t ns) {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::uniform_int_distribution(ns / 2, ns * 3 / 2)(random);
}

std::unique_ptr<Sampler> make_stop_sampler(Catalog& catalog, pid_t pid, std::int64_t period_ns) {
  return std::make_unique<StopSampler>(catalog, pid, period_ns);
}

}  // namespace pprofkit::record
