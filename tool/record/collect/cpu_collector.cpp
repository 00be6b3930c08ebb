#include <utility>

#include <fmt/core.h>

#include "record/collect/collector.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

// CPU time by place. docs/architecture.md gives the three rules that keep the shares fair.
class CpuCollector : public Collector {
 public:
  using Collector::Collector;

  void cpu_sample(const Thread& thread, const Sample& sample) override {
    Life& life = lives_[thread.process.life];
    life.charged_ns += std::max<std::int64_t>(sample.record.amount, 0);
    const bool has_stack = sample.record.frame_count != 0;
    life.without_stacks_ns += has_stack ? 0 : sample.record.amount;
    if (sample.record.slept == 0) {
      totals_.add(sample.place, {1, sample.record.amount});
    } else {
      Waking& waking = waking_[&thread];
      waking.places.push_back(sample.place);
      waking.cpu_ns += sample.record.amount;
      if (waking.places.size() == waking_batch) {
        share_equally(waking);
      }
    }
    if (Origin* origin = thread.last_cpu_sample || !has_stack ? nullptr : find_origin(life, thread)) {
      origin->first_sample = sample.place;
      for (const auto& [own, spent] : std::exchange(origin->waiting, {})) {
        totals_.add(place_like(sample.place, own), spent);
      }
    }
    trace(thread, sample);
  }

  void counted_cpu(const Process& process, Place place, TimeSpent spent) override {
    lives_[process.life].charged_ns += spent.ns;
    totals_.add(place, spent);
  }

  void thread_ended(const Thread& thread, Sample& end) override {
    if (auto waking = waking_.extract(&thread)) {
      share_equally(waking.mapped());
    }
    if (end.record.amount <= 0) {
      return;
    }
    Life& life = lives_[thread.process.life];
    life.charged_ns += end.record.amount;
    Origin* origin = thread.last_cpu_sample ? nullptr : find_origin(life, thread);
    if (origin != nullptr && !origin->first_sample) {
      origin->waiting[end.place].ns += end.record.amount;
    } else {
      end.place = origin != nullptr ? place_like(*origin->first_sample, end.place) : end.place;
      totals_.add(end.place, {0, end.record.amount});
    }
    trace(thread, end);
  }

  void process_ended(const Process& process, std::int64_t cpu_ns) override {
    Life& life = lives_[process.life];
    for (const auto& [key, origin] : std::exchange(life.origins, {})) {
      for (const auto& [own, spent] : origin.waiting) {
        totals_.add(own, spent);
      }
    }
    if (!process.has_successor) {
      const std::int64_t rest_ns = std::max(cpu_ns - life.charged_ns, 0L);
      // The rest may have been used outside the DURING functions.
      const bool is_rest_known = !books_.settings.during;
      if (is_rest_known) {
        charge_rest(process, cpu_ns - life.charged_ns);
      }
      const bool is_rest_doubtful = is_rest_known || books_.options.gperftools;
      tell_if_notable(process, (is_rest_doubtful ? rest_ns : 0) + life.without_stacks_ns, cpu_ns);
      lives_.erase(process.life);
    }
  }

  void settle() override {
    for (auto& [thread, waking] : waking_) {
      share_equally(waking);
    }
  }

  void describe(run::Run& run) const override {
    const auto [samples, ns] = totals_.sum;
    run.totals.cpu_ns = ns;
    run.totals.cpu_samples = samples;
    // The kernel's count for a killed process is as last read, which may be before its last sample.
    run.totals.process_cpu_ns = std::max(run.totals.process_cpu_ns, ns);
    if (!books_.options.has(run::Mode::cpu) || explains_no_samples(run)) {
      return;
    }
    const std::int64_t due = ns / totals_.period_ns;
    if (samples == 0 || due < 3) {
      run::add_fact(run, "too_few_cpu_samples", ns, samples == 0 ? "no samples" : "almost no samples");
    }
    if (due > 250 && samples < due / 2) {
      run::add_fact(run, "cpu_samples_missed", samples, std::to_string(due));
    }
  }

  Draft draft() const override { return totals_.draft(totals_.whole); }
  TimeTotals* time_totals() override { return &totals_; }

 private:
  static constexpr std::size_t waking_batch = 16;
  static constexpr std::size_t max_origins = 4096;
  static constexpr std::int64_t notable_ns = 50'000'000;

  // Samples that came after a sleep. Such a sample's time is the tail of one burst and the start of the next,
  // so charging each its own would slight whatever a burst does first. The tick falls anywhere with equal
  // chance, so a few of them share their sum equally, which keeps the total exact.
  struct Waking {
    std::vector<Place> places;
    std::int64_t cpu_ns = 0;
  };

  // A thread that ends before its first sample has only its entry function for a stack. The first samples of
  // the threads that the same code started show what such threads do, so its time goes to one of those.
  struct Origin {
    std::optional<Place> first_sample;
    TimeByPlace waiting;
  };

  struct Life {
    std::int64_t charged_ns = 0;
    std::int64_t without_stacks_ns = 0;  // A part of that.
    std::unordered_map<std::uint64_t, Origin> origins;
  };

  void share_equally(Waking& waking) {
    for (; !waking.places.empty(); waking.places.pop_back()) {
      const std::int64_t share = waking.cpu_ns / std::ssize(waking.places);
      totals_.add(waking.places.back(), {1, share});
      waking.cpu_ns -= share;
    }
  }

  static Origin* find_origin(Life& life, const Thread& thread) {
    const bool fits = life.origins.size() < max_origins || life.origins.contains(thread.origin);
    return thread.origin != 0 && fits ? &life.origins[thread.origin] : nullptr;
  }

  Place place_like(Place example, Place own) {
    return books_.catalog.with_labels({example.stack, own.labels}, books_.catalog.label_ids(example.labels));
  }

  void tell_if_notable(const Process& process, std::int64_t unsampled_ns, std::int64_t cpu_ns) {
    if (unsampled_ns > notable_ns && unsampled_ns > cpu_ns / 10) {
      const bool was_replaced = process.latest_name != process.name;
      const run::FactKey key = books_.options.gperftools ? run::FactKey("gperftools_cpu_unseen")
                               : was_replaced            ? run::FactKey("program_not_recorded")
                                                         : run::FactKey("cpu_without_stacks");
      run::add_fact(books_.run, key, unsampled_ns,
                    fmt::format("{} (pid {})", process.latest_name, process.pid));
    }
  }

  void charge_rest(const Process& process, std::int64_t rest_ns) {
    Catalog& catalog = books_.catalog;
    totals_.add(
        catalog.add_place(std::array{catalog.placeholder(unsampled_frame_name)},
                          std::array{catalog.label("thread", process.latest_name), process.pid_label}),
        {0, rest_ns});
  }

  void trace(const Thread& thread, const Sample& sample) {
    books_.trace.add({.kind = trace::EventKind::cpu_sample,
                      .thread = thread.id,
                      .labels = sample.place.labels,
                      .time = sample.time,
                      .value = sample.record.amount,
                      .id = sample.place.stack});
  }

  TimeTotals totals_{run::Mode::cpu, books_.options.period_ns()};
  std::unordered_map<const Thread*, Waking> waking_;
  std::unordered_map<std::uint64_t, Life> lives_;
};

}  // namespace

std::unique_ptr<Collector> make_cpu_collector(Books& books) {
  return std::make_unique<CpuCollector>(books);
}

}  // namespace pprofkit::record
