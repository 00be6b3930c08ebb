#include "record/output/recording.hpp"

#include <condition_variable>
#include <utility>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "analysis/source_versions.hpp"
#include "base/environment.hpp"
#include "base/terminal.hpp"
#include "record/fast_sampling.hpp"
#include "record/gperftools.hpp"
#include "record/proc_files.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

using run::Mode;

// The timeline is drawn from CPU and heap samples too, and a running thread's wall time goes by its CPU
// samples.
shared::Settings settings_for(const Options& options, const TickClock& clock,
                              const std::filesystem::path& folder) {
  const bool trace = options.has(Mode::trace);
  const bool samples_cpu = options.has(Mode::cpu) || options.has(Mode::wall) || trace;
  shared::Settings settings{
      .cpu_period_ns = samples_cpu ? options.period_ns() : 0,
      .tick_ns = std::min(kernel_tick_ns(), options.period_ns()),
      .fast_period_ns = options.fast_period_ns,
      .signal = options.signal,
      .heap_interval =
          static_cast<std::uint32_t>(options.heap_interval.value_or(shared::adaptive_heap_interval)),
      .ticks_in_a_microsecond = clock.ticks_in_a_microsecond(),
      .tells_kernel = ticks_tell_kernel_time(),
      .heap = options.has(Mode::mem) || trace,
      .resident = options.has(Mode::mem) && !options.gperftools,
      .waits_for_looks = options.has(Mode::mem) && !options.gperftools && !options.is_continuous,
      .leaks = options.leaks,
      .trace = trace,
      .wall = options.has(Mode::wall) || trace,
      .waits = options.has(Mode::lock) || options.has(Mode::wall) || trace,
      .throttle = options.throttle,
      .during = options.during,
      .watch_tasks = options.slow_task.has_value(),
      .use_cycle_counter = clock.uses_cycle_counter()};
  options.workload.copy(settings.workload, sizeof settings.workload - 1);
  if (options.gperftools) {
    settings.gperftools = settings.heap ? shared::Gperftools::heap : shared::Gperftools::cpu;
    settings.cpu_period_ns = 0;
    settings.heap = false;
    const std::string files = gperftools_folder(folder);
    if (files.copy(settings.gperftools_folder, sizeof settings.gperftools_folder - 1) < files.size()) {
      throw Error("the path " + folder.string() + " is too long for gperftools. Choose another folder.");
    }
  }
  return settings;
}

}  // namespace

class Recording::OpenProfileWindow : public ProfileWindow {
 public:
  OpenProfileWindow(Recording& recording, TimeTotals& totals) : recording_(recording), totals_(totals) {
    const std::lock_guard lock(recording.mutex_);
    recording.catch_up();
    totals.windows.push_back(window_);
  }

  profile::Profile take() override {
    std::unique_lock lock(recording_.mutex_);
    recording_.catch_up();
    Draft draft = recording_.dated(totals_.draft(std::exchange(*window_, {})), start_ns_);
    start_ns_ += draft.profile.duration_nanos;
    lock.unlock();
    return recording_.symbolized(std::move(draft));
  }

 private:
  Recording& recording_;
  TimeTotals& totals_;
  std::shared_ptr<TimeByPlace> window_ = std::make_shared<TimeByPlace>();
  std::int64_t start_ns_ = monotonic_now();
};

class Recording::OpenTraceWindow : public TraceWindow {
 public:
  explicit OpenTraceWindow(Recording& recording) : recording_(recording) {
    const std::lock_guard lock(recording.mutex_);
    recording.catch_up();
    window_ = recording.books_.trace.open_window();
  }

  std::string finish() override {
    std::unique_lock lock(recording_.mutex_);
    recording_.catch_up();
    const TraceBuffer buffer = std::exchange(*window_, {});
    lock.unlock();
    window_.reset();
    if (buffer.overflow_count() != 0) {
      recording_.warn("a live trace had too many events and lost its beginning. Ask for fewer seconds.");
    }
    return buffer.encode(recording_.books_.catalog);
  }

 private:
  Recording& recording_;
  std::shared_ptr<TraceBuffer> window_;
};

Recording::Recording(Options options, const std::filesystem::path& folder)
    : options_(std::move(options)),
      arena_(settings_for(options_, first_clock_, folder)),
      books_{.options = options_, .arena = *arena_, .folder = folder} {
  std::error_code ignored;
  books_.run = {.pprofkit_version = std::string(base::version()),
                .command = options_.command,
                .working_directory = std::filesystem::current_path(ignored),
                .workload = options_.workload,
                .source_roots = options_.source_roots,
                .project_roots = options_.project_roots,
                .modes = options_.modes,
                .engine = options_.gperftools ? "gperftools" : "pprofkit",
                .frequency_hz = options_.highest_frequency_hz(),
                .start_unix_ns = start_unix_ns_,
                .start_ns = start_ns_};
  const auto collect = [&](Mode mode, bool is_needed, auto make) {
    if (is_needed) {
      collector_of_[mode] = collectors_.emplace_back(make(books_)).get();
    }
  };
  collect(Mode::cpu, books_.settings.cpu_period_ns != 0 || options_.has(Mode::cpu), make_cpu_collector);
  collect(Mode::mem, books_.settings.heap || options_.has(Mode::mem), make_heap_collector);
  collect(Mode::wall, books_.settings.wall, make_wall_collector);
  collect(Mode::lock, books_.settings.waits, make_lock_collector);
  collectors_.push_back(make_task_collector(books_));
  if (options_.pid != 0) {
    attach();
  } else if (books_.settings.wall) {
    outside_thread_ = std::jthread([this](const std::stop_token& stop) { watch_waiting_threads(stop); });
  }
}

