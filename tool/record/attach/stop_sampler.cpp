// Samples by brief stops, where perf events are refused. This decides which threads to stop, and which stops
// are fair samples.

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
  StopSampler(Catalog& catalog, pid_t pid) : pid_(pid), helper_(pid), unwinder_(CodeMap(catalog, pid, true)) {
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
    for (const auto& [tid, progress] : present) {
      Watched& thread = threads_[tid];
      const bool may_run = std::exchange(thread.progress, progress) != progress || thread.is_running;
      if (!may_run || thread.is_requested || thread.is_left_alone) {
        continue;
      }
      observe(tid, thread);
      if (thread.is_running && progress.cpu_ns >= thread.rests_until_cpu_ns) {
        thread.is_requested = helper_.request(tid);
      }
    }
  }

  void work_until(std::int64_t time) override {
    helper_.collect_until(time, [&](const ThreadStop& stop) { use(stop); });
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
  StopHelper helper_;
  RemoteUnwinder unwinder_;
  std::map<pid_t, Watched> threads_;
  Batch batch_;
  std::int64_t newly_left_alone_ = 0;
  std::int64_t newly_cut_short_ = 0;
};

}  // namespace

std::unique_ptr<Sampler> make_stop_sampler(Catalog& catalog, pid_t pid) {
  return std::make_unique<StopSampler>(catalog, pid);
}

}  // namespace pprofkit::record
