#include <map>
#include <utility>

#include "analysis/own_code.hpp"
#include "record/collect/collector.hpp"
#include "record/collect/leaf_frames.hpp"

namespace pprofkit::record {
namespace {

// The time that threads waited for locks, by the place of the holder.
class LockCollector : public Collector {
 public:
  using Collector::Collector;

  void lock_released(const Thread& thread, const Sample& release, shared::Frame taken_at) override {
    holders_[&thread.process] = {with_taker(release.place, taken_at), thread.id, release.time};
  }

  void lock_charged(const Thread& waiter, std::int64_t ns, std::uint64_t task) override {
    const Holder& holder = holders_[&waiter.process];
    Wait& wait = waits_[&waiter];
    wait.task = task;
    if (ns == 0) {
      wait.brief_holder = holder.place;
      return;
    }
    wait.last_holder = holder.place;
    wait.long_holds[holder.place] += {1, ns};
    if (task != 0 && books_.trace.enabled()) {
      const std::string text = "released by " + function_of(holder.place.stack);
      books_.trace.add({.kind = trace::EventKind::release,
                        .thread = holder.thread,
                        .name = catalog_.add_name(catalog_.add_text(text)),
                        .time = holder.time,
                        .id = task});
    }
  }

  void lock_taken(const Thread& thread, const Sample& taken, shared::Frame lock) override {
    auto node = waits_.extract(&thread);
    const Wait wait = node ? std::move(node.mapped()) : Wait{};
    const std::vector<profile::Label> labels = labels_of_wait(taken.place, lock);
    const auto charge = [&](Place holder, TimeSpent spent, std::int64_t weight) {
      const Place place = catalog_.with_labels(holder, labels);
      totals_.add(weight > 1 ? with_interval(place, weight) : place,
                  {spent.samples * weight, spent.ns * weight});
      if (wait.task != 0) {
        books_.task_times.add_lock_wait(wait.task, {spent.ns, name_of(lock), function_of(taken.place.stack),
                                                    function_of(holder.stack), task_of(holder)});
      }
    };
    std::int64_t rest_ns = taken.record.amount;
    for (const auto& [holder, spent] : wait.long_holds) {
      charge(holder, spent, 1);
      rest_ns -= spent.ns;
    }
    const std::optional<Place> holder = wait.brief_holder ? wait.brief_holder : wait.last_holder;
    charge(holder ? *holder : catalog_.add_place(std::array{catalog_.placeholder("[holder not seen]")}, {}),
           {wait.long_holds.empty() ? 1 : 0, std::max<std::int64_t>(rest_ns, 0)}, taken.record.interval);
  }

  void thread_ended(const Thread& thread, Sample&) override {
    if (const auto unfinished = waits_.extract(&thread)) {
      for (const auto& [holder, spent] : unfinished.mapped().long_holds) {
        totals_.add(holder, spent);
      }
    }
  }

  void process_ended(const Process& process, std::int64_t) override { holders_.erase(&process); }

  void describe(run::Run& run) const override {
    run.totals.lock_contentions = totals_.sum.samples;
    run.totals.lock_delay_ns = totals_.sum.ns;
  }

  Draft draft() const override { return totals_.draft(totals_.whole); }
  TimeTotals* time_totals() override { return &totals_; }

 private:
  struct Holder {
    Place place;
    ThreadId thread = 0;
    std::int64_t time = 0;
  };

  // What is known of a wait that has not ended.
  struct Wait {
    TimeByPlace long_holds;
    std::optional<Place> last_holder;
    std::optional<Place> brief_holder;
    std::uint64_t task = 0;
  };

  // A function that ends by releasing its lock may have jumped there, and left no frame.
  Place with_taker(Place place, shared::Frame taken_at) {
    const auto outermost = [&](shared::Frame frame) {
      const auto functions = catalog_.functions_at(frame);
      return functions.empty() ? std::string_view() : functions.back().name;
    };
    const auto [entry, is_new] = takers_.try_emplace({place.stack, taken_at});
    const Frames frames = catalog_.frames(place.stack);
    if (is_new) {
      const std::string_view taker = outermost(taken_at);
      entry->second = !taker.empty() && !is_locking_function(taker) &&
                      std::ranges::find(frames, taker, outermost) == frames.end();
    }
    if (!entry->second) {
      return place;
    }
    std::vector stack{taken_at};
    stack.insert(stack.end(), frames.begin(), frames.end());
    return catalog_.add_place(stack, catalog_.label_ids(place.labels));
  }

  // The innermost one that is about more than the lock.
  const std::string& function_of(StackId stack) {
    const auto [entry, is_new] = functions_.try_emplace(stack);
    for (const shared::Frame frame : is_new ? catalog_.frames(stack) : Frames()) {
      for (const symbolize::Frame& function : catalog_.functions_at(frame)) {
        if (!is_locking_function(function.name) &&
            !analysis::is_standard(
                {function.name, function.file, catalog_.module(module_number_of(frame)).path})) {
          return entry->second = function.name;
        }
      }
    }
    return entry->second;
  }

  // Empty unless it is in a variable.
  std::string name_of(shared::Frame lock) {
    if (module_number_of(lock) == 0) {
      return {};
    }
    const auto [entry, is_new] = lock_names_.try_emplace(lock);
    return is_new ? entry->second = catalog_.variable_at(lock) : entry->second;
  }

  std::string task_of(Place place) const {
    const std::vector<profile::Label> labels = catalog_.label_ids(place.labels);
    const auto task = std::ranges::find(labels, task_key_, &profile::Label::key);
    return task != labels.end() ? catalog_.text(task->text) : "";
  }

  std::vector<profile::Label> labels_of_wait(Place waiter, shared::Frame lock) {
    std::vector labels{catalog_.label("lock", name_of(lock)),
                       catalog_.label("waiter", function_of(waiter.stack))};
    for (const profile::Label& label : catalog_.label_ids(waiter.labels)) {
      if (const std::string& key = catalog_.text(label.key); key != "pid" && key != "thread") {
        labels.push_back({.key = catalog_.add_text("waiter_" + key), .text = label.text});
      }
    }
    return labels;
  }

  Catalog& catalog_ = books_.catalog;
  const StringId task_key_ = catalog_.add_text("task");
  TimeTotals totals_{run::Mode::lock};
  std::unordered_map<const Process*, Holder> holders_;  // The one that released a lock last.
  std::unordered_map<const Thread*, Wait> waits_;
  std::map<std::pair<StackId, shared::Frame>, bool>
      takers_;  // Whether the stack lacks that frame's function.
  std::unordered_map<StackId, std::string> functions_;
  std::unordered_map<shared::Frame, std::string> lock_names_;
};

}  // namespace

std::unique_ptr<Collector> make_lock_collector(Books& books) {
  return std::make_unique<LockCollector>(books);
}

}  // namespace pprofkit::record