Recording::~Recording() = default;

void Recording::attach() {
  books_.run.working_directory = read_process_link(live_thread(options_.pid), "cwd");
  books_.run.engine = options_.stops_threads ? "ptrace" : "perf_events";
  attached_.emplace(books_, collectors_);
  books_.run.start_ns = start_ns_ = monotonic_now();
  books_.run.start_unix_ns = start_unix_ns_ = shared::read_clock(CLOCK_REALTIME);
  outside_thread_ = std::jthread([this](const std::stop_token& stop) {
    attached_->follow(stop, mutex_);
    shared::ring_doorbell(*arena_);
  });
}

void Recording::poll_locked() {
  if (!end_ns_) {
    reader_.poll();
  }
}

void Recording::catch_up() {
  // The tasks that one poll finds are counted by the next.
  poll_locked();
  poll_locked();
  collectors_.tell(&Collector::settle);
}

void Recording::poll() {
  const std::lock_guard lock(mutex_);
  poll_locked();
  if (books_.settings.resident && !end_ns_) {
    reader_.look_at_memory();
  }
}

void Recording::close() {
  outside_thread_ = {};
  arena_.close();
  const std::lock_guard lock(mutex_);
  catch_up();
  end_ns_ = end_ns_.value_or(monotonic_now());
}

void Recording::watch_waiting_threads(const std::stop_token& stop) {
  // With many threads the looks grow rarer, rather than take a processor from the program.
  constexpr std::int64_t rest_per_unit_of_work = 9;
  // It rises slowly, since the first look at a process takes far longer than the rest.
  std::int64_t usual_work_ns = 0;
  constexpr std::int64_t timeline_period_ns = 10'000'000;
  const std::int64_t period_ns =
      std::max(books_.settings.cpu_period_ns, records(Mode::wall) ? 0 : timeline_period_ns);
  WallSampler sampler(books_.catalog);
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    poll_locked();
    const std::vector<WallTarget> targets = reader_.wall_targets();
    lock.unlock();
    const std::int64_t cpu_before = shared::read_clock(CLOCK_THREAD_CPUTIME_ID);
    std::vector<WallObservation> observations;
    if (arena_->paused()) {
      for (const WallTarget& target : targets) {
        observations.push_back({.target = target, .time = monotonic_now(), .paused = true});
      }
    } else {
      observations = sampler.observe(targets);
    }
    const std::int64_t work_ns = shared::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    usual_work_ns = std::min(work_ns, usual_work_ns * 2 + 100'000);
    lock.lock();
    reader_.add_observations(observations);
    if (!sampler.unreadable().empty() && records(Mode::wall)) {
      run::add_fact(books_.run, "waits_not_readable", 1, sampler.unreadable());
    }
    const std::int64_t rest_ns = std::max(period_ns, usual_work_ns * rest_per_unit_of_work);
    timer.wait_for(lock, stop, std::chrono::nanoseconds(rest_ns), [] { return false; });
  }
}

run::Totals Recording::totals() {
  const std::lock_guard lock(mutex_);
  catch_up();
  run::Run run{.totals = books_.run.totals};
  collectors_.tell(&Collector::describe, run);
  return run.totals;
}

bool Recording::has_processes() const {
  const std::lock_guard lock(mutex_);
  return attached_ ? attached_->is_followed() : reader_.has_processes();
}

bool Recording::has_had_processes() const {
  const std::lock_guard lock(mutex_);
  return !books_.run.processes.empty();
}

void Recording::for_each_process(const std::function<void(const ProcessReader&)>& visit) const {
  const std::lock_guard lock(mutex_);
  reader_.for_each_process(visit);
}

bool Recording::take_slow_task() {
  const std::lock_guard lock(mutex_);
  return std::exchange(books_.saw_slow_task, false);
}

std::optional<std::string> Recording::take_crash() {
  const std::lock_guard lock(mutex_);
  return std::exchange(books_.crashed_process, std::nullopt);
}

void Recording::add_fact(const run::FactKey& key, std::int64_t count, const std::string& detail) {
  const std::lock_guard lock(mutex_);
  run::add_fact(books_.run, key, count, detail);
}

