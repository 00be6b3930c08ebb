#include "record/supervise/recorder.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <iostream>
#include <utility>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"
#include "base/repeated_input.hpp"
#include "base/terminal.hpp"
#include "record/attach/permission.hpp"
#include "record/gperftools.hpp"
#include "record/output/benchmark_reports.hpp"
#include "record/output/checkpoints.hpp"
#include "record/output/output.hpp"
#include "record/output/snapshots.hpp"
#include "record/proc_files.hpp"
#include "record/supervise/child.hpp"
#include "record/supervise/signals.hpp"
#include "record/supervise/stopper.hpp"
#include "report/run_summary.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

constexpr std::int64_t ms = 1'000'000;
// How long a descendant that has not joined, such as one just spawned, is given to do so.
constexpr std::int64_t joining_time_ns = 500 * ms;
constexpr int address_descriptor = 3;
constexpr int failure_status = 2;
constexpr int leak_status = 23;  // As LeakSanitizer's.

// A recorder that a program has started must not keep that program's pipes and sockets open.
void let_go_of_inherited_files() {
  close_range(address_descriptor + 1, UINT32_MAX, 0);
  const int nothing = open("/dev/null", O_RDWR);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (standard != STDERR_FILENO || fcntl(standard, F_GETFD) < 0) {
      dup2(nothing, standard);
    }
  }
  if (nothing > STDERR_FILENO) {
    close(nothing);
  }
}

void set_file_limit(rlim_t wanted) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool is_ignored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

class Recorder {
 public:
  Recorder(const Options& options, const StartServices& start_services)
      : options_(options),
        signals_(options.started_by == 0 && options.pid == 0),
        output_(options.output),
        recording_(options, output_.folder()),
        services_(start_services(recording_, output_.folder())) {
    Signals::wake(&recording_.arena());
  }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { Signals::wake(nullptr); }

  int run() {
    start();
    for (const std::unique_ptr<Service>& service : services_) {
      service->start();
    }
    {
      Snapshots snapshots(options_, recording_, output_);
      Checkpoints checkpoints(recording_, output_);
      follow(snapshots, checkpoints);
      while (end_repetition()) {
        signals_.restore_for_program();
        start();
        follow(snapshots, checkpoints);
      }
    }
    recording_.close();
    return finish();
  }

 private:
  void start() {
    if (options_.pid != 0) {
      tell_of_attaching();
    } else {
      options_.started_by == 0 ? start_child() : answer_starter();
    }
    signals_.catch_the_rest();
    // Each recorded process takes a descriptor.
    set_file_limit(RLIM_INFINITY);
  }

  void start_child() {
    if (options_.repeat > 1) {
      (input_ ? *input_ : input_.emplace()).rewind();
      base::show_progress(fmt::format("run {} of {}", repetitions_.size() + 1, options_.repeat));
    }
    set_file_limit(file_limit_);
    recording_.arena().fast_sampled_ns = 0;
    child_start_ns_ = monotonic_now();
    child_.emplace(options_, recording_.address(), benchmarks_.variable());
    stopper_.emplace(options_, *child_, recording_);
  }

  // Returns whether the program is to run again.
  bool end_repetition() {
    benchmarks_.collect();
    children_cpu_ns_ += child_ ? child_->cpu_ns() : 0;
    recording_.note_peak_resident_size(child_ ? child_->peak_resident_size() : 0);
    if (!child_ || options_.repeat == 1) {
      return false;
    }
    const std::int64_t duration_ns = monotonic_now() - child_start_ns_;
    const run::Totals totals = recording_.totals();
    repetitions_.push_back(
        run::repetition_between(std::exchange(totals_so_far_, totals), totals, duration_ns));
    const bool is_last = std::ssize(repetitions_) == options_.repeat;
    const bool goes_on =
        !is_last && program_status() == 0 && !stopper_->was_told_to_stop() && recording_.has_had_processes();
    if (!goes_on) {
      base::show_progress("");
    }
    if (!goes_on && !is_last) {
      recording_.add_warning(fmt::format("run {} of {} failed or was stopped, so no more were made.",
                                         repetitions_.size(), options_.repeat));
    }
    return goes_on;
  }

