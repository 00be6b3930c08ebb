#include "record/arena/thread_reader.hpp"

#include <utility>

namespace pprofkit::record {
namespace {

using trace::EventKind;

constexpr std::int64_t max_log_bytes = 64 << 20;
constexpr std::int64_t bytes_to_keep_a_log = 160;

}  // namespace

Sample read_sample(const RecordView& record) {
  const auto fixed = record.as<shared::SampleRecord>();
  const auto labels = record.items<shared::Label>(sizeof fixed, fixed.label_count);
  return {fixed, labels, record.items<shared::Frame>(sizeof fixed + labels.size_bytes(), fixed.frame_count)};
}

ThreadReader::ThreadReader(Tally& tally, shared::ThreadSlot& slot, ProcessReader& process)
    : tally_(tally),
      slot_(slot),
      process_(process),
      samples_(tally.arena, slot.samples),
      events_(tally.arena, slot.events),
      tid_(slot.tid),
      id_(tally.trace.enabled()
              ? tally.catalog.add_thread({process.pid(), tid_, process.name(), process.name()})
              : 0),
      last_sample_time_(tally.clock.to_ns(slot.start_ticks)),
      last_event_time_(last_sample_time_),
      wall_charged_until_(last_sample_time_) {
  ++tally.thread_count;
  trace({.kind = EventKind::thread_begin, .time = last_event_time_});
}

bool ThreadReader::has_ended() const {
  return slot_.state.load(std::memory_order_acquire) == shared::SlotState::ended || process_.has_ended();
}

StringId ThreadReader::label() {
  const std::array raw_name{slot_.name[0].load(), slot_.name[1].load()};
  if (label_ == profile::empty_string || raw_name != raw_name_) {
    raw_name_ = raw_name;
    const auto* bytes = reinterpret_cast<const char*>(raw_name_.data());
    const std::string name = process_.thread_label({bytes, strnlen(bytes, sizeof raw_name_)}, tid_, ordinal_);
    label_ = tally_.catalog.add_text(name);
    if (tally_.trace.enabled()) {
      tally_.catalog.rename_thread(id_, name);
    }
  }
  return label_;
}

void ThreadReader::drain() {
  samples_.drain([&](const RecordView& record) { read_cpu_sample(record); });
  events_.drain([&](const RecordView& record) { read_event(record); });
  check_for_stuck_task();
}

void ThreadReader::check_for_stuck_task() {
  const std::int64_t start_ns = slot_.task_start_ns.load(std::memory_order_relaxed);
  if (start_ns > last_stuck_task_start_ns_ && monotonic_now() - start_ns > tally_.stuck_task_ns) {
    last_stuck_task_start_ns_ = start_ns;
    tally_.saw_slow_task = true;
  }
}

void ThreadReader::read_cpu_sample(const RecordView& record) {
  const Sample sample = read_sample(record);
  const LabelSetId labels = process_.add_labels(sample.labels, label());
  const Place place{tally_.modules.add_stack(sample.frames), labels};
  if (sample.record.slept == 0) {
    process_.charge_cpu(place, {1, sample.record.amount});
  } else if (waking_samples_.add(place, sample.record.amount)) {
    settle();
  }
  charge_running(place);
  if (!last_sample_) {
    process_.note_first_sample(slot_.origin, place);
  }
  last_sample_ = place;
  last_sample_time_ = std::max(last_sample_time_, tally_.clock.to_ns(sample.record.ticks));
  trace_cpu(place, last_sample_time_, sample.record.amount);
}

void ThreadReader::trace_cpu(Place place, std::int64_t time, std::int64_t cpu_ns) {
  trace({.kind = EventKind::cpu_sample,
         .labels = place.labels,
         .time = time,
         .value = cpu_ns,
         .id = place.stack});
}

void ThreadReader::read_event(const RecordView& record) {
  switch (record.type()) {
    case shared::RecordType::slice_begin:
      if (const ProcessReader::Site* site = process_.site(record.argument())) {
        const std::int64_t time = event_time(record.as<shared::SliceRecord>().ticks);
        ++open_slices_;
        if (tally_.trace.add(
                {.kind = EventKind::slice_begin, .thread = id_, .name = site->name, .time = time})) {
          tally_.sites.count_slice(site->index);
        }
      }
      break;
    case shared::RecordType::slice_end:
      close_slices(record.argument(), event_time(record.as<shared::SliceRecord>().ticks));
      break;
    case shared::RecordType::task:
    case shared::RecordType::task_segment:
      read_task(record);
      break;
    case shared::RecordType::state: {
      const auto state = record.as<shared::StateRecord>();
      const NameId value =
          state.value != 0 ? name_of(static_cast<shared::TextId>(state.value)) : trace::no_name;
      trace({.kind = EventKind::state,
             .name = name_of(record.argument()),
             .time = event_time(state.ticks),
             .id = value});
      break;
    }
    case shared::RecordType::counter: {
      const auto counter = record.as<shared::CounterRecord>();
      trace({.kind = EventKind::counter,
             .name = name_of(record.argument()),
             .time = event_time(counter.ticks),
             .number = counter.value});
      break;
    }
    case shared::RecordType::log:
      read_log(record);
      break;
    default:
      break;
  }
}

void ThreadReader::read_task(const RecordView& record) {
  const auto task = record.as<shared::TaskRecord>();
  // Within the 53 bits that a JSON number holds exactly.
  const std::uint64_t id = static_cast<std::uint64_t>(process_.pid()) << 31 | (task.id & INT32_MAX);
  trace::Event event{
      .kind = EventKind::task_segment, .time = task.start_ns, .duration = task.wall_ns, .id = id};
  if (record.type() == shared::RecordType::task) {
    const auto labels = [&] {
      return process_.add_labels(record.items<shared::Label>(sizeof task, task.label_count),
                                 profile::empty_string);
    };
    tally_.tasks.add(
        process_.text(record.argument()),
        {id, task.start_ns, task.wall_ns, task.cpu_ns, task.allocated_bytes, process_.pid()}, [&] {
          trace::Labels own = tally_.catalog.labels(labels());
          std::erase_if(own, [](const auto& label) { return label.first == "pid" || label.first == "task"; });
          return own;
        });
    tally_.saw_slow_task |= task.wall_ns > tally_.slow_task_ns;
    event.kind = EventKind::task;
    event.labels = tally_.trace.enabled() ? labels() : 0;
    event.value = task.cpu_ns;
    event.bytes = task.allocated_bytes;
  }
  if (tally_.trace.enabled()) {
    event.name = name_of(record.argument());
    trace(event);
  }
}

void ThreadReader::read_log(const RecordView& record) {
  const bool has_room = tally_.log_bytes < max_log_bytes;
  const std::size_t known = tally_.catalog.text_count();
  const StringId text = tally_.catalog.add_text(has_room ? record.text() : "(other)");
  tally_.log_bytes +=
      text >= known ? static_cast<std::int64_t>(record.text().size()) + bytes_to_keep_a_log : 0;
  tally_.logs_merged += has_room ? 0 : 1;
  trace({.kind = EventKind::log,
         .name = tally_.catalog.add_name(text),
         .time = event_time(record.as<shared::TextRecord>().ticks)});
}

void ThreadReader::close_slices(std::size_t depth, std::int64_t time) {
  for (; open_slices_ > depth; --open_slices_) {
    tally_.trace.add({.kind = EventKind::slice_end, .thread = id_, .time = time});
  }
}

void ThreadReader::trace(trace::Event event) {
  if (tally_.trace.enabled()) {
    event.thread = id_;
    tally_.trace.add(event);
  }
}

NameId ThreadReader::name_of(shared::TextId text) {
  return tally_.catalog.add_name(process_.text(text));
}

std::int64_t ThreadReader::event_time(std::uint64_t ticks) {
  last_event_time_ = std::max(last_event_time_, tally_.clock.to_ns(ticks));
  return last_event_time_;
}

void ThreadReader::read_end(const RecordView& record) {
  const Sample sample = read_sample(record);
  const StackId stack = sample.frames.empty() ? tally_.catalog.add_placeholder_stack(unsampled_frame_name)
                                              : tally_.modules.add_stack(sample.frames);
  end_ = {{stack, process_.add_labels(sample.labels, label())},
          sample.record.amount,
          tally_.clock.to_ns(sample.record.ticks)};
}

void ThreadReader::add_cells(SiteTable& sites) const {
  for_each_cell(tally_.arena, slot_.sites, process_.site_limit(),
                [&](shared::SiteId id, const shared::SiteCell& cell) {
                  if (const ProcessReader::Site* site = process_.site(id)) {
                    sites.add_cell(site->index, cell);
                  }
                });
}

void ThreadReader::settle() {
  waking_samples_.settle([&](Place place, TimeSpent spent) { process_.charge_cpu(place, spent); });
}

void ThreadReader::finish() {
  settle();
  if (!end_) {
    const Place nowhere{tally_.catalog.add_placeholder_stack(unsampled_frame_name),
                        process_.add_labels({}, label())};
    end_ = {nowhere, 0, process_.has_ended() ? process_.end_ns() : monotonic_now()};
  }
  const std::int64_t time = std::max({end_->time, last_event_time_, last_sample_time_, wall_charged_until_});
  Place place = last_sample_.value_or(end_->place);
  if (tally_.settings.cpu_period_ns != 0 && end_->cpu_ns > 0) {
    if (last_sample_) {
      process_.charge_cpu(place, {0, end_->cpu_ns});
    } else {
      place = process_.charge_unsampled_thread(slot_.origin, place, end_->cpu_ns);
    }
    trace_cpu(place, time, end_->cpu_ns);
  }
  if (!tally_.arena.paused()) {
    charge_wall_until(time, 0);
  }
  charge_running(place);
  close_slices(0, time);
  trace({.kind = EventKind::thread_end, .time = time});

  add_cells(tally_.sites);
  return_cells(tally_.arena, slot_.sites);
  samples_.close();
  events_.close();
  --tally_.arena.live_threads;
  free_slot(slot_);
}

WallTarget ThreadReader::wall_target() const {
  return {.slot = static_cast<std::uint32_t>(&slot_ - tally_.arena.threads),
          .start_ticks = slot_.start_ticks,
          .pid = process_.pid(),
          .tid = tid_,
          .process_start_ns = process_.start_ns(),
          .labels_address = slot_.labels_address};
}

// The time since the last look goes to what the thread is doing now.
void ThreadReader::add_observation(const WallObservation& observation) {
  if (observation.target.start_ticks != slot_.start_ticks || end_) {
    return;
  }
  if (observation.paused) {
    wall_charged_until_ = observation.time;
    return;
  }
  blocked_.reset();
  if (!observation.reason.empty()) {
    if (!observation.name.empty()) {
      std::array<std::uint64_t, 2> words{};
      std::memcpy(words.data(), observation.name.data(), std::min(observation.name.size(), sizeof words));
      slot_.name[0] = words[0];
      slot_.name[1] = words[1];
    }
    const LabelSetId labels = process_.add_labels(observation.labels, label());
    blocked_ = {{observation.stack, with_wait_label(labels, observation.reason)},
                labels,
                tally_.catalog.add_name(tally_.catalog.add_text(observation.reason))};
  }
  charge_wall_until(observation.time, 1);
}

LabelSetId ThreadReader::with_wait_label(LabelSetId labels, std::string_view reason) {
  std::vector<profile::Label> all = tally_.catalog.label_ids(labels);
  const StringId key = tally_.catalog.add_text("wait");
  if (std::ranges::find(all, key, &profile::Label::key) == all.end()) {
    all.push_back({.key = key, .text = tally_.catalog.add_text(reason)});
  }
  return tally_.catalog.add_labels(all);
}

void ThreadReader::charge_wall_until(std::int64_t time, std::int64_t samples) {
  const std::int64_t start = std::exchange(wall_charged_until_, std::max(time, wall_charged_until_));
  const TimeSpent spent{samples, wall_charged_until_ - start};
  if (!blocked_) {
    running_.samples += spent.samples;
    running_.ns += spent.ns;
    return;
  }
  if (tally_.records_wall) {
    tally_.wall.add(blocked_->place, spent);
  }
  trace({.kind = EventKind::wait,
         .name = blocked_->reason,
         .labels = blocked_->plain_labels,
         .time = start,
         .duration = spent.ns,
         .id = blocked_->place.stack});
}

void ThreadReader::charge_running(Place place) {
  if (tally_.records_wall && running_.ns != 0) {
    tally_.wall.add({place.stack, with_wait_label(place.labels, "running")}, std::exchange(running_, {}));
  }
}

}  // namespace pprofkit::record
