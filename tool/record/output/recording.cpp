#include "record/output/recording.hpp"

#include <condition_variable>
#include <utility>

#include <pprofkit/profile/pprof.hpp>

#include "base/terminal.hpp"
#include "record/output/run_description.hpp"

namespace pprofkit::record {
namespace {

using run::Mode;

constexpr std::int64_t ns_per_second = 1'000'000'000;

// The timeline is drawn from CPU and heap samples too, and a running thread's wall time goes by its CPU
// samples.
shared::Settings settings_for(const Options& options, const TickClock& clock) {
  const bool trace = options.has(Mode::trace);
  const bool samples_cpu = options.has(Mode::cpu) || options.has(Mode::wall) || trace;
  shared::Settings settings{.cpu_period_ns = samples_cpu ? ns_per_second / options.frequency_hz : 0,
                            .tick_ns = std::min(kernel_tick_ns(), ns_per_second / options.frequency_hz),
                            .signal = options.signal,
                            .heap_interval = static_cast<std::uint32_t>(
                                options.heap_interval.value_or(shared::adaptive_heap_interval)),
                            .ticks_in_a_microsecond = clock.ticks_in_a_microsecond(),
                            .heap = options.has(Mode::mem) || trace,
                            .trace = trace,
                            .wall = options.has(Mode::wall) || trace,
                            .throttle = options.throttle,
                            .during = options.during,
                            .watch_tasks = options.slow_task.has_value(),
                            .use_cycle_counter = clock.uses_cycle_counter()};
  options.workload.copy(settings.workload, sizeof settings.workload - 1);
  return settings;
}

}  // namespace

class Recording::OpenProfileWindow : public ProfileWindow {
 public:
  OpenProfileWindow(Recording& recording, Mode mode) : recording_(recording), mode_(mode) {
    const std::lock_guard lock(recording.mutex_);
    recording.catch_up();
    window_ = recording.totals_of(mode).open_window();
  }

  ~OpenProfileWindow() override {
    const std::lock_guard lock(recording_.mutex_);
    recording_.totals_of(mode_).close_window(window_);
  }

  profile::Profile take() override {
    std::unique_lock lock(recording_.mutex_);
    recording_.catch_up();
    const TimeByPlace totals = std::exchange(*window_, {});
    const Span span = recording_.span_since(start_ns_);
    start_ns_ += span.duration_ns;
    lock.unlock();
    return recording_.take_profile(make_time_profile(recording_.tally_.catalog, totals,
                                                     std::string(run::mode_name(mode_)),
                                                     recording_.period_of(mode_), span));
  }

 private:
  Recording& recording_;
  Mode mode_;
  TimeTotals::Window window_;
  std::int64_t start_ns_ = monotonic_now();
};

class Recording::OpenTraceWindow : public TraceWindow {
 public:
  explicit OpenTraceWindow(Recording& recording) : recording_(recording) {
    const std::lock_guard lock(recording.mutex_);
    recording.poll_locked();
    window_ = recording.tally_.trace.open_window();
  }

  ~OpenTraceWindow() override {
    const std::lock_guard lock(recording_.mutex_);
    recording_.tally_.trace.close_window(window_);
  }

  std::string finish() override {
    std::unique_lock lock(recording_.mutex_);
    recording_.poll_locked();
    const TraceBuffer buffer = std::exchange(*window_, {});
    lock.unlock();
    if (buffer.overflow_count() != 0) {
      recording_.warn("a live trace had too many events and lost its beginning. Ask for fewer seconds.");
    }
    return encode_trace(buffer.events(), recording_.tally_.catalog);
  }

 private:
  Recording& recording_;
  TraceOutput::Window window_;
};

Recording::Recording(Options options, const std::filesystem::path& folder)
    : options_(std::move(options)),
      arena_(settings_for(options_, first_clock_)),
      tally_(*arena_, first_clock_, options_, folder) {
  if (tally_.settings.wall) {
    wall_thread_ = std::jthread([this](const std::stop_token& stop) { watch_waiting_threads(stop); });
  }
}

Recording::~Recording() = default;

void Recording::poll_locked() {
  if (!end_ns_) {
    reader_.poll();
  }
}

void Recording::catch_up() {
  poll_locked();
  reader_.settle();
}

void Recording::poll() {
  const std::lock_guard lock(mutex_);
  poll_locked();
}

void Recording::close() {
  wall_thread_ = {};
  arena_.close();
  const std::lock_guard lock(mutex_);
  poll_locked();
  end_ns_ = end_ns_.value_or(monotonic_now());
}

void Recording::watch_waiting_threads(const std::stop_token& stop) {
  // With many threads the looks grow rarer, rather than take a processor from the program.
  constexpr std::int64_t rest_per_unit_of_work = 9;
  // It rises slowly, since the first look at a process takes far longer than the rest.
  std::int64_t usual_work_ns = 0;
  WallSampler sampler(tally_.catalog);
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
    if (!sampler.problem().empty() && tally_.records_wall) {
      tally_.warn(sampler.problem());
    }
    const std::int64_t rest_ns = std::max(period_of(Mode::wall), usual_work_ns * rest_per_unit_of_work);
    timer.wait_for(lock, stop, std::chrono::nanoseconds(rest_ns), [] { return false; });
  }
}

