#pragma once

#include <mutex>
#include <set>
#include <thread>

#include "record/arena/arena_reader.hpp"
#include "record/arena/shared_arena.hpp"
#include "record/attach/attached_process.hpp"
#include "record/live_recording.hpp"
#include "run/folder.hpp"

namespace pprofkit::record {

// What a recording holds at one moment.
struct Results {
  run::Run run;
  run::DataFiles files;  // The bytes of each data file, but for a streamed trace.
  GrowingFile* streamed_trace = nullptr;
};

// One recording: all that has been read from the arena, or from an attached process. Any thread may call any
// member.
class Recording : public LiveRecording {
 public:
  // The options are complete: they have their modes and a frequency that the kernel can do.
  Recording(Options options, const std::filesystem::path& folder);
  ~Recording() override;

  shared::Arena& arena() { return *arena_; }
  const std::string& address() const { return arena_.address(); }

  // Reads what the programs have written, and answers them. Only the thread that waits for them may call it.
  void poll();
  // Reads for the last time.
  void close();

  bool has_processes() const;
  bool has_had_processes() const;
  void for_each_process(const std::function<void(const ProcessReader&)>& visit) const;
  // Whether a task has been too slow since the last call.
  bool take_slow_task();
  // A process that has ended by a signal since the last call, as "name (pid 1)".
  std::optional<std::string> take_crash();

  // As the kernel counted it for a process that has ended.
  void note_peak_resident_size(std::uint64_t bytes);
  // For run.json and the summary only. Returns whether the warning is new.
  bool add_warning(const std::string& message);

  Results results();
  // Between two runs of the program.
  run::Totals totals();

  bool records(run::Mode mode) const override { return options_.has(mode); }
  std::vector<std::string> command() const override { return options_.command; }
  std::unique_ptr<ProfileWindow> open_profile_window(run::Mode mode) override;
  std::unique_ptr<TraceWindow> open_trace_window() override;
  profile::Profile whole_profile(run::Mode mode) override;
  std::optional<std::string> function_at(std::uint64_t address) override;
  void warn(const std::string& message) override;
  void add_fact(const run::FactKey& key, std::int64_t count, const std::string& detail) override;

 private:
  class OpenProfileWindow;
  class OpenTraceWindow;

  void attach();
  void watch_waiting_threads(const std::stop_token& stop);
  // With the span from `start_ns` until now.
  Draft dated(Draft draft, std::int64_t start_ns) const;
  profile::Profile symbolized(Draft draft, bool downloads = true);
  void poll_locked();
  void catch_up();

  const Options options_;
  std::int64_t start_ns_ = monotonic_now();
  std::int64_t start_unix_ns_ = shared::read_clock(CLOCK_REALTIME);
  const TickClock first_clock_;
  SharedArena arena_;

  mutable std::mutex mutex_;
  Books books_;
  Collectors collectors_;
  std::map<run::Mode, Collector*> collector_of_;
  std::set<std::string> name_problems_;
  ArenaReader reader_{*arena_, books_, collectors_, first_clock_};
  std::optional<AttachedProcess> attached_;
  std::optional<std::int64_t> end_ns_;

  std::jthread outside_thread_;
};

}  // namespace pprofkit::record
