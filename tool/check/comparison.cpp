#include "check/comparison.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>
#include <pprofkit/profile/units.hpp>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

namespace pprofkit::check {
namespace {

// With the chances in statistics.cpp, these keep false alarms under 1 in 20.
constexpr double false_alarms_by_total = 0.01;
constexpr double false_alarms_by_rows = 0.02;
constexpr double default_time_noise = 0.01;
// A pass says little when noise could hide this many times the limit.
constexpr double most_limits_of_noise = 4;

using Runs = std::vector<Measurement>;

void convert_to(const profile::ValueType& type, Measurement& run) {
  const auto factor = profile::conversion_factor(run.type.unit, type.unit);
  if (!factor || run.type.type != type.type) {
    throw Error(printable("the runs measure different things, " + type.type + "/" + type.unit + " and " +
                          run.type.type + "/" + run.type.unit +
                          "; choose one with --mode or --sample_index"));
  }
  run.scale(*factor);
}

template <typename Pick>
Series series_of(const Runs& before, const Runs& after, Pick pick) {
  Series series;
  std::ranges::transform(before, std::back_inserter(series.before), pick);
  std::ranges::transform(after, std::back_inserter(series.after), pick);
  return series;
}

const Estimate* find_row(const Measurement& run, const std::string& group, const std::string& name) {
  const auto rows = run.groups.find(group);
  if (rows == run.groups.end()) {
    return nullptr;
  }
  const auto row = rows->second.find(name);
  return row == rows->second.end() ? nullptr : &row->second;
}

// Rows whose noise is estimated together.
struct Family {
  std::vector<Change> changes;
  std::vector<Series> rows;

  void add(const std::string& group, const std::string& name, Series row) {
    changes.push_back({group, name, mean_of(row.before), mean_of(row.after)});
    rows.push_back(std::move(row));
  }
};

Series sum_of(const std::vector<Series>& rows) {
  Series sum = rows[0];
  for (const Series& row : std::span(rows).subspan(1)) {
    for (const auto side : {&Series::before, &Series::after}) {
      for (std::size_t run = 0; run < (row.*side).size(); ++run) {
        (sum.*side)[run].value += (row.*side)[run].value;
        (sum.*side)[run].variance += (row.*side)[run].variance;
      }
    }
  }
  return sum;
}

class Comparer {
 public:
  Comparer(Runs before, Runs after, const Limits& limits)
      : before_(std::move(before)), after_(std::move(after)), limits_(limits) {
    result_ = {before_[0].type, limits, before_.size(), after_.size()};
    for_each_run([&](Measurement& run) { convert_to(result_.type, run); });
    totals_ = series_of(before_, after_, [](const Measurement& run) { return run.total; });
    if (limits.normalize) {
      const double total = mean_of(totals_.before);
      for_each_run([&](Measurement& run) { run.scale(run.total.value > 0 ? total / run.total.value : 1); });
      totals_ = series_of(before_, after_, [](const Measurement& run) { return run.total; });
    }
  }

  Comparison compare() && {
    Family total;
    total.add(total_group, "", totals_);
    judge(total, totals_, false_alarms_by_total);

    Family sampled;
    Family tasks;
    collect(sampled, tasks);
    const double false_alarms = false_alarms_by_rows / static_cast<double>(std::max<std::size_t>(
                                                           1, sampled.rows.size() + tasks.rows.size()));
    judge(sampled, totals_, false_alarms, least_margin(totals_, least_noise()));
    if (!tasks.rows.empty()) {
      judge(tasks, sum_of(tasks.rows), false_alarms);
    }
    if (limits_.misses) {
      judge_pairs(total, tasks);
    }
    result_.total = total.changes[0];
    if (!limits_.judge_total) {
      result_.total.verdict = Verdict::not_judged;
    }
    result_.changes = std::move(sampled.changes);
    find_explanation();
    set_callers_aside();
    find_libraries();
    result_.changes.insert(result_.changes.end(), tasks.changes.begin(), tasks.changes.end());
    std::ranges::sort(result_.changes, {}, [](const Change& change) {
      return std::tuple(change.verdict != Verdict::regression, change.verdict == Verdict::within_noise,
                        change.group == with_callees_group, -std::abs(change.after - change.before),
                        std::string_view(change.name), std::string_view(change.group));
    });
    if (limits_.misses) {
      find_open_question();
    } else if (limits_.judge_total || tasks.rows.empty() || !sampled.rows.empty()) {
      find_shortage();
    }
    return std::move(result_);
  }

