#include "record/attach/attached_process.hpp"

#include <cmath>
#include <sstream>

#include "record/tick_clock.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

using Coverage = Sampler::Coverage;

constexpr std::string_view kernel_frame_name = "[kernel]";
constexpr std::int64_t longest_nap_ns = 20'000'000;
// A thread that uses this much CPU without a sample is out of the sampler's sight.
constexpr std::int64_t longest_unsampled_ns = 100'000'000;
// With this many samples in its life, it hardly matters where a thread has the first.
constexpr std::int64_t fair_periods = 10;

std::int64_t system_ns(const std::string& stat) {
  constexpr int system_time_field = 15;
  return stat_field(stat, system_time_field) * (1'000'000'000 / sysconf(_SC_CLK_TCK));
}

// Unlike its first thread's, it has the time of all.
std::string read_whole_stat(pid_t pid) {
  return read_process_file(pid, "../../stat");
}

}  // namespace

AttachedProcess::AttachedProcess(Books& books, const Collectors& collectors)
    : books_(books),
      collectors_(collectors),
      process_{.pid = pid_, .pid_label = books.catalog.label("pid", std::to_string(pid_))} {
  note_program();
  note_children();
  if (books.options.has(run::Mode::wall)) {
    wall_.emplace(books.catalog).hold_files_of(pid_);
  }
  sampler_ = books.options.stops_threads ? make_stop_sampler(books.catalog, pid_, period_ns_)
                                         : make_perf_sampler(books.catalog, pid_, period_ns_);
  run::add_fact(books.run, "sampled_by_stops", books.options.stops_threads ? 1 : 0);
  const std::vector<pid_t> threads = list_threads(pid_);
  watch_.refresh();
  cpu_at_start_ns_ = watch_.cpu_ns();
  system_ns_at_start_ = system_ns(read_whole_stat(pid_));
  start_ns_ = last_round_ns_ = monotonic_now();
  for (const pid_t tid : threads) {
    Followed& followed = thread_of(tid);
    followed.predates_recording = true;
    followed.clock_ns = read_progress(pid_, tid).value_or(Progress{}).cpu_ns;
    followed.system_ns_at_start = system_ns(read_thread_file(pid_, tid, "stat"));
  }
}