bool Recording::has_processes() const {
  const std::lock_guard lock(mutex_);
  return reader_.has_processes();
}

bool Recording::has_had_processes() const {
  const std::lock_guard lock(mutex_);
  return !tally_.processes.empty();
}

void Recording::for_each_process(const std::function<void(const ProcessReader&)>& visit) const {
  const std::lock_guard lock(mutex_);
  for (const ProcessReader* process : reader_.processes()) {
    visit(*process);
  }
}

std::int64_t Recording::process_cpu_ns() const {
  const std::lock_guard lock(mutex_);
  return reader_.process_cpu_ns();
}

bool Recording::take_slow_task() {
  const std::lock_guard lock(mutex_);
  return std::exchange(tally_.saw_slow_task, false);
}

std::optional<std::string> Recording::take_crash() {
  const std::lock_guard lock(mutex_);
  return std::exchange(tally_.crashed_process, std::nullopt);
}

void Recording::add_warning(const std::string& message) {
  const std::lock_guard lock(mutex_);
  tally_.warn(message);
}

void Recording::warn(const std::string& message) {
  const std::lock_guard lock(mutex_);
  const std::size_t known = tally_.warnings.size();
  tally_.warn(message);
  if (tally_.warnings.size() != known) {
    base::print_warning(message);
  }
}

TimeTotals& Recording::totals_of(Mode mode) {
  return mode == Mode::wall ? tally_.wall : tally_.cpu;
}

std::int64_t Recording::period_of(Mode mode) const {
  constexpr std::int64_t timeline_wait_period_ns = 10'000'000;
  const std::int64_t period_ns = tally_.settings.cpu_period_ns;
  return mode == Mode::wall && !tally_.records_wall ? std::max(period_ns, timeline_wait_period_ns)
                                                    : period_ns;
}

Span Recording::span_since(std::int64_t start_ns) const {
  return {start_unix_ns_ + (start_ns - start_ns_),
          std::max<std::int64_t>(end_ns_.value_or(monotonic_now()) - start_ns, 0)};
}

profile::Profile Recording::take_profile(MadeProfile made) {
  for (const std::string& warning : made.warnings) {
    add_warning(warning);
  }
  return std::move(made.profile);
}

std::unique_ptr<ProfileWindow> Recording::open_profile_window(Mode mode) {
  return std::make_unique<OpenProfileWindow>(*this, mode);
}

std::unique_ptr<TraceWindow> Recording::open_trace_window() {
  return std::make_unique<OpenTraceWindow>(*this);
}

profile::Profile Recording::heap_profile() {
  std::unique_lock lock(mutex_);
  poll_locked();
  const std::vector<HeapTotals::Row> rows = tally_.heap.rows();
  const std::uint32_t interval = tally_.heap.last_interval();
  const Span span = span_since(start_ns_);
  lock.unlock();
  return take_profile(make_heap_profile(tally_.catalog, rows, interval, span));
}

std::optional<std::string> Recording::function_at(std::uint64_t address) {
  for (std::size_t number = 1; number <= tally_.catalog.module_count(); ++number) {
    const ModuleInfo& module = tally_.catalog.module(number);
    const std::uint64_t linked = address - module.load_bias;
    if (linked - module.code.start < module.code.size) {
      if (const auto functions = tally_.catalog.functions_at(make_frame(number, linked));
          !functions.empty()) {
        return std::string(functions.back().name);
      }
    }
  }
  return std::nullopt;
}

Results Recording::results() {
  std::unique_lock lock(mutex_);
  catch_up();
  const Span span = span_since(start_ns_);
  Results results{describe_run(options_, tally_, reader_, span, start_ns_)};
  const TimeByPlace cpu = records(Mode::cpu) ? tally_.cpu.whole() : TimeByPlace();
  const TimeByPlace wall = tally_.wall.whole();
  const std::vector<HeapTotals::Row> heap =
      records(Mode::mem) ? tally_.heap.rows() : std::vector<HeapTotals::Row>();
  const std::uint32_t interval = tally_.heap.last_interval();
  const std::optional<TraceBuffer> flight_recorder = tally_.trace.flight_recorder();
  lock.unlock();

  const auto add = [&](Mode mode, const MadeProfile& made) {
    results.files[mode] = profile::encode_pprof(made.profile);
    for (const std::string& warning : made.warnings) {
      if (std::ranges::find(results.run.warnings, warning) == results.run.warnings.end()) {
        results.run.warnings.push_back(warning);
      }
    }
  };
  if (records(Mode::cpu)) {
    add(Mode::cpu, make_time_profile(tally_.catalog, cpu, "cpu", period_of(Mode::cpu), span));
  }
  if (records(Mode::wall)) {
    add(Mode::wall, make_time_profile(tally_.catalog, wall, "wall", period_of(Mode::wall), span));
  }
  if (records(Mode::mem)) {
    add(Mode::mem, make_heap_profile(tally_.catalog, heap, interval, span));
  }
  if (flight_recorder) {
    results.files[Mode::trace] = encode_trace(flight_recorder->events(), tally_.catalog);
  }
  return results;
}

AtomicFile* Recording::finish_trace_file() {
  const std::lock_guard lock(mutex_);
  return tally_.trace.finish_file();
}

}  // namespace pprofkit::record
