#include "record/arena/thread_reader.hpp"

#include "record/outside/memory_maps.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::record {

using shared::RecordType;
using trace::EventKind;

ThreadReader::ThreadReader(Reading& reading, shared::ThreadSlot& slot, ProcessReader& process)
    : reading_(reading), slot_(slot), process_(process) {
  ++books_.run.totals.threads;
  if (books_.trace.enabled()) {
    thread_.id = books_.catalog.add_thread({process.pid, tid_, process.name, process.name});
    trace({.kind = EventKind::thread_begin, .time = thread_.start_ns});
  }
  if (books_.settings.resident) {
    const auto add = [&](shared::HeapChange change, shared::MemoryRange range) {
      process.add_heap_change(
          {.ticks = slot.start_ticks, .address = range.start, .size = range.size, .change = change});
    };
    if (const shared::MemoryRange stack = slot.memory.stack; stack.size != 0) {
      // Its descriptor and thread-local data lie in the rest of the page.
      const std::uint64_t top = (stack.start + stack.size) / page_size() * page_size() + page_size();
      add(shared::HeapChange::stack, {stack.start, top - stack.start});
    }
    for (const shared::MemoryRange own : slot.memory.own) {
      add(shared::HeapChange::own_memory, own);
    }
  }
}

bool ThreadReader::has_ended() const {
  return slot_.state.load(std::memory_order_acquire) == shared::SlotState::ended || process_.end_ns;
}

StringId ThreadReader::label() {
  const std::array raw_name{slot_.name[0].load(), slot_.name[1].load()};
  if (label_ == profile::empty_string || raw_name != raw_name_) {
    raw_name_ = raw_name;
    const auto* bytes = reinterpret_cast<const char*>(raw_name_.data());
    const std::string name = process_.thread_label({bytes, strnlen(bytes, sizeof raw_name_)}, tid_, ordinal_);
    label_ = books_.catalog.add_text(name);
    if (books_.trace.enabled()) {
      books_.catalog.rename_thread(thread_.id, name);
    }
  }
  return label_;
}

void ThreadReader::drain() {
  samples_.drain([&](const RecordView& record) { read_sample(record); });
  events_.drain([&](const RecordView& record) { read_event(record); });
  if (const std::int64_t start_ns = slot_.task_start_ns.load(std::memory_order_relaxed); start_ns != 0) {
    reading_.collectors.tell(&Collector::task_is_open, thread_, start_ns);
  }
  if (slot_.inherited_block.end_ns.load(std::memory_order_relaxed) != 0) {
    const std::int64_t now = monotonic_now();
    check_inherited_block(has_ended() || process_.exit_time() ? 0 : now);
  }
}

// A thread that finishes its request's work soon after the block is no mistake.
void ThreadReader::check_inherited_block(std::int64_t alive_at) {
  constexpr std::int64_t least_ns = 200'000'000;
  const shared::EndedBlock& block = slot_.inherited_block;
  const std::int64_t end_ns = block.end_ns;
  if (end_ns != 0 && !outlives_block_ &&
      alive_at - end_ns > std::max(least_ns, 2 * (end_ns - block.start_ns))) {
    outlives_block_ = true;
    run::add_fact(books_.run, "thread_outlives_task", 1, books_.catalog.text(process_.text(block.name)));
  }
}

Place ThreadReader::unsampled_place(Labels labels) {
  return books_.catalog.add_place(std::array{books_.catalog.placeholder(unsampled_frame_name)}, labels);
}

void ThreadReader::read_heap_change(const RecordView& record) {
  const auto change = record.as<shared::HeapRecord>();
  const bool has_origin = change.traits.has_origin && change.origin < heap_origins_.size();
  process_.add_heap_change(change, has_origin ? &heap_origins_[change.origin] : nullptr, thread_.id);
}

