#include <random>
#include <utility>

#include "analysis/histogram.hpp"
#include "analysis/slow_tasks.hpp"
#include "record/collect/collector.hpp"
#include "record/collect/pause_reasons.hpp"
#include "record/tick_clock.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

// The costs of tasks by name, in every mode.
class TaskCollector : public Collector {
 public:
  using Collector::Collector;

  void task(StringId name, const run::TaskInstance& instance, Labels labels, std::uint64_t parent) override {
    books_.saw_slow_task |= instance.wall_ns > slow_ns_;
    if (!books_.settings.waits) {
      count(name, instance, labels);
      return;
    }
    latest_.tasks.push_back({name, parent, instance.id, instance.start_ns, instance.wall_ns, instance.cpu_ns,
                             instance.allocated_bytes, instance.pid, latest_.labels.size(), labels.size()});
    latest_.labels.insert(latest_.labels.end(), labels.begin(), labels.end());
  }

  void task_paused(const Thread& thread, std::uint64_t task, const shared::PauseRecord& pause) override {
    reasons_[&thread].explain(task, pause, books_.task_times);
  }

  void thread_seen(const Thread& thread, std::int64_t time, std::string_view wait, Place) override {
    reasons_[&thread].add_look(time, wait);
  }

  // A task is split a poll later, when the streams of all its threads have surely been read that far.
  void polled() override {
    // A task starts after its parent.
    std::ranges::stable_sort(earlier_.tasks, {},
                             [](const Finished& task) { return task.parent == 0 ? 0 : -task.start_ns; });
    for (const Finished& task : earlier_.tasks) {
      run::TaskInstance instance{task.id,     task.start_ns,        task.wall_ns,
                                 task.cpu_ns, task.allocated_bytes, task.pid};
      books_.task_times.finish(instance, task.parent);
      count(task.name, instance, Labels(earlier_.labels).subspan(task.first_label, task.label_count));
    }
    earlier_ = std::exchange(latest_, {});
  }

  void task_is_open(const Thread& thread, std::int64_t start_ns) override {
    if (monotonic_now() - start_ns > stuck_ns_ && start_ns > last_stuck_start_ns_[&thread]) {
      last_stuck_start_ns_[&thread] = start_ns;
      books_.saw_slow_task = true;
    }
  }

  void thread_ended(const Thread& thread, Sample&) override {
    last_stuck_start_ns_.erase(&thread);
    reasons_.erase(&thread);
  }

  void describe(run::Run& run) const override {
    for (const auto& [name, entry] : entries_) {
      run.tasks.push_back({books_.catalog.text(name), entry.count, entry.cpu_ns.distribution(),
                           entry.wall_ns.distribution(), entry.allocated_bytes.distribution(), entry.slowest,
                           entry.sampled, entry.time});
      analysis::explain_slowest(run.tasks.back());
    }
    std::ranges::sort(run.tasks, std::greater(), [](const run::Task& task) { return task.cpu_ns.total; });
    run::add_fact(run, "task_names_merged", merged_count_);
  }

 private:
  static constexpr std::size_t max_names = 1024;
  static constexpr std::size_t slowest_kept = 10;
  static constexpr std::size_t sampled_kept = 200;

  struct Entry {
    std::int64_t count = 0;
    analysis::Histogram cpu_ns;
    analysis::Histogram wall_ns;
    analysis::Histogram allocated_bytes;
    std::vector<run::TaskInstance> slowest;
    std::vector<run::TaskInstance> sampled;
    std::optional<run::TimeSplit> time;
  };

  struct Finished {
    StringId name;
    std::uint64_t parent;
    std::uint64_t id;
    std::int64_t start_ns;
    std::int64_t wall_ns;
    std::int64_t cpu_ns;
    std::int64_t allocated_bytes;
    std::int32_t pid;
    std::size_t first_label;
    std::size_t label_count;
  };

  // What one poll has read.
  struct Batch {
    std::vector<Finished> tasks;
    std::vector<profile::Label> labels;
  };

  void count(StringId name, const run::TaskInstance& instance, Labels labels) {
    if (entries_.size() >= max_names && !entries_.contains(name)) {
      name = books_.catalog.add_text("(other)");
      ++merged_count_;
    }
    Entry& entry = entries_[name];
    ++entry.count;
    if (instance.time) {
      entry.time = entry.time.value_or(run::TimeSplit()) += *instance.time;
    }
    entry.cpu_ns.add(instance.cpu_ns);
    entry.wall_ns.add(instance.wall_ns);
    entry.allocated_bytes.add(instance.allocated_bytes);
    if (entry.slowest.size() < slowest_kept || instance.wall_ns > entry.slowest.back().wall_ns) {
      const auto place = std::ranges::upper_bound(entry.slowest, instance.wall_ns, std::greater(),
                                                  &run::TaskInstance::wall_ns);
      entry.slowest.insert(place, labelled(instance, labels));
      entry.slowest.resize(std::min(entry.slowest.size(), slowest_kept));
    }
    if (entry.sampled.size() < sampled_kept) {
      entry.sampled.push_back(labelled(instance, labels));
    } else if (const std::uint64_t place = random_() % entry.count; place < sampled_kept) {
      entry.sampled[place] = labelled(instance, labels);
    }
  }

  run::TaskInstance labelled(run::TaskInstance instance, Labels labels) const {
    for (const profile::Label& label : labels) {
      if (const std::string& key = books_.catalog.text(label.key); key != "pid" && key != "task") {
        instance.labels.emplace(key, books_.catalog.text(label.text));
      }
    }
    return instance;
  }

  const std::int64_t slow_ns_ = books_.options.slow_task.value_or(std::chrono::nanoseconds::max()).count();
  // A slow task's end is waited for only while the flight recorder surely has its beginning.
  const std::int64_t stuck_ns_ =
      std::max(slow_ns_, books_.options.flight_recorder.value_or(std::chrono::nanoseconds()).count() / 2);
  std::unordered_map<StringId, Entry> entries_;
  std::unordered_map<const Thread*, std::int64_t> last_stuck_start_ns_;
  std::unordered_map<const Thread*, PauseReasons> reasons_;
  Batch earlier_;
  Batch latest_;
  std::int64_t merged_count_ = 0;
  std::mt19937_64 random_;
};

}  // namespace

std::unique_ptr<Collector> make_task_collector(Books& books) {
  return std::make_unique<TaskCollector>(books);
}

}  // namespace pprofkit::record