 private:
  template <typename Action>
  void for_each_run(Action action) {
    std::ranges::for_each(before_, action);
    std::ranges::for_each(after_, action);
  }

  Series row_of(const std::string& group, const std::string& name) const {
    return series_of(before_, after_, [&](const Measurement& run) {
      const Estimate* row = find_row(run, group, name);
      return row == nullptr ? Estimate{} : *row;
    });
  }

  bool is_worth_judging(const Series& row) const {
    const auto is_large = [&](const auto side) {
      return mean_of(row.*side) > 0 && mean_of(row.*side) >= limits_.min_share * mean_of(totals_.*side);
    };
    return is_large(&Series::before) || is_large(&Series::after);
  }

  bool repeats_own_cost(const std::string& name, const Series& row) const {
    const Series own = row_of(own_group, name);
    return mean_of(own.before) == mean_of(row.before) && mean_of(own.after) == mean_of(row.after);
  }

  void collect(Family& sampled, Family& tasks) {
    std::map<std::pair<std::string, std::string>, std::size_t> appearances;
    for_each_run([&](const Measurement& run) {
      for (const auto& [group, rows] : run.groups) {
        for (const auto& row : rows) {
          ++appearances[{group, row.first}];
        }
      }
    });
    for (const auto& [key, count] : appearances) {
      const auto& [group, name] = key;
      Series row = row_of(group, name);
      if (!is_metered(group)) {
        if (is_worth_judging(row) && !(group == with_callees_group && repeats_own_cost(name, row))) {
          sampled.add(group, name, std::move(row));
        }
      } else if (count == before_.size() + after_.size()) {
        tasks.add(group, name, std::move(row));
      } else {
        result_.notes.push_back((group == iteration_group ? "The benchmark " : "The task ") + name +
                                " is not in every run, so it is not compared.");
      }
    }
  }

  double least_noise() const {
    return limits_.noise.value_or(analysis::is_heap_type(result_.type) ? 0 : default_time_noise);
  }

  void judge(Family& family, const Series& totals, double false_alarms, double least = 0) const {
    const std::vector<double> margins = noise_margins(family.rows, totals, false_alarms, least_noise());
    for (std::size_t row = 0; row < margins.size(); ++row) {
      Change& change = family.changes[row];
      change.margin = std::max(margins[row], least) + sampler_bias(change);
      give_verdict(change);
    }
  }

  // If only one side was sampled between ticks, it has paid for that.
  double sampler_bias(const Change& change) const {
    const double before = before_[0].fast_overhead;
    const double after = after_[0].fast_overhead;
    if (before > 0 && after > 0) {
      return 0;
    }
    // A part of the total may lie wholly in the fast start.
    constexpr double most_overhead = 0.2;
    const double level = std::max(change.before, change.after);
    const double whole =
        is_metered(change.group) ? level : std::max(mean_of(totals_.before), mean_of(totals_.after));
    return std::min((before + after) * whole, std::max(before + after, most_overhead) * level);
  }

  void give_verdict(Change& change) const {
    if (!change.is_past_noise()) {
      change.verdict = Verdict::within_noise;
    } else if (change.increase() < 0) {
      change.verdict = Verdict::improvement;
    } else {
      const bool is_past_limit =
          change.increase() > limits_.max_increase * std::abs(change.before) + change.slack();
      change.verdict = is_past_limit ? Verdict::regression : Verdict::within_limit;
    }
  }

  void judge_pairs(Family& total, Family& tasks) const {
    const std::size_t judged = std::max<std::size_t>(tasks.rows.size() + (limits_.judge_total ? 1 : 0), 1);
    for (Family* family : {&total, &tasks}) {
      for (std::size_t row = 0; row < family->rows.size(); ++row) {
        Change& change = family->changes[row];
        change.paired = paired_change(family->rows[row], *limits_.misses / static_cast<double>(judged));
        change.margin = change.before * (change.paired->high - change.paired->low) / 2;
        give_verdict(change);
      }
    }
  }

  static bool is_function(const Change& change) {
    return change.group == own_group || change.group == with_callees_group;
  }

  // How much of the change each of these functions has, apart from the others among them that it calls.
  template <typename Test>
  std::map<std::string, double> blame(Test is_suspect) const {
    std::set<std::string> suspects;
    for (const Change& change : result_.changes) {
      if (is_function(change) && is_suspect(change)) {
        suspects.insert(change.name);
      }
    }
    std::map<std::string, double> changes;
    for (const auto& [runs, sign] : {std::pair(&before_, -1.0), std::pair(&after_, 1.0)}) {
      for (const Measurement& run : *runs) {
        run.stacks.blame(suspects, sign / static_cast<double>(runs->size()), changes);
      }
    }
    return changes;
  }

