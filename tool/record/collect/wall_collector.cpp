#include <cmath>
#include <optional>
#include <utility>

#include "record/collect/collector.hpp"

namespace pprofkit::record {
namespace {

// Each thread's time by place. The time since the last look goes to what the thread is doing now.
class WallCollector : public Collector {
 public:
  using Collector::Collector;

  void cpu_sample(const Thread& thread, const Sample& sample) override {
    if (sample.is_at_tick()) {
      clock_of(thread).last_place = sample.place;
      charge_running(clock_of(thread), sample.place);
    }
  }

  void thread_kept_waiting(const Thread& thread, std::int64_t ns) override {
    clock_of(thread).runnable_ns += ns;
    clock_of(thread).untraced_runnable_ns += ns;
  }

  void thread_paused(const Thread& thread, std::int64_t time) override {
    clock_of(thread).charged_until = time;
    clock_of(thread).traced_until = time;
    clock_of(thread).runnable_ns = 0;
    clock_of(thread).untraced_runnable_ns = 0;
  }

  void thread_seen(const Thread& thread, std::int64_t time, std::string_view wait, Place place) override {
    Clock& clock = clock_of(thread);
    clock.wait = wait;
    clock.place = place;
    charge_until(thread, time, 1);
  }

  void thread_ended(const Thread& thread, Sample& end) override {
    if (!books_.arena.paused()) {
      charge_until(thread, end.time, 0);
    }
    charge_running(clock_of(thread), end.place);
    clocks_.erase(&thread);
  }

  void describe(run::Run& run) const override { run.totals.wall_ns = totals_.sum.ns; }
  Draft draft() const override { return totals_.draft(totals_.whole); }
  TimeTotals* time_totals() override { return &totals_; }

 private:
  struct Clock {
    std::int64_t charged_until = 0;
    std::string_view wait;  // This and the place are as last seen.
    Place place;
    TimeSpent running;             // Waits for the next CPU sample to say where.
    std::int64_t runnable_ns = 0;  // How much of that, and of what comes next, was spent in the run queue.
    std::int64_t traced_until = charged_until;
    std::int64_t untraced_runnable_ns = 0;
    std::optional<Place> last_place;  // Of a sample or a wait.
  };

  Clock& clock_of(const Thread& thread) {
    return clocks_.try_emplace(&thread, Clock{thread.start_ns}).first->second;
  }

  void charge_until(const Thread& thread, std::int64_t time, std::int64_t samples) {
    Clock& clock = clock_of(thread);
    const std::int64_t start = std::exchange(clock.charged_until, std::max(time, clock.charged_until));
    const TimeSpent spent{samples, clock.charged_until - start};
    if (clock.wait.empty()) {
      clock.running += spent;
      trace_runnable(thread, clock, clock.charged_until);
      return;
    }
    trace_runnable(thread, clock, start);
    charge(clock.place, clock.wait, spent);
    trace_wait(thread, clock.wait, clock.place, start, spent.ns);
    clock.traced_until = clock.charged_until;
    clock.last_place = clock.place;
  }

  // The kernel counts a stay in the run queue when it ends, so it is placed just before `end`.
  void trace_runnable(const Thread& thread, Clock& clock, std::int64_t end) {
    // Briefer stays are added up, or nearly every look would cost an event.
    constexpr std::int64_t shortest_ns = 500'000;
    constexpr std::int64_t most_carried_ns = 4'000'000;
    const std::int64_t ns = std::min(clock.untraced_runnable_ns, end - clock.traced_until);
    if (!clock.last_place) {
      return;
    }
    if (ns >= shortest_ns) {
      trace_wait(thread, "runnable", *clock.last_place, end - ns, ns);
      clock.untraced_runnable_ns -= ns;
      clock.traced_until = end;
    }
    // What does not fit lay within a wait. Carried far, it would cover time in which the thread ran.
    clock.untraced_runnable_ns = std::min(clock.untraced_runnable_ns, most_carried_ns);
  }

  void trace_wait(const Thread& thread, std::string_view wait, Place place, std::int64_t start,
                  std::int64_t ns) {
    books_.trace.add({.kind = trace::EventKind::wait,
                      .thread = thread.id,
                      .name = books_.catalog.add_name(books_.catalog.add_text(wait)),
                      .labels = place.labels,
                      .time = start,
                      .duration = ns,
                      .id = place.stack});
  }

  void charge_running(Clock& clock, Place place) {
    const TimeSpent awake = std::exchange(clock.running, {});
    if (awake.ns == 0) {
      return;
    }
    const std::int64_t ns = std::min(clock.runnable_ns, awake.ns);
    const double share = static_cast<double>(ns) / static_cast<double>(awake.ns);
    const TimeSpent runnable{std::llround(share * static_cast<double>(awake.samples)), ns};
    clock.runnable_ns -= ns;
    charge(place, "runnable", runnable);
    charge(place, "running", {awake.samples - runnable.samples, awake.ns - ns});
  }

  void charge(Place place, std::string_view wait, TimeSpent spent) {
    if (books_.options.has(run::Mode::wall) && spent.ns > 0) {
      totals_.add(books_.catalog.with_labels(place, std::array{books_.catalog.label("wait", wait)}), spent);
    }
  }

  TimeTotals totals_{run::Mode::wall, books_.settings.cpu_period_ns};
  std::unordered_map<const Thread*, Clock> clocks_;
};

}  // namespace

std::unique_ptr<Collector> make_wall_collector(Books& books) {
  return std::make_unique<WallCollector>(books);
}

}  // namespace pprofkit::record