void AttachedProcess::follow(const std::stop_token& stop, std::mutex& mutex) {
  // Perf events take their own samples, so then rounds only keep the accounts. With many threads they grow
  // rarer, rather than take a processor from the program.
  const bool rounds_are_samples = wall_ || sampler_->coverage() == Coverage::some_moments;
  const std::int64_t round_ns = rounds_are_samples ? std::max(period_ns_, 1'000'000L) : 2 * longest_nap_ns;
  const std::int64_t rest_per_unit_of_work = rounds_are_samples ? 9 : 99;
  std::int64_t usual_work_ns = 0;
  for (bool is_last = false; !is_last;) {
    is_last = !watch_.refresh() || stop.stop_requested();
    const std::int64_t cpu_before = shared::read_clock(CLOCK_THREAD_CPUTIME_ID);
    Round round = look();
    const std::int64_t work_ns = shared::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    usual_work_ns = std::min(work_ns, usual_work_ns * 2 + 100'000);
    add_samples(round);
    {
      const std::lock_guard lock(mutex);
      account(round, is_last);
    }
    if (!is_last) {
      sampler_->look_at(round.threads);
    }
    const std::int64_t next =
        round.time + jittered(std::max(round_ns, usual_work_ns * rest_per_unit_of_work));
    while (!stop.stop_requested() && monotonic_now() < next && watch_.refresh()) {
      sampler_->work_until(std::min(next, monotonic_now() + longest_nap_ns));
    }
  }
  sampler_.reset();
}

AttachedProcess::Followed& AttachedProcess::thread_of(pid_t tid) {
  if (const auto known = threads_.find(tid); known != threads_.end()) {
    return known->second;
  }
  // It started after the last round, and will end after the last one that sees it. Those two errors cancel.
  ++threads_found_;
  return threads_
      .emplace(tid, Followed{.thread = {.process = process_, .start_ns = last_round_ns_},
                             .name = read_thread_file(pid_, tid, "comm"),
                             .read_at = start_ns_,
                             .seen_until = last_round_ns_})
      .first->second;
}

// The process's clock is read before its threads', so that it never seems to have time that they lack.
AttachedProcess::Round AttachedProcess::look() {
  Round round{.time = monotonic_now(), .process_cpu_ns = watch_.cpu_ns() - cpu_at_start_ns_};
  if (watch_.refresh()) {
    for (const pid_t tid : list_threads(pid_)) {
      thread_of(tid);
    }
  }
  std::vector<WallTarget> targets;
  for (auto& [tid, followed] : threads_) {
    read_clock(tid, followed, round);
    if (wall_ && !followed.has_ended) {
      targets.push_back({.pid = pid_, .tid = tid, .predates_recording = followed.predates_recording});
    }
  }
  if (wall_) {
    round.observations = wall_->observe(targets);
  }
  for (WallObservation& seen : round.observations) {
    seen.reason = sampler_->may_hold(seen.target.tid) ? "" : seen.reason;
  }
  return round;
}

void AttachedProcess::read_clock(pid_t tid, Followed& followed, Round& round) const {
  const std::optional<Progress> progress = read_progress(pid_, tid);
  followed.has_ended = !progress;
  if (!progress) {
    return;
  }
  round.threads[tid] = *progress;
  const std::int64_t now = monotonic_now();
  const std::int64_t used_ns = progress->cpu_ns - std::exchange(followed.clock_ns, progress->cpu_ns);
  const std::int64_t passed_ns = now - std::exchange(followed.read_at, now);
  // Otherwise the id has passed to another thread, as it does in an exec.
  if (used_ns >= 0 && used_ns <= passed_ns + longest_unsampled_ns) {
    followed.owed_ns += used_ns;
  }
  if (std::string name = used_ns != 0 ? read_thread_file(pid_, tid, "comm") : ""; !name.empty()) {
    followed.name = std::move(name);
  }
}

void AttachedProcess::add_samples(Round& round) {
  Sampler::Batch batch = sampler_->take();
  round.has_gap = batch.has_gap;
  for (OutsideSample& sample : batch.samples) {
    if (sample.time >= start_ns_) {
      thread_of(sample.tid).samples.push_back(std::move(sample));
    }
  }
}

void AttachedProcess::account(const Round& round, bool is_last) {
  note_program();
  for (const WallObservation& seen : round.observations) {
    Followed& followed = threads_.at(seen.target.tid);
    followed.seen_until = seen.time;
    collectors_.tell(&Collector::thread_kept_waiting, followed.thread, seen.queued_ns);
    collectors_.tell(&Collector::thread_seen, followed.thread, seen.time, seen.reason,
                     seen.reason.empty() ? Place{} : place_of(seen.target.tid, followed, seen.frames));
  }
  std::int64_t owed_ns = 0;
  for (auto next = threads_.begin(); next != threads_.end();) {
    auto& [tid, followed] = *next;
    charge_samples(tid, followed);
    charge_rest(tid, followed, round.has_gap);
    if (followed.has_ended || is_last) {
      finish(tid, followed);
      next = threads_.erase(next);
    } else {
      owed_ns += followed.owed_ns;
      ++next;
    }
  }
  // That of threads that came and went between two rounds.
  if (const std::int64_t rest_ns = round.process_cpu_ns - charged_ns_ - owed_ns;
      rest_ns > (is_last ? 0 : longest_nap_ns)) {
    Followed nobody{.thread = {process_}, .name = process_.name};
    charged_ns_ += rest_ns;
    unsampled_ns_ += rest_ns;
    collectors_.tell(&Collector::counted_cpu, process_, place_of(pid_, nobody, unsampled_frame_name),
                     TimeSpent{0, rest_ns});
  }
  if (books_.options.stops_threads && (is_last || round.time - compared_at_ > 1'000'000'000)) {
    compared_at_ = round.time;
    compare_kernel_time();
  }
  had_gap_ |= round.has_gap;
  last_round_ns_ = round.time;
  books_.run.totals.process_cpu_ns = round.process_cpu_ns;
  books_.run.totals.threads = threads_found_;
  sampler_->add_facts(books_.run);
  if (wall_ && !wall_->unreadable().empty()) {
    run::add_fact(books_.run, "waits_not_readable", 1, wall_->unreadable());
  }
  if (is_last) {
    note_children();
    is_followed_ = false;
  }
}

// A sample that is later than the reading of its thread's clock waits for the next.
void AttachedProcess::charge_samples(pid_t tid, Followed& followed) {
  const std::int64_t count = std::ranges::count_if(followed.samples, [&](const OutsideSample& sample) {
    return followed.has_ended || sample.time <= followed.read_at;
  });
  if (count == 0) {
    return;
  }
  const Coverage coverage = sampler_->coverage();
  std::int64_t weight_ns = std::max<std::int64_t>(followed.owed_ns, 0) / count;
  if (coverage != Coverage::some_moments) {
    // A period is not quite CPU time: a virtual machine's has the time that its host took, and a late timer's
    // is longer. The clock may also be a tick behind.
    const std::int64_t most_ns =
        followed.has_ended ? period_ns_ : (followed.owed_ns + kernel_tick_ns()) / count;
    const std::int64_t least_ns =
        coverage == Coverage::each_period ? (followed.owed_ns - period_ns_) / count : 0;
    weight_ns =
        std::clamp(std::max(std::min(period_ns_, most_ns), least_ns), period_ns_ / 8, period_ns_ * 3 / 2);
  }
  for (std::int64_t index = 0; index < count; ++index) {
    const OutsideSample sample = std::move(followed.samples.front());
    followed.samples.pop_front();
    ++samples_;
    sampled_in_kernel_ns_ += sample.in_kernel ? weight_ns : 0;
    biased_ns_ += sample.may_be_biased ? weight_ns : 0;
    if (!sample.frames.empty()) {
      cut_stacks_ += sample.frames.back() == shared::cut_frame ? 1 : 0;
      charge(followed, place_of(tid, followed, sample.frames), weight_ns, sample.in_kernel);
    } else if (sample.in_kernel) {
      charge(followed, place_of(tid, followed, kernel_frame_name), weight_ns, true);
    } else {
      charge_unsampled(tid, followed, weight_ns);
    }
  }
}

// Time that no sample stands for.
void AttachedProcess::charge_rest(pid_t tid, Followed& followed, bool has_gap) {
  if (!has_gap && sampler_->coverage() == Coverage::each_user_period && followed.owed_ns >= 2 * period_ns_) {
    // Each period without a sample has ended in the kernel, as far as the kernel's own rough count agrees.
    const std::int64_t believable_ns =
        2 * (system_ns(read_thread_file(pid_, tid, "stat")) - followed.system_ns_at_start);
    const Place kernel = place_of(tid, followed, kernel_frame_name);
    while (followed.owed_ns >= 2 * period_ns_ && followed.kernel_ns < believable_ns) {
      followed.kernel_ns += period_ns_;
      kernel_ns_ += period_ns_;
      charge(followed, kernel, period_ns_, true);
    }
  }
  const bool is_out_of_sight = has_gap || sampler_->leaves_alone(tid) ||
                               followed.owed_ns > std::max(longest_unsampled_ns, 10 * period_ns_);
  if (is_out_of_sight && followed.owed_ns > 0) {
    charge_unsampled(tid, followed, followed.owed_ns);
  }
}

void AttachedProcess::charge(Followed& followed, Place place, std::int64_t ns, bool in_kernel) {
  followed.owed_ns -= ns;
  followed.charged_ns += ns;
  charged_ns_ += ns;
  // As after a sleep, the time since the last of such samples may have been spent anywhere.
  const bool shares_time = sampler_->coverage() == Coverage::some_moments;
  collectors_.tell(
      &Collector::cpu_sample, followed.thread,
      Sample{
          place,
          followed.read_at,
          {.amount = ns, .traits = {.after_sleep = shares_time, .in_kernel = in_kernel}, .frame_count = 1}});
  followed.thread.last_cpu_sample = place;
}

void AttachedProcess::charge_unsampled(pid_t tid, Followed& followed, std::int64_t ns) {
  followed.owed_ns -= ns;
  charged_ns_ += ns;
  unsampled_ns_ += ns;
  const Place place = place_of(tid, followed, unsampled_frame_name);
  collectors_.tell(&Collector::counted_cpu, process_, place, TimeSpent{0, ns});
  // It weighs nothing, but the wall time that the thread has been running goes there too.
  collectors_.tell(&Collector::cpu_sample, followed.thread, Sample{place, followed.read_at});
  followed.thread.last_cpu_sample.reset();
}

// What little is left goes to its last sample.
void AttachedProcess::finish(pid_t tid, Followed& followed) {
  const std::int64_t little_ns = 2 * std::max(period_ns_, kernel_tick_ns());
  if (followed.owed_ns > (followed.thread.last_cpu_sample ? little_ns : 0)) {
    charge_unsampled(tid, followed, followed.owed_ns);
  }
  Sample end{followed.thread.last_cpu_sample.value_or(place_of(tid, followed, unsampled_frame_name)),
             followed.seen_until,
             {.amount = std::max<std::int64_t>(followed.owed_ns, 0)}};
  charged_ns_ += end.record.amount;
  // A new thread's event starts with a whole period, so all such threads are sampled at the same ages.
  if (!books_.options.stops_threads && !followed.predates_recording && followed.has_ended &&
      followed.charged_ns < fair_periods * period_ns_) {
    in_brief_threads_ns_ += followed.charged_ns;
  }
  collectors_.tell(&Collector::thread_ended, followed.thread, end);
}

// A stop comes some microseconds late, unless a system call ends first, so frequent calls get too many. The
// kernel's own count shows when that is more than chance.
void AttachedProcess::compare_kernel_time() {
  if (const std::string stat = read_whole_stat(pid_); !stat.empty() && samples_ > 0) {
    const std::int64_t excess_ns = sampled_in_kernel_ns_ - (system_ns(stat) - system_ns_at_start_);
    const double chance = 1.5 / std::sqrt(static_cast<double>(samples_));
    excess_in_kernel_ns_ =
        static_cast<double>(excess_ns) > chance * static_cast<double>(charged_ns_) ? excess_ns : 0;
  }
}

// It changes in an exec.
void AttachedProcess::note_program() {
  std::vector<run::Process>& programs = books_.run.processes;
  const std::string executable =
      without_deleted_mark(read_process_link(programs.empty() ? live_thread(pid_) : pid_, "exe"));
  constexpr std::size_t max_programs = 1000;
  if (programs.empty() ||
      (!executable.empty() && executable != programs.back().executable && programs.size() < max_programs)) {
    constexpr int parent_field = 4;
    const auto parent = static_cast<pid_t>(stat_field(read_process_file(pid_, "stat"), parent_field));
    programs.push_back({pid_, parent, executable});
    process_.name = process_.latest_name = read_process_file(pid_, "comm");
  }
}

void AttachedProcess::note_children() {
  std::int64_t count = 0;
  for (const pid_t tid : list_threads(pid_)) {
    std::istringstream children(read_thread_file(pid_, tid, "children"));
    for (pid_t child = 0; children >> child;) {
      count += child != getpid() ? 1 : 0;
    }
  }
  children_ = std::max(children_, count);
}

void AttachedProcess::describe(run::Run& run) const {
  const auto is_notable = [&](std::int64_t ns) { return ns > longest_nap_ns && ns > charged_ns_ / 20; };
  if (is_notable(unsampled_ns_)) {
    const char* cause =
        had_gap_ ? "The recorder fell behind, and samples were lost. Lower --frequency, or raise ulimit -l."
        : books_.options.stops_threads ? "Its threads ran too briefly to be caught or could not be stopped, "
                                         "or the helper stack-copier was killed. Perf events see more (see "
                                         "pprofkit doctor)."
                                       : "Its threads ended before their next sample, or it ran a program "
                                         "with more rights. Try a higher --frequency.";
    run::add_fact(run, "attached_cpu_unseen", unsampled_ns_, cause);
  }
  run::add_fact(run, "brief_threads_biased", is_notable(in_brief_threads_ns_ / 2) ? in_brief_threads_ns_ : 0);
  run::add_fact(run, "kernel_time_without_stacks", is_notable(kernel_ns_) ? kernel_ns_ : 0);
  run::add_fact(run, "stacks_shortened",
                cut_stacks_ > std::max<std::int64_t>(samples_ / 20, 2) ? cut_stacks_ : 0);
  const std::int64_t biased_ns = std::max(is_notable(biased_ns_ / 3) ? biased_ns_ : 0, excess_in_kernel_ns_);
  run::add_fact(run, "stops_biased", is_notable(biased_ns) ? biased_ns : 0);
  run::add_fact(run, "children_not_recorded", children_);
}

Place AttachedProcess::place_of(pid_t tid, Followed& followed, Frames frames) {
  const std::string name = process_.thread_label(followed.name, tid, followed.ordinal);
  return books_.catalog.add_place(frames,
                                  std::array{books_.catalog.label("thread", name), process_.pid_label});
}

Place AttachedProcess::place_of(pid_t tid, Followed& followed, std::string_view placeholder) {
  return place_of(tid, followed, std::array{books_.catalog.placeholder(placeholder)});
}

}  // namespace pprofkit::record
