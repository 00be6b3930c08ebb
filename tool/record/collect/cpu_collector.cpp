#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "record/collect/collector.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

// CPU time by place. docs/architecture.md gives the rules that keep the shares fair.
class CpuCollector : public Collector {
 public:
  using Collector::Collector;

  void cpu_sample(const Thread& thread, const Sample& sample) override {
    Life& life = lives_[thread.process.life];
    life.charged_ns += std::max<std::int64_t>(sample.record.amount, 0);
    const bool has_stack = sample.record.frame_count != 0;
    life.without_stacks_ns += has_stack || sample.is_leftover() ? 0 : sample.record.amount;
    charge(threads_[&thread], sample);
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
    share_out(threads_[&thread]);
    if (end.record.amount > 0) {
      charge_end(thread, end);
      trace(thread, end);
    }
    threads_.erase(&thread);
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
    for (auto& [thread, account] : threads_) {
      share_out(account);
    }
  }

  void describe(run::Run& run) const override {
    const auto [samples, ns] = totals_.sum;
    run.totals.cpu_ns = ns;
    run.totals.cpu_samples = samples;
    run.totals.fast_samples = fast_.samples;
    describe_frequency(run);
    // The kernel's count for a killed process is as last read, which may be before its last sample.
    run.totals.process_cpu_ns = std::max(run.totals.process_cpu_ns, ns);
    if (!books_.options.has(run::Mode::cpu) || explains_no_samples(run)) {
      return;
    }
    const std::int64_t due = ns / books_.options.period_ns();
    if (samples == 0 || (due < 3 && fast_.samples < 3)) {
      run::add_fact(run, "too_few_cpu_samples", ns, samples == 0 ? "no samples" : "almost no samples");
    }
    if (due > 250 && samples < due / 2) {
      run::add_fact(run, "cpu_samples_missed", samples, std::to_string(due));
    }
  }

  Draft draft() const override { return totals_.draft(totals_.whole); }
  TimeTotals* time_totals() override { return &totals_; }

 private:
  static constexpr std::size_t pool_size = 16;
  static constexpr std::size_t max_origins = 4096;
  static constexpr std::int64_t notable_ns = 50'000'000;

  // Samples whose time may have been spent elsewhere. A tick falls anywhere with equal chance, so a few of
  // them share their sum by the ticks that each stands for, which keeps the total exact.
  struct Pool {
    std::vector<std::pair<Place, std::int64_t>> shares;
    std::int64_t cpu_ns = 0;
  };

  struct Account {
    // Such a sample's time is the tail of one burst and the start of the next, so charging each its own would
    // slight whatever a burst does first.
    Pool after_sleep;
    Pool in_kernel;  // The time that samples between ticks have not taken.
    std::int64_t untraced_ns = 0;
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

  void charge(Account& account, const Sample& sample) {
    const shared::CpuTraits traits = sample.record.traits;
    const std::int64_t ns = sample.record.amount;
    const std::int64_t interval = sample.record.interval;
    Place place = traits.between_ticks ? with_interval(sample.place, interval) : sample.place;
    if (traits.in_kernel) {
      place = books_.catalog.with_labels(place, std::array{kernel_label_});
      kernel_ns_ += ns;
    }
    if (traits.between_ticks && ns > 0) {
      fast_ += {1, ns};
    }
    if (sample.is_leftover() && !account.in_kernel.shares.empty()) {
      account.in_kernel.cpu_ns += ns;
    } else if (sample.is_leftover() || !(traits.after_sleep || traits.beside_fast)) {
      totals_.add(place, {sample.is_leftover() ? 0 : 1, ns});
    } else if (traits.after_sleep || traits.in_kernel) {
      Pool& pool = traits.after_sleep ? account.after_sleep : account.in_kernel;
      if (pool.shares.size() == pool_size) {
        share_out(pool);
      }
      pool.shares.emplace_back(place, std::max<std::int64_t>(interval, 1));
      pool.cpu_ns += ns;
    }
  }

  void charge_end(const Thread& thread, Sample& end) {
    Life& life = lives_[thread.process.life];
    life.charged_ns += end.record.amount;
    Origin* origin = thread.last_cpu_sample ? nullptr : find_origin(life, thread);
    if (origin != nullptr && !origin->first_sample) {
      origin->waiting[end.place].ns += end.record.amount;
    } else {
      end.place = origin != nullptr ? place_like(*origin->first_sample, end.place) : end.place;
      totals_.add(end.place, {0, end.record.amount});
    }
  }

  void share_out(Pool& pool) {
    std::int64_t weights = 0;
    for (const auto& [place, weight] : pool.shares) {
      weights += weight;
    }
    for (const auto& [place, weight] : std::exchange(pool.shares, {})) {
      const double part = static_cast<double>(weight) / static_cast<double>(weights);
      const std::int64_t ns = std::llround(static_cast<double>(pool.cpu_ns) * part);
      totals_.add(place, {1, ns});
      pool.cpu_ns -= ns;
      weights -= weight;
    }
  }

  void share_out(Account& account) {
    share_out(account.after_sleep);
    share_out(account.in_kernel);
  }

  // A process may have refused the rate that the machine allows.
  void describe_frequency(run::Run& run) const {
    const Options& options = books_.options;
    const std::int64_t user_ns = totals_.sum.ns - kernel_ns_;
    const bool fell_to_ticks = user_ns > notable_ns && fast_.ns < user_ns / 2;
    const int reached_hz = fell_to_ticks ? options.frequency_hz : options.highest_frequency_hz();
    if (options.asked_frequency_hz > std::max(reached_hz, usual_frequency_hz)) {
      run.frequency_hz = reached_hz;
      run::add_fact(run, "frequency_lowered", reached_hz, std::to_string(*options.asked_frequency_hz));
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

  // A trace has only the samples at ticks, each with the time since the one before.
  void trace(const Thread& thread, const Sample& sample) {
    std::int64_t& untraced_ns = threads_[&thread].untraced_ns;
    untraced_ns += sample.record.amount;
    if (!sample.is_at_tick()) {
      return;
    }
    books_.trace.add({.kind = trace::EventKind::cpu_sample,
                      .thread = thread.id,
                      .labels = sample.place.labels,
                      .time = sample.time,
                      .value = std::exchange(untraced_ns, 0),
                      .id = sample.place.stack});
  }

  TimeTotals totals_{run::Mode::cpu, 1'000'000'000 / books_.options.highest_frequency_hz()};
  TimeSpent fast_;
  std::int64_t kernel_ns_ = 0;
  const profile::Label kernel_label_ = books_.catalog.label(run::cpu_mode_label, run::kernel_cpu_mode);
  std::unordered_map<const Thread*, Account> threads_;
  std::unordered_map<std::uint64_t, Life> lives_;
};

}  // namespace

std::unique_ptr<Collector> make_cpu_collector(Books& books) {
  return std::make_unique<CpuCollector>(books);
}

}  // namespace pprofkit::record
