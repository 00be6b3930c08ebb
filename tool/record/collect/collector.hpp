#pragma once

#include <functional>
#include <memory>

#include "record/collect/site_table.hpp"
#include "record/collect/task_times.hpp"
#include "record/collect/time_totals.hpp"
#include "record/collect/trace_output.hpp"
#include "record/outside/stopped_threads.hpp"

namespace pprofkit::record {

// Stands for the CPU time that the kernel counted and no thread accounts for.
inline constexpr std::string_view unsampled_frame_name = "[not sampled]";

// One program of a process. Its address identifies it until it has ended.
struct Process {
  std::int32_t pid = 0;
  std::uint64_t life = 0;  // Shared with the programs that the process ran before.
  profile::Label pid_label;
  std::string name;
  std::string latest_name;  // Differs after the process has run a program that is not recorded.
  bool has_successor = false;
  bool is_whole = true;  // It has been recorded since it started.
  int unnamed_threads = 0;

  // What tells a thread apart in the `thread` label, where it has merely inherited the process's name.
  std::string thread_label(const std::string& thread_name, std::int32_t tid, int& ordinal) {
    constexpr int max_numbered_threads = 64;
    if (tid == pid || (thread_name != name && !thread_name.empty())) {
      return thread_name.empty() ? name : thread_name;
    }
    ordinal = ordinal != 0 ? ordinal : ++unnamed_threads;
    return name + "-" + (ordinal <= max_numbered_threads ? std::to_string(ordinal) : "other");
  }
};

// Its address identifies it until it has ended.
struct Thread {
  const Process& process;
  ThreadId id = 0;           // In the trace.
  std::uint64_t origin = 0;  // Equal for threads started by the same code with the same label keys.
  std::int64_t start_ns = 0;
  std::optional<Place> last_cpu_sample;
};

struct Sample {
  Place place;
  std::int64_t time = 0;
  shared::SampleRecord record{};

  // Of a CPU sample. What the samples between ticks have left over is neither.
  bool is_leftover() const { return record.traits.beside_fast && record.frame_count == 0; }
  bool is_at_tick() const { return !record.traits.between_ticks && !is_leftover(); }
};

// A shared::HeapRecord, with its origin.
struct HeapEvent {
  std::uint64_t ticks;
  std::int64_t time;
  const Process* process;
  std::uint64_t address;
  std::uint64_t size;
  Place place;
  ThreadId thread;
  std::uint32_t interval;
  shared::HeapChange change;
  shared::HeapTraits traits;
};

// The objects and bytes that were allocated, and those still in use.
using HeapTotals = std::array<std::int64_t, 4>;

// What the readers and all the collectors of a recording share.
struct Books {
  const Options& options;
  const shared::Arena& arena;
  const shared::Settings settings = arena.settings;  // The program could scribble on the arena's.
  std::filesystem::path folder;
  Catalog catalog{};
  SiteTable sites{};
  TaskTimes task_times{};
  TraceOutput trace{options, folder, catalog};
  run::Run run{};  // The processes, facts and warnings so far.
  bool saw_slow_task = false;
  std::optional<std::string> crashed_process{};
};

// Keeps the accounts of one mode. The readers tell each collector in turn of all that they decode.
class Collector {
 public:
  explicit Collector(Books& books) : books_(books) {}
  virtual ~Collector() = default;

  virtual void cpu_sample(const Thread&, const Sample&) {}
  // In the order in which they happened.
  virtual void heap_changed(std::span<const HeapEvent>) {}
  // After a poll, with the processes that are running.
  virtual void look_at_memory(std::span<const Process* const>, bool /*was_asked*/, shared::LookAdvice&) {}
  // The process is exiting. Its threads stand still, unless there is a failure.
  virtual void check_leaks(const Process&, std::span<const ThreadRegisters>, const std::string& /*failure*/) {
  }
  // What gperftools has added up, told before its process ends.
  virtual void counted_cpu(const Process&, Place, TimeSpent) {}
  virtual void counted_heap(Place, const HeapTotals&) {}
  // The instance's labels are given apart. A parent of 0 is none.
  virtual void task(StringId /*name*/, const run::TaskInstance&, Labels, std::uint64_t /*parent*/) {}
  virtual void task_paused(const Thread&, std::uint64_t /*task*/, const shared::PauseRecord&) {}
  // A release, what each waiter of it charges it with, and the end of each wait: see
  // shared::LockChargeRecord.
  virtual void lock_released(const Thread&, const Sample&, shared::Frame /*taken_at*/) {}
  virtual void lock_charged(const Thread& /*waiter*/, std::int64_t /*ns*/, std::uint64_t /*task*/) {}
  virtual void lock_taken(const Thread&, const Sample&, shared::Frame /*lock*/) {}
  virtual void task_is_open(const Thread&, std::int64_t /*start_ns*/) {}
  // A look from outside. `wait` is empty, and there is no place, while the thread runs or is ready to.
  virtual void thread_seen(const Thread&, std::int64_t /*time*/, std::string_view /*wait*/, Place) {}
  // The kernel's count of the thread's time in the run queue has grown by this much.
  virtual void thread_kept_waiting(const Thread&, std::int64_t /*ns*/) {}
  virtual void thread_paused(const Thread&, std::int64_t /*time*/) {}
  // With its CPU time since its last sample. A collector may improve the place for those after it.
  virtual void thread_ended(const Thread&, Sample& /*end*/) {}
  // Before any later change of a heap is told.
  virtual void memory_freed(const Process&) {}
  // After its threads, with the CPU time that the kernel counted in its life.
  virtual void process_ended(const Process&, std::int64_t /*cpu_ns*/) {}
  // What the kernel counted for some process that has ended.
  virtual void counted_peak_resident_size(std::uint64_t /*bytes*/) {}

  // Every stream has been read once more.
  virtual void polled() {}
  // Charges what is being held back, before the accounts are used.
  virtual void settle() {}
  // Adds totals and facts.
  virtual void describe(run::Run&) const = 0;
  // What is left to add after that. It needs names, which take time, so it runs with no lock held.
  using Naming = std::function<void(run::Run&)>;
  virtual Naming describe_with_names() const { return {}; }
  // Of the whole recording so far, if the mode has a profile.
  virtual Draft draft() const { return {}; }
  virtual std::optional<Draft> moments_draft() const { return std::nullopt; }
  // If the mode's profile can be taken for any span of time.
  virtual TimeTotals* time_totals() { return nullptr; }

 protected:
  // Whether a fact already says why there may be no samples.
  static bool explains_no_samples(const run::Run& run) {
    return std::ranges::any_of(run.facts, [](const run::Fact& fact) {
      return fact.key == "never_on" || (fact.key.starts_with("gperftools_") && fact.harm == "total");
    });
  }

  // For a sample that was not taken at the profile's period.
  Place with_interval(Place place, std::int64_t interval) const {
    return books_.catalog.with_labels(
        place, std::array{books_.catalog.label(profile::interval_label, std::to_string(interval))});
  }

  Books& books_;
};

std::unique_ptr<Collector> make_cpu_collector(Books& books);
std::unique_ptr<Collector> make_heap_collector(Books& books);
std::unique_ptr<Collector> make_wall_collector(Books& books);
std::unique_ptr<Collector> make_lock_collector(Books& books);
std::unique_ptr<Collector> make_task_collector(Books& books);

struct Collectors : std::vector<std::unique_ptr<Collector>> {
  void tell(auto event, auto&&... arguments) const {
    for (const std::unique_ptr<Collector>& collector : *this) {
      (*collector.*event)(arguments...);
    }
  }
};

}  // namespace pprofkit::record