  void tell_of_attaching() const {
    if (!options_.quiet) {
      base::print_note(fmt::format(
          "recording process {} ({}) {}. It goes on running afterwards.", options_.pid,
          printable(read_process_file(options_.pid, "comm")),
          options_.duration ? "for " + base::format_duration(options_.duration->count()) : "until Ctrl-C"));
    }
  }

  void answer_starter() {
    starter_.emplace(options_.started_by);
    const std::string& address = recording_.address();
    if (write(address_descriptor, address.data(), address.size()) < 0) {
      throw Error("--started-by is for the runtime's own use. Give a command to record.");
    }
    close(address_descriptor);
  }

  void follow(Snapshots& snapshots, Checkpoints& checkpoints) {
    shared::Arena& arena = recording_.arena();
    while (true) {
      const std::uint32_t doorbell = arena.doorbell;
      const std::uint32_t files_requested = arena.files_requested;
      // Before the poll, so that all that an ended program wrote is read.
      const bool program_is_over = is_program_over();
      recording_.poll();
      if (!answer_signals()) {
        return;
      }
      snapshots.check_triggers(Signals::take_snapshot_request());
      if (program_is_over && !recording_.has_processes()) {
        return;
      }
      if (files_requested != arena.files_written && recording_.has_processes()) {
        answer_early(files_requested, checkpoints);
      }
      tell_of_daemons();
      shared::wait_for_change(arena.doorbell, doorbell, poll_period_ns());
    }
  }

  // Returns whether to go on. A program that we did not start is not ours to signal or stop: only the
  // recording ends.
  bool answer_signals() {
    while (const std::optional<Signals::Caught> signal = signals_.take()) {
      if (stopper_) {
        stopper_->pass_on(*signal);
      } else if (signal->asks_to_stop || (signal->number == SIGHUP && !outlives_terminal_) ||
                 signal->number == SIGQUIT) {
        return false;
      }
    }
    if (stopper_) {
      stopper_->advance();
    }
    return stopper_ || !options_.duration || monotonic_now() - start_ns_ < options_.duration->count();
  }

  // Each waking takes a processor from a busy program, and whatever is urgent rings the doorbell. Only the
  // moment and the CPU of a killed process are late, by a fiftieth of the run at most.
  std::int64_t poll_period_ns() const {
    return std::clamp((monotonic_now() - start_ns_) / 50, 10 * ms, 50 * ms);
  }

  bool is_program_over() {
    const std::int64_t now = monotonic_now();
    if (!child_) {
      constexpr std::int64_t longest_start_ns = 30'000 * ms;
      return recording_.has_had_processes() || !starter_->refresh() || now - start_ns_ > longest_start_ns;
    }
    child_->reap();
    if (child_->is_running() || recording_.has_processes()) {
      idle_since_ns_ = now;
      return false;
    }
    signals_.dismiss_witness();
    child_->reap();
    return !child_->has_other_descendants() || now - idle_since_ns_ > joining_time_ns;
  }

  // The process that started us has left and waits for its files, but its descendants are still being
  // recorded.
  void answer_early(std::uint32_t request, Checkpoints& checkpoints) {
    // A process that has only just been found is seen to have left in the next poll.
    recording_.poll();
    if (!recording_.has_processes()) {
      return;
    }
    try {
      checkpoints.write_now();
    } catch (const Error& error) {
      recording_.warn(error.what());
    }
    recording_.arena().files_written = request;
    shared::wake_waiters(recording_.arena().files_written);
  }

  void tell_of_daemons() {
    constexpr std::int64_t patience_ns = 200 * ms;
    if (!child_ || child_->is_running() || told_of_daemons_) {
      child_seen_running_ns_ = monotonic_now();
      return;
    }
    if (monotonic_now() - child_seen_running_ns_ > patience_ns) {
      recording_.for_each_process([&](const ProcessReader& process) {
        if (!std::exchange(told_of_daemons_, true)) {
          base::print_note(
              fmt::format("{} has ended; waiting for its descendant {} (pid {}). Ctrl-C stops it.",
                          options_.command[0], process.name, process.pid));
        }
      });
    }
  }

