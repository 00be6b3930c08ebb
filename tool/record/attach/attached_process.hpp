#pragma once

#include <deque>
#include <mutex>
#include <stop_token>

#include "record/attach/sampler.hpp"
#include "record/collect/collector.hpp"
#include "record/outside/process_watch.hpp"
#include "record/outside/wall_sampler.hpp"

namespace pprofkit::record {

// Records a process that is already running, from outside. Round after round it reads the clocks of the
// process and its threads, and tells the collectors where that time went. The clocks give the totals, and the
// samples only share them out.
class AttachedProcess {
 public:
  // Its time counts from the end of this. Throws Error.
  AttachedProcess(Books& books, const Collectors& collectors);

  // Until it is told to stop or the process ends. It holds the mutex while it uses the books.
  void follow(const std::stop_token& stop, std::mutex& mutex);

  // These two need the mutex.
  bool is_followed() const { return is_followed_; }
  void describe(run::Run& run) const;

 private:
  struct Followed {
    Thread thread;
    bool predates_recording = false;
    std::string name;
    int ordinal = 0;
    std::int64_t clock_ns = 0;  // Its CPU time,
    std::int64_t read_at = 0;   // as of this moment.
    std::int64_t owed_ns = 0;   // The part of that which has not been charged yet.
    std::int64_t charged_ns = 0;
    std::int64_t seen_until = 0;
    std::int64_t system_ns_at_start = 0;
    std::int64_t kernel_ns = 0;  // Charged to the kernel without a stack.
    bool has_ended = false;
    std::deque<OutsideSample> samples;
  };

  // What one round has found.
  struct Round {
    std::int64_t time = 0;
    std::int64_t process_cpu_ns = 0;
    std::map<pid_t, Progress> threads;
    std::vector<WallObservation> observations;
    bool has_gap = false;
  };

  Round look();
  Followed& thread_of(pid_t tid);
  void read_clock(pid_t tid, Followed& followed, Round& round) const;
  void add_samples(Round& round);

  void account(const Round& round, bool is_last);
  void charge_samples(pid_t tid, Followed& followed);
  void charge_rest(pid_t tid, Followed& followed, bool has_gap);
  void charge(Followed& followed, Place place, std::int64_t ns, bool in_kernel);
  void charge_unsampled(pid_t tid, Followed& followed, std::int64_t ns);
  void finish(pid_t tid, Followed& followed);
  void compare_kernel_time();
  void note_program();
  void note_children();

  Place place_of(pid_t tid, Followed& followed, Frames frames);
  Place place_of(pid_t tid, Followed& followed, std::string_view placeholder);

  Books& books_;
  const Collectors& collectors_;
  const pid_t pid_ = books_.options.pid;
  const std::int64_t period_ns_ = books_.options.period_ns();
  ProcessWatch watch_{pid_};
  std::unique_ptr<Sampler> sampler_;
  std::optional<WallSampler> wall_;
  Process process_;
  std::map<pid_t, Followed> threads_;
  bool is_followed_ = true;

  std::int64_t start_ns_ = 0;
  std::int64_t last_round_ns_ = 0;
  std::int64_t cpu_at_start_ns_ = 0;
  std::int64_t charged_ns_ = 0;
  std::int64_t unsampled_ns_ = 0;  // These four are parts of that.
  std::int64_t kernel_ns_ = 0;
  std::int64_t biased_ns_ = 0;
  std::int64_t in_brief_threads_ns_ = 0;
  std::int64_t samples_ = 0;
  std::int64_t cut_stacks_ = 0;
  std::int64_t threads_found_ = 0;
  std::int64_t children_ = 0;
  bool had_gap_ = false;

  // To judge stops by.
  std::int64_t system_ns_at_start_ = 0;
  std::int64_t sampled_in_kernel_ns_ = 0;
  std::int64_t excess_in_kernel_ns_ = 0;
  std::int64_t compared_at_ = 0;
};

}  // namespace pprofkit::record
