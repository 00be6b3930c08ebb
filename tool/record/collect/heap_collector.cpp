#include <cmath>
#include <utility>

#include <fmt/core.h>
#include <pprofkit/profile/merge.hpp>

#include "analysis/own_code.hpp"
#include "record/collect/collector.hpp"
#include "record/collect/leaf_frames.hpp"
#include "record/memory/findings.hpp"
#include "record/memory/resident_watch.hpp"
#include "record/tick_clock.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

using shared::HeapChange;

// Follows each process's memory, and makes the heap profile of them all.
class HeapCollector : public Collector {
 public:
  using Collector::Collector;

  void heap_changed(std::span<const HeapEvent> events) override {
    Heap* heap = nullptr;
    const Process* process = nullptr;
    for (const HeapEvent& event : events) {
      if (event.process != process) {
        process = event.process;
        heap = &heap_of(*process);
      }
      if (const std::size_t ahead = &event - events.data() + prefetch_distance; ahead < events.size()) {
        heap->space.prefetch(events[ahead].address);
      }
      const double before = heap->space.live_bytes();
      apply(event, *heap);
      if (books_.settings.trace && heap->space.live_bytes() != before) {
        trace_change(*heap, before, event.time);
      }
    }
  }

  void counted_heap(Place place, const HeapTotals& totals) override {
    HeapAccount& account = accounts_.of(place);
    account.allocated.add({static_cast<double>(totals[0]), static_cast<double>(totals[1])});
    account.in_use.add({static_cast<double>(totals[2]), static_cast<double>(totals[3])});
    samples_ += totals[0];
  }

  void look_at_memory(std::span<const Process* const> processes, bool was_asked,
                      shared::LookAdvice& advice) override {
    const std::int64_t time_ns = monotonic_now() - books_.run.start_ns;
    const bool are_blocks_missing = books_.settings.during || !missing_blocks().empty();
    std::vector<WatchedProcess> watched;
    for (const Process* process : processes) {
      watched.push_back({process->pid, process->pid_label, process->name, &heap_of(*process).space,
                         process->is_whole && !are_blocks_missing});
    }
    if (!watched.empty()) {
      resident_.look(watched, time_ns, accounts_.live_bytes(), was_asked);
      resident_.advise(advice);
      growth_.look(accounts_, time_ns);
    }
    std::erase_if(forks_, [&](const auto& fork) {
      return !books_.arena.is_fork_pending(monotonic_now()) &&
             monotonic_now() - fork.second.first > fork_patience_ns;
    });
  }

  void counted_peak_resident_size(std::uint64_t bytes) override { resident_.note_kernels_peak(bytes); }

  void check_leaks(const Process& process, std::span<const ThreadRegisters> threads,
                   const std::string& failure) override {
    leak_checked_.insert(&process);
    std::string cause = missing_blocks();
    if (!process.is_whole) {
      cause = "its recording began after its start. Run it with pprofkit record --leaks";
    } else if (!failure.empty()) {
      cause = fmt::format("its threads could not be stopped ({}). {}", failure, tracing_remedy);
    }
    AddressSpace& space = heap_of(process).space;
    if (cause.empty() && !leaks_.check(process.pid, process.pid_label,
                                       resident_.layouts().read(process.pid, space), space, threads)) {
      cause = fmt::format("its memory could not be read. {}", tracing_remedy);
    }
    if (!cause.empty()) {
      run::add_fact(books_.run, "leaks_not_checked", 1, process.name + ": " + cause);
    }
  }

  void memory_freed(const Process& process) override {
    if (auto heap = heaps_.extract(&process)) {
      trace_level(heap.mapped(), heap.mapped().space.live_bytes());
      heap.mapped().space.abandon();
    }
  }

  void process_ended(const Process& process, std::int64_t) override {
    if (books_.settings.leaks && leak_checked_.erase(&process) == 0 && !process.has_successor) {
      run::add_fact(
          books_.run, "leaks_not_checked", 1,
          process.name +
              ": it was killed, exited from inside a signal handler, or ran a program that is not recorded. "
              "The check needs a normal exit, so have a server leave its main loop on SIGTERM");
    }
  }

  void settle() override {
    for (auto& [process, heap] : heaps_) {
      trace_level(heap, heap.space.live_bytes());
    }
  }

  void describe(run::Run& run) const override {
    accounts_.add_totals(run.totals);
    run.totals.heap_samples = samples_;
    if (samples_ == 0 && books_.options.has(run::Mode::mem) && !explains_no_samples(run) && !has_mappings_) {
      run::add_fact(run, "no_heap_samples");
    }
    if (!books_.settings.resident) {
      return;
    }
    resident_.add_facts(run);
    leaks_.add_facts(run);
    run::Memory& memory = run.memory.emplace(run::Memory{.leaks = leaks_.totals()});
    if (resident_.peak()) {
      memory.resident = resident_.peak()->moment();
    }
    for (const Census& census : resident_.moments()) {
      memory.moments.push_back(census.moment());
    }
    for (const auto& [place, account] : accounts_.places()) {
      memory.temporary_objects += whole(account.temporary_objects);
    }
  }