  int program_status() const {
    if (!child_ || !child_->status()) {
      return 0;
    }
    const int status = *child_->status();
    if (WIFEXITED(status)) {
      return WEXITSTATUS(status);
    }
    return stopper_->ended_by_duration(WTERMSIG(status)) ? 0 : 128 + WTERMSIG(status);
  }

  void describe_end(run::Run& run) const {
    const int status = *child_->status();
    if (WIFEXITED(status)) {
      run.exit_code = WEXITSTATUS(status);
    } else {
      run.exit_signal = WTERMSIG(status);
    }
    if (run.exit_signal == SIGSYS) {
      run.warnings.emplace_back(
          "the program was killed by SIGSYS. If it has a seccomp filter, that must allow the runtime's "
          "system calls, which the troubleshooting page lists.");
    }
    // Freeing a large address space takes time too, after the recording has ended.
    const std::int64_t missing_ns = children_cpu_ns_ - run.totals.process_cpu_ns;
    if (missing_ns > 100 * ms && missing_ns > children_cpu_ns_ / 5) {
      run::add_fact(run, "cpu_missing", missing_ns);
    }
  }

  // Returns the exit status for a program that succeeded.
  int write_files() {
    Results results = recording_.results();
    results.run.runs = repetitions_;
    benchmarks_.describe(results.run);
    if (child_ && child_->status()) {
      describe_end(results.run);
    }
    output_.write(results);
    if (options_.fail_on_leaks) {
      const std::optional<run::Leaks>& leaks = results.run.memory->leaks;
      if (leaks && leaks->objects > 0) {
        return leak_status;
      }
      if (!leaks || !run::caveats(results.run, "leaks").empty()) {
        return failure_status;
      }
    }
    return run::has_fact(results.run, "trace_not_written") || output_.was_diverted() ? failure_status : 0;
  }

  int finish() {
    const int status = program_status();
    int own_status = 0;
    try {
      if (!recording_.has_had_processes()) {
        throw Error(explain_unrecorded(options_.command.empty() ? "the program" : options_.command[0]));
      }
      own_status = write_files();
      if (!options_.quiet) {
        report::print_run_summary(output_.folder(), std::cerr);
      }
    } catch (const Error& error) {
      base::print_note(error.what());
      own_status = failure_status;
    }
    for (const std::unique_ptr<Service>& service : services_) {
      service->finish();
    }
    return status != 0 ? status : own_status;
  }

  const Options& options_;
  const bool outlives_terminal_ = options_.pid != 0 && is_ignored(SIGHUP);  // As under nohup.
  Signals signals_;
  Output output_;
  Recording recording_;
  std::vector<std::unique_ptr<Service>> services_;
  BenchmarkReports benchmarks_{options_.command, output_.folder()};
  std::optional<base::RepeatedInput> input_;
  std::optional<Child> child_;
  std::optional<Stopper> stopper_;
  std::optional<ProcessWatch> starter_;

  std::vector<run::Repetition> repetitions_;
  run::Totals totals_so_far_;
  std::int64_t children_cpu_ns_ = 0;

  const rlim_t file_limit_ = shared::own_limit(RLIMIT_NOFILE);
  const std::int64_t start_ns_ = monotonic_now();
  std::int64_t child_start_ns_ = start_ns_;
  std::int64_t idle_since_ns_ = start_ns_;
  std::int64_t child_seen_running_ns_ = start_ns_;
  bool told_of_daemons_ = false;
};

}  // namespace

int record(Options options, const StartServices& start_services) {
  if (options.started_by != 0) {
    let_go_of_inherited_files();
  }
  if (options.pid != 0) {
    plan_attaching(options);
    set_file_limit(RLIM_INFINITY);
  }
  complete(options);
  if (options.gperftools) {
    check_gperftools(options);
  }
  return Recorder(options, start_services).run();
}

}  // namespace pprofkit::record