void Recording::note_peak_resident_size(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  collectors_.tell(&Collector::counted_peak_resident_size, bytes);
}

bool Recording::add_warning(const std::string& message) {
  const std::lock_guard lock(mutex_);
  const bool is_new = std::ranges::count(books_.run.warnings, message) == 0;
  constexpr std::size_t max_warnings = 200;
  if (is_new && books_.run.warnings.size() < max_warnings) {
    books_.run.warnings.push_back(message);
  }
  return is_new;
}

void Recording::warn(const std::string& message) {
  if (add_warning(message)) {
    base::print_warning(message);
  }
}

Draft Recording::dated(Draft draft, std::int64_t start_ns) const {
  draft.profile.time_nanos = start_unix_ns_ + (start_ns - start_ns_);
  draft.profile.duration_nanos = std::max<std::int64_t>(end_ns_.value_or(monotonic_now()) - start_ns, 0);
  return draft;
}

profile::Profile Recording::symbolized(Draft draft, bool downloads) {
  std::vector<std::string> problems;
  profile::Profile profile = make_profile(books_.catalog, std::move(draft), problems, downloads);
  const std::lock_guard lock(mutex_);
  name_problems_.insert(problems.begin(), problems.end());
  return profile;
}

std::unique_ptr<ProfileWindow> Recording::open_profile_window(Mode mode) {
  return std::make_unique<OpenProfileWindow>(*this, *collector_of_.at(mode)->time_totals());
}

std::unique_ptr<TraceWindow> Recording::open_trace_window() {
  return std::make_unique<OpenTraceWindow>(*this);
}

profile::Profile Recording::whole_profile(Mode mode) {
  std::unique_lock lock(mutex_);
  poll_locked();
  Draft draft = dated(collector_of_.at(mode)->draft(), start_ns_);
  lock.unlock();
  return symbolized(std::move(draft));
}

std::optional<std::string> Recording::function_at(std::uint64_t address) {
  for (std::size_t number = 1; number <= books_.catalog.module_count(); ++number) {
    const ModuleInfo& module = books_.catalog.module(number);
    const std::uint64_t linked = address - module.load_bias;
    if (linked - module.code.start < module.code.size) {
      if (const auto functions = books_.catalog.functions_at(make_frame(number, linked));
          !functions.empty()) {
        return std::string(functions.back().name);
      }
    }
  }
  return std::nullopt;
}

Results Recording::results() {
  if (books_.settings.trace) {
    books_.catalog.prepare_names();
  }
  std::unique_lock lock(mutex_);
  catch_up();
  books_.trace.flush(end_ns_.has_value());
  Results results{.run = books_.run, .streamed_trace = books_.trace.file()};
  results.run.duration_ns = end_ns_.value_or(monotonic_now()) - start_ns_;
  results.run.totals.recorder_cpu_ns = shared::read_clock(CLOCK_PROCESS_CPUTIME_ID);
  reader_.describe(results.run);
  if (attached_) {
    attached_->describe(results.run);
  }
  collectors_.tell(&Collector::describe, results.run);
  if (arena_->has_tbb_threads && !results.run.tasks.empty()) {
    run::add_fact(results.run, "tbb_not_followed");
  }
  books_.catalog.describe(results.run);
  books_.trace.describe(results.run);
  // A download may bring what a checkpoint lacked.
  if (end_ns_) {
    name_problems_.clear();
  }
  std::map<std::string_view, Draft> drafts;
  std::vector<Collector::Naming> namings;
  for (const auto& [mode, collector] : collector_of_) {
    if (records(mode)) {
      drafts[run::info(mode).file] = dated(collector->draft(), start_ns_);
    }
    if (std::optional<Draft> moments = collector->moments_draft()) {
      drafts[run::moments_file_name] = dated(std::move(*moments), start_ns_);
    }
    if (Collector::Naming naming = collector->describe_with_names()) {
      namings.push_back(std::move(naming));
    }
  }
  const std::optional<TraceBuffer> flight_recorder = books_.trace.flight_recorder();
  std::vector<UnnamedRegion> regions = reader_.openmp_regions();
  const bool has_ended = end_ns_.has_value();
  lock.unlock();

  results.run.openmp_regions = name_openmp_regions(std::move(regions), books_.catalog);
  for (const Collector::Naming& naming : namings) {
    naming(results.run);
  }
  for (auto& [name, draft] : drafts) {
    profile::Profile profile = symbolized(std::move(draft), has_ended);
    if (has_ended) {
      analysis::add_source_checksums(profile, {options_.source_roots.begin(), options_.source_roots.end()});
    }
    results.files[name] = profile::encode_pprof(profile);
  }
  if (flight_recorder) {
    results.files[run::info(Mode::trace).file] = flight_recorder->encode(books_.catalog);
  }
  lock.lock();
  for (const std::string& problem : name_problems_) {
    run::add_fact(results.run, "names_missing", 1, problem);
  }
  return results;
}

}  // namespace pprofkit::record
