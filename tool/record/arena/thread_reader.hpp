#pragma once

#include "record/arena/process_reader.hpp"
#include "record/outside/wall_sampler.hpp"

namespace pprofkit::record {

// Decodes one thread's samples and events.
class ThreadReader {
 public:
  ThreadReader(Reading& reading, shared::ThreadSlot& slot, ProcessReader& process);

  bool has_ended() const;

  void drain();
  // From its own stream or its process's.
  void read_sample(const RecordView& record);
  void add_cells(SiteTable& sites) const;
  void finish();

  WallTarget wall_target() const;
  void add_observation(const WallObservation& observation);

 private:
  // The value of its `thread` label.
  StringId label();
  Place unsampled_place(Labels labels);
  void check_inherited_block(std::int64_t alive_at);
  void read_heap_change(const RecordView& record);
  void read_event(const RecordView& record);
  std::uint64_t task_id(std::uint32_t within_process) const;
  void read_pause(const RecordView& record);
  void read_task(const RecordView& record);
  void close_slices(std::size_t depth, std::int64_t time);
  bool trace(trace::Event event);
  NameId name_of(shared::TextId text);
  std::int64_t event_time(std::uint64_t ticks);

  Reading& reading_;
  Books& books_ = reading_.books;
  shared::ThreadSlot& slot_;
  ProcessReader& process_;
  StreamReader samples_{reading_.arena, slot_.samples};
  StreamReader events_{reading_.arena, slot_.events};
  const std::int32_t tid_ = slot_.tid;
  Thread thread_{process_, 0, slot_.origin, reading_.clock.to_ns(slot_.start_ticks)};

  std::array<std::uint64_t, 2> raw_name_{};
  StringId label_ = profile::empty_string;
  int ordinal_ = 0;

  std::int64_t last_sample_time_ = thread_.start_ns;
  std::int64_t last_event_time_ = thread_.start_ns;
  std::int64_t last_seen_time_ = thread_.start_ns;
  std::size_t open_slices_ = 0;
  bool outlives_block_ = false;
  std::optional<Sample> end_;
  std::vector<Place> heap_origins_;
};

}  // namespace pprofkit::record
