#pragma once

#include "record/arena/process_reader.hpp"
#include "record/collect/waking_samples.hpp"
#include "record/outside/wall_sampler.hpp"

namespace pprofkit::record {

struct Sample {
  shared::SampleRecord record;
  std::span<const shared::Label> labels;
  std::span<const shared::Frame> frames;
};
Sample read_sample(const RecordView& record);

// Reads one thread's samples and events, and keeps the books of its wall time.
class ThreadReader {
 public:
  ThreadReader(Tally& tally, shared::ThreadSlot& slot, ProcessReader& process);

  ThreadId id() const { return id_; }
  const ProcessReader& process() const { return process_; }
  bool has_ended() const;

  // The value of its `thread` label.
  StringId label();

  void drain();
  // The thread_end record, from its process's stream.
  void read_end(const RecordView& record);
  void add_cells(SiteTable& sites) const;
  // Charges the samples that are being held back.
  void settle();
  void finish();

  WallTarget wall_target() const;
  void add_observation(const WallObservation& observation);

 private:
  struct End {
    Place place;
    std::int64_t cpu_ns;
    std::int64_t time;
  };
  struct Blocked {
    Place place;
    LabelSetId plain_labels;
    NameId reason;
  };

  void read_cpu_sample(const RecordView& record);
  void read_event(const RecordView& record);
  void read_task(const RecordView& record);
  void check_for_stuck_task();
  void read_log(const RecordView& record);
  void close_slices(std::size_t depth, std::int64_t time);
  void trace(trace::Event event);
  void trace_cpu(Place place, std::int64_t time, std::int64_t cpu_ns);
  NameId name_of(shared::TextId text);
  std::int64_t event_time(std::uint64_t ticks);

  LabelSetId with_wait_label(LabelSetId labels, std::string_view reason);
  void charge_wall_until(std::int64_t time, std::int64_t samples);
  void charge_running(Place place);

  Tally& tally_;
  shared::ThreadSlot& slot_;
  ProcessReader& process_;
  StreamReader samples_;
  StreamReader events_;
  std::int32_t tid_;
  ThreadId id_;

  std::array<std::uint64_t, 2> raw_name_{};
  StringId label_ = profile::empty_string;
  int ordinal_ = 0;

  WakingSamples waking_samples_;
  std::optional<Place> last_sample_;
  std::int64_t last_sample_time_;
  std::int64_t last_event_time_;
  std::size_t open_slices_ = 0;
  std::int64_t last_stuck_task_start_ns_ = 0;
  std::optional<End> end_;

  std::int64_t wall_charged_until_;
  std::optional<Blocked> blocked_;  // As last observed.
  TimeSpent running_;               // Waits for the next CPU sample to say where.
};

}  // namespace pprofkit::record
