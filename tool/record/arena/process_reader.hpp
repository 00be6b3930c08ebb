#pragma once

#include <functional>

#include "record/arena/gperftools_reader.hpp"
#include "record/arena/heap_queue.hpp"
#include "record/arena/hook_frames.hpp"
#include "record/arena/module_map.hpp"
#include "record/arena/stream_reader.hpp"
#include "record/collect/collector.hpp"
#include "record/outside/process_watch.hpp"
#include "record/tick_clock.hpp"

namespace pprofkit::record {

class ThreadReader;

// What the readers of one arena share.
struct Reading {
  shared::Arena& arena;
  Books& books;
  const Collectors& collectors;
  TickClock clock;
  std::function<ThreadReader*(std::uint32_t slot)> find_thread;
  ModuleMap modules{arena, books.catalog};
  HookFrames hooks{books.catalog};
  GperftoolsReader gperftools{books, collectors};
  HeapQueue heap{collectors};
  std::uint64_t lives = 0;
};

// Decodes one process's stream: its texts and sites, its heap, and the ends of its threads.
class ProcessReader : public Process {
 public:
  struct Site {
    SiteTable::Index index;
    NameId name;
  };

  ProcessReader(Reading& reading, shared::ProcessSlot& slot);

  // Looks whether it has left the recording or ended. From then on, nothing more is written to its streams.
  void check();
  bool has_ended() const { return end_ns.has_value(); }
  // Known as soon as it calls exit or _exit.
  std::optional<std::int64_t> exit_time() const;
  // The kernel's count for its life; 0 if a successor has that.
  std::int64_t cpu_ns() const;
  // The process has run another program, which is recorded by `successor`.
  void hand_over_to(ProcessReader& successor);

  void drain();
  void add_cells(SiteTable& sites) const;
  void add_heap_change(const shared::HeapRecord& change, const Place* origin = nullptr, ThreadId thread = 0);
  shared::LookRequests& looks() { return slot_.looks; }
  // After its threads have finished.
  void finish();

  // These read on in the process's stream if they must.
  StringId text(shared::TextId id);
  const Site* site(shared::SiteId id);
  std::size_t site_limit() const { return sites_.size(); }

  // With `pid`, and `thread` unless that is empty; a label of the program's own wins. Valid until the next
  // call.
  Labels decode_labels(std::span<const shared::Label> labels, StringId thread_name);

  ProcessWatch watch;
  const std::int64_t start_ns;
  std::optional<std::int64_t> end_ns;

 private:
  void read(const RecordView& record);
  void read_site(const RecordView& record);

  Reading& reading_;
  Catalog& catalog_ = reading_.books.catalog;
  shared::ProcessSlot& slot_;
  StreamReader stream_{reading_.arena, slot_.stream};
  bool draining_ = false;

  const StringId thread_key_ = catalog_.add_text("thread");
  std::vector<StringId> texts_;
  std::vector<std::optional<Site>> sites_;
  std::vector<profile::Label> labels_;

  std::int64_t cpu_at_start_ns_ = slot_.cpu_at_start_ns;
  std::int64_t cpu_at_name_check_ns_ = 0;
};

}  // namespace pprofkit::record