  Naming describe_with_names() const override {
    if (!books_.settings.resident) {
      return {};
    }
    return [memory = UnnamedMemory{busiest_stacks(accounts_), growth_.growing(resident_.moments()),
                                   leaks_.places()},
            &catalog = books_.catalog](run::Run& run) { add_named_memory(run, memory, catalog); };
  }

  Draft draft() const override {
    enum Column : std::uint8_t { peak = 4, resident, temporary, leaked_bytes, leaked_objects, column_count };
    std::unordered_map<Place, std::array<std::int64_t, column_count>, Place::Hash> rows;
    for (const auto& [place, account] : accounts_.places()) {
      rows[place] = {whole(account.allocated.objects),  whole(account.allocated.bytes),
                     whole(account.in_use.objects),     whole(account.in_use.bytes),
                     whole(accounts_.at_peak(account)), 0,
                     whole(account.temporary_objects)};
    }
    for (const ResidentRow& row : resident_.peak() ? resident_.peak()->rows : std::vector<ResidentRow>()) {
      rows[place_of(row)][resident] += whole(row.bytes);
    }
    for (const auto& [place, leaked] : leaks_.places()) {
      rows[place][leaked_bytes] = leaked.bytes;
      rows[place][leaked_objects] = leaked.objects;
    }
    // gperftools does not follow the peak, and a column of zeros would say that nothing has leaked.
    const std::size_t width = books_.options.gperftools ? peak
                              : leaks_.totals()         ? column_count
                                                        : leaked_bytes;
    Draft draft = empty_draft();
    draft.profile.sample_types = run::sample_types_of(run::Mode::mem);
    draft.profile.sample_types.resize(width);
    draft.profile.default_sample_type = leaks_.totals() ? "leaked_space" : "alloc_space";
    for (const auto& [place, row] : rows) {
      draft.add(place, std::span(row).first(width));
    }
    return draft;
  }

  std::optional<Draft> moments_draft() const override {
    if (!resident_.peak()) {
      return std::nullopt;
    }
    Draft draft = empty_draft();
    draft.profile.sample_types = {{"resident_space", "bytes"}};
    draft.profile.comments = {"Each moment is a whole breakdown, so choose one with --tagfocus moment=TIME."};
    for (const Census& census : resident_.moments()) {
      const profile::Label label =
          books_.catalog.label(run::moment_label, std::to_string(census.moment().time_ms));
      for (const ResidentRow& row : census.rows) {
        draft.add(place_of(row), {whole(row.bytes)});
        draft.added_labels.push_back(label);
      }
    }
    return draft;
  }

 private:
  static constexpr std::size_t prefetch_distance = 12;
  static constexpr std::int64_t trace_period_ns = 1'000'000;
  static constexpr std::int64_t fork_patience_ns = 1'000'000'000;
  static constexpr double certain_chance = 0.999;
  static constexpr std::string_view tracing_remedy =
      "The recorder needs the right to trace it: see pprofkit doctor, and do not run it under a debugger";

  struct Heap {
    AddressSpace space;
    ThreadId thread = 0;
    std::int64_t changed_at = 0;
    std::int64_t traced_at = 0;
    bool is_traced = true;
  };

  Heap& heap_of(const Process& process) {
    return heaps_.try_emplace(&process, Heap{AddressSpace(accounts_)}).first->second;
  }

  // Why the recorder does not know every block that it should, or "".
  std::string missing_blocks() const {
    for (const run::Fact& fact : books_.run.facts) {
      if (fact.harm == "total" &&
          std::ranges::count(fact.affects, "mem") + std::ranges::count(fact.affects, "leaks") > 0 &&
          fact.key != "leaks_not_checked") {
        return "not all of its heap could be followed (" + fact.key + ")";
      }
    }
    const auto dropped = [&](shared::Drop drop) {
      return books_.arena.drops[static_cast<std::size_t>(drop)] != 0;
    };
    return dropped(shared::Drop::heap_samples) ? "some of its allocations were dropped" : "";
  }

  Block block_of(const HeapEvent& event, Heap& heap) {
    if (!event.traits.has_origin) {
      return {.size = event.size,
              .born_ticks = event.ticks,
              .standing = event.traits.is_early ? Block::Standing::early : Block::Standing::unrecorded};
    }
    ++samples_;
    heap.thread = event.thread;
    if (event.interval == 0) {
      return {event.size, event.ticks, event.time, &accounts_.of(event.place)};
    }
    const std::int64_t interval = event.interval;
    longest_interval_ = std::max(longest_interval_, interval);
    const double chance =
        -std::expm1(-std::max(static_cast<double>(event.size), 1.0) / static_cast<double>(interval));
    const Place place = with_interval(event.place, chance > certain_chance ? 1 : interval);
    return {event.size, event.ticks, event.time, &accounts_.of(place), 1 / chance};
  }

