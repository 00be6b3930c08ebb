#include <cmath>
#include <utility>

#include <pprofkit/profile/merge.hpp>

#include "record/collect/collector.hpp"
#include "record/collect/leaf_frames.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

// Estimates of the heap, by place, from sampled allocations and their releases.
class HeapCollector : public Collector {
 public:
  using Collector::Collector;

  void allocation(const Thread& thread, const Sample& sample) override {
    const std::int64_t interval = sample.record.interval;
    longest_interval_ = std::max(longest_interval_, interval);
    const auto size = static_cast<double>(sample.record.amount);
    const double chance =
        interval == 0 ? 1 : -std::expm1(-std::max(size, 1.0) / static_cast<double>(interval));
    const Place place =
        interval == 0 ? sample.place : with_interval(sample.place, chance > certain_chance ? 1 : interval);
    const Block block{
        &counts_[place], {1 / chance, size / chance}, size * size * (1 - chance) / (chance * chance)};
    block.counts->allocated.add(block.amount, 1);
    block.counts->in_use.add(block.amount, 1);
    variance_.add({(1 - chance) / (chance * chance), block.variance}, 1);
    ++samples_;
    Heap& heap = heaps_[&thread.process];
    heap.thread = thread.id;
    heap.blocks[sample.record.block] = block;
    change_live(block, 1);
    trace_change(heap, block.amount.bytes, sample.time);
  }

  void release(const Process& process, std::uint64_t number, std::int64_t time) override {
    Heap& heap = heaps_[&process];
    if (const auto node = heap.blocks.extract(number)) {
      const Block& block = node.mapped();
      block.counts->in_use.add(block.amount, -1);
      change_live(block, -1);
      trace_change(heap, -block.amount.bytes, time);
    }
  }

  void counted_heap(Place place, const HeapTotals& totals) override {
    Counts& counts = counts_[place];
    counts.allocated.add({static_cast<double>(totals[0]), static_cast<double>(totals[1])}, 1);
    counts.in_use.add({static_cast<double>(totals[2]), static_cast<double>(totals[3])}, 1);
    samples_ += totals[0];
  }

  // Its blocks still show as in use, which is what a leak is, but add to no later peak.
  void memory_freed(const Process& process) override {
    if (auto heap = heaps_.extract(&process)) {
      trace_level(heap.mapped());
      for (const auto& [number, block] : heap.mapped().blocks) {
        change_live(block, -1);
      }
    }
  }

  void settle() override {
    for (auto& [process, heap] : heaps_) {
      trace_level(heap);
    }
  }

  void describe(run::Run& run) const override {
    for (const auto& [place, counts] : counts_) {
      run.totals.allocated_objects += whole(counts.allocated.objects);
      run.totals.allocated_bytes += whole(counts.allocated.bytes);
      run.totals.peak_bytes += whole(at_peak(counts));
    }
    run.totals.allocated_bytes_error = whole(std::sqrt(variance_.bytes));
    run.totals.allocated_objects_error = whole(std::sqrt(variance_.objects));
    run.totals.peak_bytes_error = whole(std::sqrt(std::max(peak_variance_, 0.0)));
    run.totals.heap_samples = samples_;
    if (samples_ == 0 && books_.options.has(run::Mode::mem) && !explains_no_samples(run)) {
      run::add_fact(run, "no_heap_samples");
    }
  }

  Draft draft() const override {
    Draft draft{.polish = remove_allocator_frames};
    if (books_.options.gperftools) {
      // It does not follow the peak.
      draft.polish = [](profile::Profile& profile) {
        profile::select_columns(profile, std::array<std::size_t, 4>{0, 1, 2, 3});
        remove_allocator_frames(profile);
      };
    }
    draft.profile.sample_types = run::sample_types_of(run::Mode::mem);
    draft.profile.default_sample_type = "alloc_space";
    draft.profile.period_type = {"space", "bytes"};
    draft.profile.period = longest_interval_;
    for (const auto& [place, counts] : counts_) {
      draft.add(place, {whole(counts.allocated.objects), whole(counts.allocated.bytes),
                        whole(counts.in_use.objects), whole(counts.in_use.bytes), whole(at_peak(counts))});
    }
    return draft;
  }

 private:
  static constexpr std::int64_t trace_period_ns = 1'000'000;
  static constexpr double certain_chance = 0.999;

  struct Amount {
    double objects = 0;
    double bytes = 0;

    void add(Amount more, int sign) {
      objects += sign * more.objects;
      bytes += sign * more.bytes;
    }
  };

  struct Counts {
    Amount allocated;
    Amount in_use;
    double live_bytes = 0;
    // live_bytes at the peak of that number. If there has been a later peak, it has not changed since.
    double bytes_at_peak = 0;
    std::uint64_t peak_number = 0;
  };

  // What a sampled allocation stands for.
  struct Block {
    Counts* counts = nullptr;
    Amount amount;
    double variance = 0;  // Of its bytes.
  };

  struct Heap {
    ThreadId thread = 0;
    std::unordered_map<std::uint64_t, Block> blocks;
    double live_bytes = 0;
    std::int64_t changed_at = 0;
    std::int64_t traced_at = 0;
    bool is_traced = true;
  };

  static std::int64_t whole(double value) { return std::max<std::int64_t>(std::llround(value), 0); }

  double at_peak(const Counts& counts) const {
    return counts.peak_number == peak_number_ ? counts.bytes_at_peak : counts.live_bytes;
  }

  void change_live(const Block& block, int sign) {
    Counts& counts = *block.counts;
    const double bytes = sign * block.amount.bytes;
    counts.bytes_at_peak = at_peak(counts);
    counts.peak_number = peak_number_;
    counts.live_bytes += bytes;
    live_bytes_ += bytes;
    live_variance_ += sign * block.variance;
    if (live_bytes_ > peak_bytes_) {
      peak_bytes_ = live_bytes_;
      peak_variance_ = live_variance_;
      ++peak_number_;
    }
  }

  void trace_change(Heap& heap, double bytes, std::int64_t time) {
    // The level at the end of a burst of changes stands until now.
    if (time - heap.changed_at >= trace_period_ns) {
      trace_level(heap);
    }
    heap.live_bytes += bytes;
    heap.changed_at = std::max(heap.changed_at, time);
    heap.is_traced = false;
    if (heap.changed_at - heap.traced_at >= trace_period_ns) {
      trace_level(heap);
    }
  }

  void trace_level(Heap& heap) {
    if (!std::exchange(heap.is_traced, true)) {
      heap.traced_at = heap.changed_at;
      books_.trace.add({.kind = trace::EventKind::live_heap,
                        .thread = heap.thread,
                        .time = heap.changed_at,
                        .bytes = whole(heap.live_bytes)});
    }
  }

  std::unordered_map<Place, Counts, Place::Hash> counts_;
  std::unordered_map<const Process*, Heap> heaps_;
  double live_bytes_ = 0;
  double peak_bytes_ = 0;
  std::uint64_t peak_number_ = 0;
  Amount variance_;  // Of all that was allocated.
  double live_variance_ = 0;
  double peak_variance_ = 0;
  std::int64_t samples_ = 0;
  std::int64_t longest_interval_ = 1;  // Of the mean bytes between samples; 1 if every allocation is one.
};

}  // namespace

std::unique_ptr<Collector> make_heap_collector(Books& books) {
  return std::make_unique<HeapCollector>(books);
}

}  // namespace pprofkit::record
