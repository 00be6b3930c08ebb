#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "record/arena/stream_reader.hpp"
#include "record/arena/tally.hpp"
#include "record/outside/process_watch.hpp"

namespace pprofkit::record {

class ThreadReader;

// Stands for the CPU time that the kernel counted and no thread accounts for.
inline constexpr std::string_view unsampled_frame_name = "[not sampled]";

// Reads one process's stream: its texts and sites, its heap, and the ends of its threads.
class ProcessReader {
 public:
  using FindThread = std::function<ThreadReader*(std::uint32_t slot)>;

  struct Site {
    SiteTable::Index index;
    NameId name;
  };

  ProcessReader(Tally& tally, shared::ProcessSlot& slot, FindThread find_thread);

  std::int32_t pid() const { return pid_; }
  const std::string& name() const { return name_; }
  std::int64_t start_ns() const { return start_ns_; }
  ProcessWatch& watch() { return watch_; }
  const ProcessWatch& watch() const { return watch_; }
  std::int64_t cpu_ns() const;

  // Looks whether it has left the recording or ended. From then on, nothing more is written to its streams.
  void check();
  bool has_ended() const { return end_ns_.has_value(); }
  std::int64_t end_ns() const { return *end_ns_; }

  // The process has run another program, which is recorded by `successor`.
  void hand_over_to(ProcessReader& successor);

  // Known as soon as it calls exit or _exit.
  std::optional<std::int64_t> exit_time() const;

  void drain();
  void abandon_heap();
  void add_cells(SiteTable& sites) const;
  // After its threads have finished.
  void finish();

  // These read on in the process's stream if they must.
  StringId text(shared::TextId id);
  const Site* site(shared::SiteId id);
  std::size_t site_limit() const { return sites_.size(); }

  // With `pid`, and `thread` unless that is empty. A label of the program's own wins over both.
  LabelSetId add_labels(std::span<const shared::Label> labels, StringId thread_name);

  // What tells a thread apart in the `thread` label, where it has merely inherited the process's name.
  std::string thread_label(const std::string& name, std::int32_t tid, int& ordinal);

  void charge_cpu(Place place, TimeSpent spent);

  // A thread that ends before its first sample has only its entry function for a stack. The first samples of
  // the threads that the same code started show what such threads do, so its time goes to one of those.
  void note_first_sample(std::uint64_t origin, Place place);
  // Returns the best place known for it so far.
  Place charge_unsampled_thread(std::uint64_t origin, Place own, std::int64_t cpu_ns);

 private:
  struct Origin {
    std::optional<Place> first_sample;
    TimeByPlace waiting;
  };

  void read(const RecordView& record);
  void read_site(const RecordView& record);
  void read_allocation(const RecordView& record);
  void read_release(const RecordView& record);
  Origin* find_origin(std::uint64_t origin);
  Place place_like(Place example, Place own);
  void charge_rest_of_process();
  void change_live_heap(double bytes, std::uint64_t ticks);
  void trace_live_heap();

  Tally& tally_;
  shared::ProcessSlot& slot_;
  FindThread find_thread_;
  StreamReader stream_;
  bool draining_ = false;
  std::int32_t pid_;
  StringId pid_text_;
  std::string name_;
  std::string latest_name_;  // Differs after the process has run a program that is not recorded.
  ProcessWatch watch_;
  std::int64_t start_ns_;
  std::optional<std::int64_t> end_ns_;

  std::vector<StringId> texts_;
  std::vector<std::optional<Site>> sites_;
  std::vector<profile::Label> labels_;

  // Shared with the programs that the process ran before.
  struct Life {
    std::int64_t cpu_at_start_ns = 0;
    std::int64_t cpu_charged_ns = 0;
  };
  std::shared_ptr<Life> life_;
  bool has_successor_ = false;
  std::int64_t cpu_at_name_check_ns_ = 0;
  int unnamed_threads_ = 0;
  std::unordered_map<std::uint64_t, Origin> origins_;

  std::unordered_map<std::uint64_t, HeapTotals::Block> blocks_;
  double live_bytes_ = 0;
  std::optional<ThreadId> heap_thread_;
  std::int64_t heap_time_ns_ = 0;
  std::int64_t heap_traced_at_ns_ = 0;
  bool heap_changed_ = false;
};

}  // namespace pprofkit::record