  MemoryOwner owner_of_mapping(const HeapEvent& event) {
    if (!event.traits.has_origin) {
      return {run::MemoryPart::mapped};
    }
    const Frames frames = books_.catalog.frames(event.place.stack);
    if (!frames.empty() &&
        analysis::is_allocator_module(books_.catalog.module(module_number_of(frames[0])).path)) {
      return {run::MemoryPart::allocator};
    }
    has_mappings_ = true;
    return {run::MemoryPart::mapped, event.place};
  }

  void apply(const HeapEvent& event, Heap& heap) {
    AddressSpace& space = heap.space;
    const AddressRange range(event.address, event.address + event.size);
    switch (event.change) {
      case HeapChange::allocate:
        return space.allocate(event.address, block_of(event, heap), event.traits.is_resize);
      case HeapChange::release:
        return space.release(event.address, event.ticks, event.time, event.traits.is_temporary);
      case HeapChange::pool_allocate:
        space.allocate_in_pool(event.address, block_of(event, heap));
        if (event.interval != 0 && !is_pool_overfull_ && space.is_pool_overfull_at(event.address)) {
          is_pool_overfull_ = true;
          run::add_fact(books_.run, "pool_blocks_not_freed");
        }
        return;
      case HeapChange::pool_release:
        return space.release_in_pool(event.address, event.time);
      case HeapChange::absorb:
        return space.absorb(event.address);
      case HeapChange::widen:
        return space.widen(event.address, event.size);
      case HeapChange::map:
        return space.map(range, owner_of_mapping(event));
      case HeapChange::unmap:
        return space.unmap(range, event.time);
      case HeapChange::stack:
        return space.add_thread_memory(range, run::MemoryPart::stacks);
      case HeapChange::own_memory:
        return space.add_thread_memory(range, run::MemoryPart::profiler);
      case HeapChange::fork:
        forks_.insert({event.address, {monotonic_now(), space.inherited()}});
        return;
      case HeapChange::inherit:
        if (auto fork = forks_.extract(event.address)) {
          space = std::move(fork.mapped().second);
        }
        return;
    }
  }

  Draft empty_draft() const {
    return {.profile = {.period_type = {"space", "bytes"}, .period = longest_interval_},
            .polish = remove_allocator_frames};
  }

  // A part's own frame is the leaf, unless the stack says it all.
  Place place_of(const ResidentRow& row) const {
    if (row.place && row.part == run::MemoryPart::heap) {
      return *row.place;
    }
    Catalog& catalog = books_.catalog;
    std::vector<shared::Frame> frames;
    if (!row.place || row.part != run::MemoryPart::mapped) {
      frames.push_back(catalog.placeholder(run::info(row.part).frame));
    }
    std::vector<profile::Label> labels;
    if (row.place) {
      std::ranges::copy(catalog.frames(row.place->stack), std::back_inserter(frames));
      labels = catalog.label_ids(row.place->labels);
    }
    add_if_absent(labels, row.pid_label);
    const Place place = catalog.add_place(frames, labels);
    return longest_interval_ > 1 ? with_interval(place, 1) : place;
  }

  void trace_change(Heap& heap, double bytes_before, std::int64_t time) {
    // The level at the end of a burst of changes stands until now.
    if (time - heap.changed_at >= trace_period_ns) {
      trace_level(heap, bytes_before);
    }
    heap.changed_at = std::max(heap.changed_at, time);
    heap.is_traced = false;
    if (heap.changed_at - heap.traced_at >= trace_period_ns) {
      trace_level(heap, heap.space.live_bytes());
    }
  }

  void trace_level(Heap& heap, double bytes) {
    if (!std::exchange(heap.is_traced, true)) {
      heap.traced_at = heap.changed_at;
      books_.trace.add({.kind = trace::EventKind::live_heap,
                        .thread = heap.thread,
                        .time = heap.changed_at,
                        .bytes = whole(bytes)});
    }
  }

  HeapAccounts accounts_;
  std::unordered_map<const Process*, Heap> heaps_;
  // What the child of each fork is to inherit, and since when it has been waiting.
  std::unordered_map<std::uint64_t, std::pair<std::int64_t, AddressSpace>> forks_;
  ResidentWatch resident_;
  GrowthWatch growth_;
  LeakCheck leaks_{books_.catalog, books_.options.suppressions};
  std::set<const Process*> leak_checked_;
  std::int64_t samples_ = 0;
  std::int64_t longest_interval_ = 1;  // Of the mean bytes between samples; 1 if every allocation is one.
  bool has_mappings_ = false;
  bool is_pool_overfull_ = false;
};

}  // namespace

std::unique_ptr<Collector> make_heap_collector(Books& books) {
  return std::make_unique<HeapCollector>(books);
}

}  // namespace pprofkit::record