void ThreadReader::read_sample(const RecordView& record) {
  if (record.type() == RecordType::heap) {
    read_heap_change(record);
    return;
  }
  if (record.type() == RecordType::lock_charge) {
    const auto charge = record.as<shared::LockChargeRecord>();
    reading_.collectors.tell(&Collector::lock_charged, thread_, charge.ns, task_id(charge.task_id));
    return;
  }
  const bool is_of_lock = record.type() == RecordType::lock_release || record.type() == RecordType::lock_wait;
  const bool is_from_hook = is_of_lock || record.type() == RecordType::heap_origin;
  const auto fixed = record.as<shared::SampleRecord>();
  const auto raw_labels = record.items<shared::Label>(sizeof fixed, fixed.label_count);
  const auto raw_frames =
      record.items<shared::Frame>(sizeof fixed + raw_labels.size_bytes(), fixed.frame_count);
  const Labels labels = process_.decode_labels(raw_labels, label());
  const auto frames = reading_.hooks.remove_from(reading_.modules.decode(raw_frames, is_from_hook));
  const bool is_unsampled = frames.empty() && !is_from_hook;
  Sample sample{is_unsampled ? unsampled_place(labels) : books_.catalog.add_place(frames, labels),
                reading_.clock.to_ns(fixed.ticks), fixed};
  if (record.type() == RecordType::cpu_sample) {
    sample.time = last_sample_time_ = std::max(last_sample_time_, sample.time);
    reading_.collectors.tell(&Collector::cpu_sample, thread_, sample);
    thread_.last_cpu_sample = sample.is_leftover() ? thread_.last_cpu_sample : sample.place;
  } else if (record.type() == RecordType::heap_origin && fixed.block < shared::max_heap_origins) {
    heap_origins_.resize(std::max<std::size_t>(heap_origins_.size(), fixed.block + 1));
    heap_origins_[fixed.block] = sample.place;
  } else if (is_of_lock) {
    const shared::Frame address = reading_.modules.decode(std::array{fixed.block}, false).front();
    reading_.collectors.tell(
        record.type() == RecordType::lock_wait ? &Collector::lock_taken : &Collector::lock_released, thread_,
        sample, address);
  } else if (record.type() == RecordType::thread_end) {
    end_ = sample;
  }
}

void ThreadReader::read_event(const RecordView& record) {
  // Each of the timeline's own records starts like a slice's.
  const auto time = [&] { return event_time(record.as<shared::SliceRecord>().ticks); };
  switch (record.type()) {
    case RecordType::heap:
    case RecordType::heap_origin:
      read_sample(record);
      break;
    case RecordType::slice_begin:
      if (const ProcessReader::Site* site = process_.site(record.argument() & ~shared::resumed_slice)) {
        ++open_slices_;
        if (trace({.kind = EventKind::slice_begin, .name = site->name, .time = time()}) &&
            (record.argument() & shared::resumed_slice) == 0) {
          books_.sites.count_slice(site->index);
        }
      }
      break;
    case RecordType::slice_end:
      close_slices(record.argument(), time());
      break;
    case RecordType::task:
    case RecordType::task_segment:
      read_task(record);
      break;
    case RecordType::pause:
      read_pause(record);
      break;
    case RecordType::state: {
      const auto value = static_cast<shared::TextId>(record.as<shared::StateRecord>().value);
      trace({.kind = EventKind::state,
             .name = name_of(record.argument()),
             .time = time(),
             .id = value != 0 ? name_of(value) : trace::no_name});
      break;
    }
    case RecordType::counter:
      trace({.kind = EventKind::counter,
             .name = name_of(record.argument()),
             .time = time(),
             .number = record.as<shared::CounterRecord>().value});
      break;
    case RecordType::log:
      trace({.kind = EventKind::log, .name = books_.catalog.add_log(record.text()), .time = time()});
      break;
    default:
      break;
  }
}

// Within the 53 bits that a JSON number holds exactly.
std::uint64_t ThreadReader::task_id(std::uint32_t within_process) const {
  return within_process == 0 ? 0
                             : static_cast<std::uint64_t>(process_.pid) << 31 | (within_process & INT32_MAX);
}

void ThreadReader::read_pause(const RecordView& record) {
  constexpr std::int64_t shortest_drawn_ns = 200'000;
  const auto pause = record.as<shared::PauseRecord>();
  const std::uint64_t task = task_id(record.argument());
  reading_.collectors.tell(&Collector::task_paused, thread_, task, pause);
  ThreadReader* waker =
      books_.trace.enabled() && pause.waker != 0 && pause.woken_ns > pause.start_ns + shortest_drawn_ns
          ? reading_.find_thread(pause.waker - 1)
          : nullptr;
  // Its slot may be another thread's by now.
  if (waker != nullptr && &waker->process_ == &process_ && waker->thread_.start_ns <= pause.woken_ns) {
    const NameId name = books_.catalog.add_name(books_.catalog.add_text("signalled a condition"));
    waker->trace({.kind = EventKind::release, .name = name, .time = pause.woken_ns, .id = task});
  }
}