  void find_explanation() {
    const double increase = result_.total.increase();
    if (!result_.total.is_past_noise() || increase == 0) {
      return;
    }
    // A caller that has only kept its share of the total, as main does, explains nothing.
    const auto moves_more_than_its_share = [&](const Change& change) {
      return change.increase() / increase > 0.1 + change.before / std::max(result_.total.before, 1.0);
    };
    const auto changes = blame([&](const Change& change) {
      return change.increase() / increase >= 0.5 && std::abs(change.increase()) > change.margin / 2 &&
             (change.group == own_group ||
              (change.after < 0.9 * result_.total.after && moves_more_than_its_share(change)));
    });
    double largest_part = 0.5;
    for (const auto& [name, change] : changes) {
      if (change / increase >= largest_part) {
        largest_part = change / increase;
        result_.explanation = name;
      }
    }
  }

  // When a function changes, so does each of its callers.
  void set_callers_aside() {
    const auto is_regression = [](const Change& change) { return change.verdict == Verdict::regression; };
    auto regressions = blame(is_regression);
    auto movements = blame([](const Change& change) { return change.is_past_noise(); });
    const auto worst =
        std::ranges::max_element(regressions, {}, [](const auto& entry) { return entry.second; });
    std::set<std::pair<std::string, Verdict>> own_verdicts;
    for (const Change& change : result_.changes) {
      if (change.group == own_group) {
        own_verdicts.emplace(change.name, change.verdict);
      }
    }
    for (Change& change : result_.changes) {
      if (change.group == with_callees_group) {
        const bool is_worst =
            is_regression(change) && worst != regressions.end() && worst->first == change.name;
        const double part =
            (is_regression(change) ? regressions : movements)[change.name] / change.increase();
        change.only_calls = !change.is_past_noise() || own_verdicts.contains({change.name, change.verdict}) ||
                            !(is_worst || part >= 0.5);
      }
      if (is_regression(change) && (change.only_calls || !limits_.judge_parts)) {
        change.verdict = Verdict::not_judged;
      }
    }
  }

  void find_libraries() {
    for (Change& change : result_.changes) {
      for_each_run([&](const Measurement& run) {
        if (const auto found = run.libraries.find(change.name);
            found != run.libraries.end() &&
            (change.group == own_group || change.group == with_callees_group)) {
          change.library = found->second;
        }
      });
    }
  }

  void find_open_question() {
    const auto is_open = [&](const Change& change) {
      return change.paired && change.verdict == Verdict::within_noise &&
             change.paired->high > limits_.max_increase;
    };
    if (is_open(result_.total) || std::ranges::any_of(result_.changes, is_open)) {
      result_.shortage = Shortage{.is_too_noisy = true};
    }
  }

  void find_shortage() {
    // No number of samples can tell a limit of nothing from noise.
    const double limit = std::max(limits_.max_increase, 0.01);
    const double needed = samples_needed(limit, false_alarms_by_total);
    for (const auto& [runs, totals] : {std::tie(before_, totals_.before), std::tie(after_, totals_.after)}) {
      const double samples = effective_samples(totals);
      const bool is_exact = !runs[0].is_sampled || (samples == 0 && mean_of(totals) > 0);
      if (!is_exact && samples < (result_.shortage ? result_.shortage->samples : needed)) {
        result_.shortage = {samples, needed, samples > 0 ? runs[0].duration_ns * needed / samples : 0};
      }
    }
    const Change& total = result_.total;
    const double useful_margin = most_limits_of_noise * limit * std::abs(total.before);
    if (!result_.shortage && total.margin > useful_margin && !total.is_past_noise()) {
      result_.shortage = Shortage{.is_too_noisy = true};
    }
  }

  Runs before_;
  Runs after_;
  Limits limits_;
  Series totals_;
  Comparison result_;
};

}  // namespace

std::size_t Comparison::regressions() const {
  return std::ranges::count(changes, Verdict::regression, &Change::verdict) +
         (total.verdict == Verdict::regression ? 1 : 0);
}

Comparison compare(Runs before, Runs after, const Limits& limits) {
  return Comparer(std::move(before), std::move(after), limits).compare();
}

}  // namespace pprofkit::check
