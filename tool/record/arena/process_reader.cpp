#include "record/arena/process_reader.hpp"

#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "base/format.hpp"
#include "record/arena/thread_reader.hpp"

namespace pprofkit::record {
namespace {

constexpr int max_numbered_threads = 64;
constexpr std::size_t max_listed_processes = 10'000;
constexpr std::size_t max_origins = 4096;
constexpr std::int64_t live_heap_period_ns = 1'000'000;
constexpr std::int64_t notable_cpu_ns = 50'000'000;

}  // namespace

ProcessReader::ProcessReader(Tally& tally, shared::ProcessSlot& slot, FindThread find_thread)
    : tally_(tally),
      slot_(slot),
      find_thread_(std::move(find_thread)),
      stream_(tally.arena, slot.stream),
      pid_(slot.pid),
      pid_text_(tally.catalog.add_text(tally.processes.size() < max_listed_processes ? std::to_string(pid_)
                                                                                     : "(other)")),
      name_(slot.name, strnlen(slot.name, sizeof slot.name)),
      latest_name_(name_),
      watch_(pid_),
      start_ns_(tally.clock.to_ns(slot.start_ticks)),
      life_(std::make_shared<Life>(Life{slot.cpu_at_start_ns})) {
  if (tally.processes.size() < max_listed_processes) {
    tally.processes.push_back(
        {pid_, slot.parent_pid, {slot.executable, strnlen(slot.executable, sizeof slot.executable)}});
  }
}

std::int64_t ProcessReader::cpu_ns() const {
  const std::int64_t at_end = slot_.cpu_at_end_ns;
  const std::int64_t counted = (at_end != 0 ? at_end : watch_.cpu_ns()) - life_->cpu_at_start_ns;
  return has_successor_ ? 0 : std::max(counted, life_->cpu_charged_ns);
}

std::optional<std::int64_t> ProcessReader::exit_time() const {
  const std::uint64_t ticks = slot_.end_ticks;
  return ticks != 0 ? std::optional(tally_.clock.to_ns(ticks)) : std::nullopt;
}

void ProcessReader::check() {
  const bool running = watch_.refresh();
  if (slot_.state.load(std::memory_order_acquire) == shared::SlotState::ended) {
    end_ns_ = tally_.clock.to_ns(slot_.end_ticks);
  } else if (!running) {
    end_ns_ = exit_time().value_or(monotonic_now());
  } else if (watch_.cpu_ns() - cpu_at_name_check_ns_ > notable_cpu_ns / 2) {
    cpu_at_name_check_ns_ = watch_.cpu_ns();
    const std::string name = read_process_file(pid_, "comm");
    latest_name_ = name.empty() ? latest_name_ : name;
  }
}

void ProcessReader::hand_over_to(ProcessReader& successor) {
  // One that left in good order and joins again has started a new life.
  if (slot_.state.load() != shared::SlotState::ended) {
    successor.life_ = life_;
    has_successor_ = true;
  }
  end_ns_ = std::min(end_ns_.value_or(INT64_MAX), successor.start_ns_);
}

void ProcessReader::drain() {
  if (!std::exchange(draining_, true)) {
    stream_.drain([&](const RecordView& record) { read(record); });
    trace_live_heap();
    draining_ = false;
  }
}

void ProcessReader::read(const RecordView& record) {
  switch (record.type()) {
    case shared::RecordType::text:
      if (record.argument() < shared::max_texts) {
        texts_.resize(std::max<std::size_t>(texts_.size(), record.argument() + 1));
        texts_[record.argument()] = tally_.catalog.add_text(record.text());
      }
      break;
    case shared::RecordType::site:
      read_site(record);
      break;
    case shared::RecordType::allocation:
      read_allocation(record);
      break;
    case shared::RecordType::release:
      read_release(record);
      break;
    case shared::RecordType::thread_end:
      if (ThreadReader* thread = find_thread_(record.argument())) {
        thread->read_end(record);
      }
      break;
    case shared::RecordType::note:
      tally_.warn(fmt::format("{}: {}", name_, record.text()));
      break;
    default:
      break;
  }
}

void ProcessReader::read_site(const RecordView& record) {
  if (record.argument() >= shared::max_sites) {
    return;
  }
  shared::Site site = record.as<shared::SiteRecord>().site;
  site = {site.kind, text(site.name), text(site.key), text(site.file), site.line};
  sites_.resize(std::max<std::size_t>(sites_.size(), record.argument() + 1));
  sites_[record.argument()] = {tally_.sites.add(site),
                               tally_.catalog.add_name(site.name, site.file, site.line)};
}

void ProcessReader::read_allocation(const RecordView& record) {
  ThreadReader* thread = find_thread_(record.argument());
  if (thread == nullptr) {
    return;
  }
  const Sample sample = read_sample(record);
  const Place place{tally_.modules.add_stack_without_profiler(sample.frames),
                    add_labels(sample.labels, thread->label())};
  const HeapTotals::Block block = tally_.heap.allocate(place, sample.record.amount, sample.record.interval);
  blocks_[sample.record.block] = block;
  heap_thread_ = heap_thread_.value_or(thread->id());
  change_live_heap(block.bytes, sample.record.ticks);
}

void ProcessReader::read_release(const RecordView& record) {
  const auto release = record.as<shared::ReleaseRecord>();
  if (const auto node = blocks_.extract(release.block)) {
    tally_.heap.release(node.mapped());
    change_live_heap(-node.mapped().bytes, release.ticks);
  }
}

void ProcessReader::change_live_heap(double bytes, std::uint64_t ticks) {
  live_bytes_ += bytes;
  heap_changed_ = true;
  heap_time_ns_ = std::max(heap_time_ns_, tally_.clock.to_ns(ticks));
  if (heap_time_ns_ - heap_traced_at_ns_ >= live_heap_period_ns) {
    trace_live_heap();
  }
}

void ProcessReader::trace_live_heap() {
  if (std::exchange(heap_changed_, false) && tally_.trace.enabled()) {
    heap_traced_at_ns_ = heap_time_ns_;
    tally_.trace.add({.kind = trace::EventKind::live_heap,
                      .thread = *heap_thread_,
                      .time = heap_time_ns_,
                      .bytes = std::max<std::int64_t>(std::llround(live_bytes_), 0)});
  }
}

StringId ProcessReader::text(shared::TextId id) {
  if (id >= texts_.size()) {
    drain();
  }
  return id < texts_.size() ? texts_[id] : profile::empty_string;
}

const ProcessReader::Site* ProcessReader::site(shared::SiteId id) {
  if (id >= sites_.size()) {
    drain();
  }
  return id < sites_.size() && sites_[id] ? &*sites_[id] : nullptr;
}

LabelSetId ProcessReader::add_labels(std::span<const shared::Label> labels, StringId thread_name) {
  // Reading on uses labels_ too, so it comes first.
  for (const shared::Label label : labels) {
    text(std::max(label.key, label.value));
  }
  labels_.clear();
  const auto add = [&](StringId key, StringId value) {
    if (key != profile::empty_string && value != profile::empty_string &&
        std::ranges::find(labels_, key, &profile::Label::key) == labels_.end()) {
      labels_.push_back({.key = key, .text = value});
    }
  };
  for (const shared::Label label : labels) {
    if (std::max(label.key, label.value) < texts_.size()) {
      add(texts_[label.key], texts_[label.value]);
    }
  }
  add(tally_.thread_key, thread_name);
  add(tally_.pid_key, pid_text_);
  return tally_.catalog.add_labels(labels_);
}

std::string ProcessReader::thread_label(const std::string& name, std::int32_t tid, int& ordinal) {
  if (tid == pid_ || (name != name_ && !name.empty())) {
    return name.empty() ? name_ : name;
  }
  ordinal = ordinal != 0 ? ordinal : ++unnamed_threads_;
  return ordinal <= max_numbered_threads ? fmt::format("{}-{}", name_, ordinal) : name_ + "-other";
}

void ProcessReader::charge_cpu(Place place, TimeSpent spent) {
  life_->cpu_charged_ns += std::max<std::int64_t>(spent.ns, 0);
  tally_.cpu.add(place, spent);
}

ProcessReader::Origin* ProcessReader::find_origin(std::uint64_t origin) {
  return origin != 0 && (origins_.size() < max_origins || origins_.contains(origin)) ? &origins_[origin]
                                                                                     : nullptr;
}

void ProcessReader::note_first_sample(std::uint64_t origin, Place place) {
  if (Origin* known = find_origin(origin)) {
    known->first_sample = place;
    for (const auto& [own, spent] : std::exchange(known->waiting, {})) {
      charge_cpu(place_like(place, own), spent);
    }
  }
}

Place ProcessReader::charge_unsampled_thread(std::uint64_t origin, Place own, std::int64_t cpu_ns) {
  Origin* known = find_origin(origin);
  if (known != nullptr && !known->first_sample) {
    known->waiting[own].ns += cpu_ns;
    return own;
  }
  const Place place = known != nullptr ? place_like(*known->first_sample, own) : own;
  charge_cpu(place, {0, cpu_ns});
  return place;
}

Place ProcessReader::place_like(Place example, Place own) {
  std::vector<profile::Label> labels = tally_.catalog.label_ids(own.labels);
  for (const profile::Label& label : tally_.catalog.label_ids(example.labels)) {
    if (std::ranges::find(labels, label.key, &profile::Label::key) == labels.end()) {
      labels.push_back(label);
    }
  }
  return {example.stack, tally_.catalog.add_labels(labels)};
}

void ProcessReader::charge_rest_of_process() {
  const std::int64_t rest = cpu_ns() - life_->cpu_charged_ns;
  if (rest > notable_cpu_ns && rest > cpu_ns() / 10) {
    tally_.warn(fmt::format("{} of the CPU of {} (pid {}) has no stacks: {}", base::format_duration(rest),
                            latest_name_, pid_,
                            latest_name_ != name_ ? "it may be a program that cannot be recorded: static, "
                                                    "run as another user, or without our variables."
                                                  : "it went on start-up, on threads not made by "
                                                    "pthread_create, or on threads that block SIGURG."));
  }
  charge_cpu({tally_.catalog.add_placeholder_stack(unsampled_frame_name),
              add_labels({}, tally_.catalog.add_text(latest_name_))},
             {0, rest});
}

void ProcessReader::add_cells(SiteTable& sites) const {
  for_each_cell(tally_.arena, slot_.states, sites_.size(),
                [&](shared::SiteId id, const shared::StateCell& cell) {
                  if (sites_[id]) {
                    sites.add_cell(sites_[id]->index, cell);
                  }
                });
}

void ProcessReader::abandon_heap() {
  for (const auto& [number, block] : std::exchange(blocks_, {})) {
    tally_.heap.abandon(block);
  }
}

void ProcessReader::finish() {
  for (const auto& [origin, known] : origins_) {
    for (const auto& [own, spent] : known.waiting) {
      charge_cpu(own, spent);
    }
  }
  tally_.process_cpu_ns += cpu_ns();
  if (!has_successor_ && !tally_.settings.during && tally_.settings.cpu_period_ns != 0) {
    charge_rest_of_process();
  }
  if (!has_successor_ && !exit_time()) {
    tally_.crashed_process = fmt::format("{} (pid {})", latest_name_, pid_);
  }
  abandon_heap();
  add_cells(tally_.sites);
  return_cells(tally_.arena, slot_.states);
  tally_.arena.open_during -= slot_.open_during;
  stream_.close();
  free_slot(slot_);
}

}  // namespace pprofkit::record