void ThreadReader::read_task(const RecordView& record) {
  const auto task = record.as<shared::TaskRecord>();
  const std::uint64_t id = task_id(task.id);
  const StringId name = process_.text(record.argument());
  trace::Event event{.kind = EventKind::task_segment,
                     .time = task.start_ns,
                     .duration = task.wall_ns,
                     .value = static_cast<std::int64_t>(task_id(task.parent_id)),
                     .id = id};
  // Drawing a task takes longer than counting it, and must not be why the next ones are dropped.
  const bool is_drawn =
      books_.trace.enabled() && !(books_.settings.throttle && reading_.arena.has_used(shared::state_share));
  if (record.type() == RecordType::task) {
    const Labels labels = process_.decode_labels(record.items<shared::Label>(sizeof task, task.label_count),
                                                 profile::empty_string);
    const run::TaskInstance instance{id,          task.start_ns,        task.wall_ns,
                                     task.cpu_ns, task.allocated_bytes, process_.pid};
    reading_.collectors.tell(&Collector::task, name, instance, labels, task_id(task.parent_id));
    event.kind = EventKind::task;
    event.labels = is_drawn ? books_.catalog.add_place({}, labels).labels : 0;
    event.value = task.cpu_ns;
    event.bytes = task.allocated_bytes;
  } else {
    books_.task_times.add_work(id, {task.start_ns, task.start_ns + task.wall_ns});
  }
  if (is_drawn) {
    event.name = books_.catalog.add_name(name);
    trace(event);
  } else if (books_.trace.enabled()) {
    reading_.arena.count(shared::Drop::timeline_events);
  }
}

void ThreadReader::close_slices(std::size_t depth, std::int64_t time) {
  for (; open_slices_ > depth; --open_slices_) {
    trace({.kind = EventKind::slice_end, .time = time});
  }
}

bool ThreadReader::trace(trace::Event event) {
  event.thread = thread_.id;
  return books_.trace.add(event);
}

NameId ThreadReader::name_of(shared::TextId text) {
  return books_.catalog.add_name(process_.text(text));
}

std::int64_t ThreadReader::event_time(std::uint64_t ticks) {
  last_event_time_ = std::max(last_event_time_, reading_.clock.to_ns(ticks));
  return last_event_time_;
}

void ThreadReader::add_cells(SiteTable& sites) const {
  for_each_cell(reading_.arena, slot_.sites, process_.site_limit(),
                [&](shared::SiteId id, const shared::SiteCell& cell) {
                  if (const ProcessReader::Site* site = process_.site(id)) {
                    sites.add_cell(site->index, cell);
                  }
                });
}

void ThreadReader::finish() {
  Sample end = end_ ? *end_
                    : Sample{unsampled_place(process_.decode_labels({}, label())),
                             process_.end_ns.value_or(monotonic_now())};
  end.place = thread_.last_cpu_sample.value_or(end.place);
  end.time = std::max({end.time, last_event_time_, last_sample_time_, last_seen_time_});
  check_inherited_block(end.time);
  reading_.collectors.tell(&Collector::thread_ended, thread_, end);
  close_slices(0, end.time);
  trace({.kind = EventKind::thread_end, .time = end.time});
  books_.catalog.end_thread(thread_.id);

  add_cells(books_.sites);
  return_cells(reading_.arena, slot_.sites);
  samples_.close();
  events_.close();
  --reading_.arena.live_threads;
  free_slot(slot_);
}

WallTarget ThreadReader::wall_target() const {
  return {.slot = static_cast<std::uint32_t>(&slot_ - reading_.arena.threads),
          .start_ticks = slot_.start_ticks,
          .pid = process_.pid,
          .tid = tid_,
          .process_start_ns = process_.start_ns,
          .labels_address = slot_.labels_address,
          .busy_address = slot_.busy_address,
          .predates_recording = tid_ == process_.pid};
}

void ThreadReader::add_observation(const WallObservation& seen) {
  if (seen.target.start_ticks != slot_.start_ticks || end_) {
    return;
  }
  last_seen_time_ = seen.time;
  if (seen.queued_ns > 0) {
    reading_.collectors.tell(&Collector::thread_kept_waiting, thread_, seen.queued_ns);
  }
  if (seen.paused) {
    reading_.collectors.tell(&Collector::thread_paused, thread_, seen.time);
    return;
  }
  if (!seen.name.empty()) {
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), seen.name.data(), std::min(seen.name.size(), sizeof words));
    slot_.name[0] = words[0];
    slot_.name[1] = words[1];
  }
  const Place place = seen.reason.empty()
                          ? Place{}
                          : books_.catalog.add_place(reading_.hooks.remove_from(seen.frames),
                                                     process_.decode_labels(seen.labels, label()));
  reading_.collectors.tell(&Collector::thread_seen, thread_, seen.time, seen.reason, place);
}

}  // namespace pprofkit::record
