#include "record/arena/process_reader.hpp"

#include <utility>

#include <fmt/core.h>

#include "record/arena/losses.hpp"
#include "record/arena/thread_reader.hpp"
#include "record/proc_files.hpp"

namespace pprofkit::record {
namespace {

constexpr std::size_t max_listed_processes = 10'000;
constexpr std::int64_t cpu_between_name_checks_ns = 25'000'000;

}  // namespace

ProcessReader::ProcessReader(Reading& reading, shared::ProcessSlot& slot)
    : Process{.pid = slot.pid,
              .life = ++reading.lives,
              .name = {slot.name, strnlen(slot.name, sizeof slot.name)},
              .is_whole = slot.cpu_at_start_ns == 0},
      watch(pid),
      start_ns(reading.clock.to_ns(slot.start_ticks)),
      reading_(reading),
      slot_(slot) {
  latest_name = name;
  std::vector<run::Process>& listed = reading.books.run.processes;
  pid_label = catalog_.label("pid", listed.size() < max_listed_processes ? std::to_string(pid) : "(other)");
  if (listed.size() < max_listed_processes) {
    listed.push_back(
        {pid, slot.parent_pid, {slot.executable, strnlen(slot.executable, sizeof slot.executable)}});
  }
}

std::int64_t ProcessReader::cpu_ns() const {
  const std::int64_t at_end = slot_.cpu_at_end_ns;
  return has_successor ? 0 : std::max((at_end != 0 ? at_end : watch.cpu_ns()) - cpu_at_start_ns_, 0L);
}

std::optional<std::int64_t> ProcessReader::exit_time() const {
  const std::uint64_t ticks = slot_.end_ticks;
  return ticks != 0 ? std::optional(reading_.clock.to_ns(ticks)) : std::nullopt;
}

void ProcessReader::check() {
  const bool running = watch.refresh();
  if (!running || slot_.state.load(std::memory_order_acquire) == shared::SlotState::ended) {
    end_ns = exit_time().value_or(monotonic_now());
  } else if (watch.cpu_ns() - cpu_at_name_check_ns_ > cpu_between_name_checks_ns) {
    cpu_at_name_check_ns_ = watch.cpu_ns();
    const std::string present = read_process_file(pid, "comm");
    latest_name = present.empty() ? latest_name : present;
  }
}

void ProcessReader::hand_over_to(ProcessReader& successor) {
  // One that left in good order and joins again has started a new life.
  if (slot_.state.load() != shared::SlotState::ended) {
    successor.life = life;
    successor.cpu_at_start_ns_ = cpu_at_start_ns_;
    has_successor = true;
  }
  end_ns = std::min(end_ns.value_or(INT64_MAX), successor.start_ns);
}

void ProcessReader::drain() {
  if (!std::exchange(draining_, true)) {
    stream_.drain([&](const RecordView& record) { read(record); });
    draining_ = false;
  }
}

void ProcessReader::read(const RecordView& record) {
  switch (record.type()) {
    case shared::RecordType::text:
      if (record.argument() < shared::max_texts) {
        texts_.resize(std::max<std::size_t>(texts_.size(), record.argument() + 1));
        texts_[record.argument()] = catalog_.add_text(record.text());
      }
      break;
    case shared::RecordType::site:
      read_site(record);
      break;
    case shared::RecordType::module:
      reading_.modules.hold(record.argument());
      break;
    case shared::RecordType::note:
      add_loss(reading_.books.run, record.argument(), 1, record.text().empty() ? name : record.text());
      break;
    default:
      if (ThreadReader* thread = reading_.find_thread(record.argument())) {
        thread->read_sample(record);
      } else if (record.type() == shared::RecordType::heap) {
        add_heap_change(record.as<shared::HeapRecord>());
      }
  }
}

void ProcessReader::add_heap_change(const shared::HeapRecord& change, const Place* origin, ThreadId thread) {
  HeapEvent& event = reading_.heap.add();
  event.ticks = change.ticks;
  event.time = reading_.clock.to_ns(change.ticks);
  event.process = this;
  event.address = change.address;
  event.size = change.size;
  event.place = origin != nullptr ? *origin : Place{};
  event.thread = thread;
  event.interval = change.interval;
  event.change = change.change;
  event.traits = change.traits;
  event.traits.has_origin = origin != nullptr;
}

void ProcessReader::read_site(const RecordView& record) {
  if (record.argument() >= shared::max_sites) {
    return;
  }
  shared::Site site = record.as<shared::SiteRecord>().site;
  site = {site.kind, text(site.name), text(site.key), text(site.file), site.line};
  sites_.resize(std::max<std::size_t>(sites_.size(), record.argument() + 1));
  sites_[record.argument()] = {reading_.books.sites.add(site, catalog_.add_text("(other)")),
                               catalog_.add_name(site.name, site.file, site.line)};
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

Labels ProcessReader::decode_labels(std::span<const shared::Label> labels, StringId thread_name) {
  // Reading on uses labels_ too, so it comes first.
  for (const shared::Label label : labels) {
    text(std::max(label.key, label.value));
  }
  labels_.clear();
  for (const shared::Label label : labels) {
    if (std::max(label.key, label.value) < texts_.size()) {
      add_if_absent(labels_, {.key = texts_[label.key], .text = texts_[label.value]});
    }
  }
  add_if_absent(labels_, {.key = thread_key_, .text = thread_name});
  add_if_absent(labels_, pid_label);
  return labels_;
}

void ProcessReader::add_cells(SiteTable& sites) const {
  for_each_cell(reading_.arena, slot_.states, sites_.size(),
                [&](shared::SiteId id, const shared::StateCell& cell) {
                  if (sites_[id]) {
                    sites.add_cell(sites_[id]->index, cell);
                  }
                });
}

void ProcessReader::finish() {
  reading_.heap.tell_rest_of(*this);
  reading_.collectors.tell(&Collector::memory_freed, *this);
  reading_.gperftools.read(*this, slot_);
  const std::int64_t paused_ns = slot_.gperftools_paused_periods * reading_.books.options.period_ns();
  reading_.collectors.tell(&Collector::process_ended, *this, cpu_ns() - paused_ns);
  reading_.books.run.totals.process_cpu_ns += cpu_ns();
  if (!has_successor && !exit_time()) {
    reading_.books.crashed_process = fmt::format("{} (pid {})", latest_name, pid);
  }
  add_cells(reading_.books.sites);
  return_cells(reading_.arena, slot_.states);
  reading_.arena.open_during -= slot_.open_during;
  stream_.close();
  free_slot(slot_);
}

}  // namespace pprofkit::record
