#include "check/refusal.hpp"

#include <algorithm>

#include <pprofkit/profile/error.hpp>

namespace pprofkit::check {
namespace {

// With more of the cost in the wrong rows, a verdict on rows means little.
constexpr double most_misplaced_share = 0.25;

// The means over one side's runs.
struct SideLosses {
  double missing = 0;
  double misplaced = 0;
  double nameless = 0;
  std::string why_missing;
  std::string why_misplaced;
  std::string failure;

  explicit SideLosses(std::span<const Measurement> runs) {
    const auto count = static_cast<double>(runs.size());
    for (const Measurement& run : runs) {
      nameless += run.nameless_share / count;
      failure = run.failure.empty() ? failure : run.failure;
      for (const Loss& loss : run.losses) {
        double& sum = loss.is_missing ? missing : misplaced;
        if (loss.share / count > sum) {
          (loss.is_missing ? why_missing : why_misplaced) = loss.text;
        }
        sum += loss.share / count;
      }
    }
  }
};

[[noreturn]] void refuse(const std::string& reason) {
  throw Error("there is no verdict, because what a run lacks could change it. " + reason);
}

class Doubts {
 public:
  Doubts(const Comparison& comparison, std::span<const Measurement> before,
         std::span<const Measurement> after)
      : comparison_(comparison), before_(before), after_(after) {
    judged_.push_back(comparison.total);
    judged_.insert(judged_.end(), comparison.changes.begin(), comparison.changes.end());
    std::erase_if(judged_, [](const Change& change) { return change.verdict == Verdict::not_judged; });
  }

  void check() const {
    check_missing();
    check_endings();
    const auto is_row = [](const Change& change) { return change.group != total_group; };
    if (comparison_.total.verdict != Verdict::regression && comparison_.limits.judge_parts &&
        std::ranges::any_of(judged_, is_row)) {
      check_misplaced();
    }
  }

 private:
  // All that is missing could belong to any one part of the total. A mean is taken to move by the same share.
  double most_missing(const Change& change, double share, double Change::* side) const {
    return share * (is_metered(change.group) ? change.*side : comparison_.total.*side);
  }

  bool would_fail(const Change& change, double before, double after) const {
    return after - before > std::max(comparison_.limits.max_increase * before, change.margin);
  }

  void check_missing() const {
    for (const SideLosses* side : {&after_, &before_}) {
      if (std::isinf(side->missing)) {
        refuse(side->why_missing);
      }
    }
    const auto still_fails = [&](const Change& change) {
      const double before = change.before + most_missing(change, before_.missing, &Change::before);
      return change.verdict == Verdict::regression && would_fail(change, before, change.after);
    };
    // Spread evenly, since even one lost sample could double a small row.
    const auto could_fail = [&](const Change& change) {
      return would_fail(change, change.before, change.after * (1 + after_.missing));
    };
    if (comparison_.regressions() > 0 && before_.missing > 0 && std::ranges::none_of(judged_, still_fails)) {
      refuse(before_.why_missing);
    }
    if (comparison_.regressions() == 0 && after_.missing > 0 && std::ranges::any_of(judged_, could_fail)) {
      refuse(after_.why_missing);
    }
  }

  // A run that ended early costs less, which must not pass for an improvement, nor make the other look worse.
  void check_endings() const {
    const Change& total = comparison_.total;
    const bool fell = total.after < total.before;
    const SideLosses& cheaper = fell ? after_ : before_;
    if (total.is_past_noise() && !cheaper.failure.empty() && (fell ? before_ : after_).failure.empty()) {
      refuse(cheaper.failure + ". Fix that, and record again.");
    }
  }

  void check_misplaced() const {
    const std::string way_out = " --by total judges the total alone.";
    for (const SideLosses* side : {&after_, &before_}) {
      if (side->misplaced > most_misplaced_share) {
        refuse(side->why_misplaced + way_out);
      }
    }
    if (std::abs(before_.nameless - after_.nameless) > most_misplaced_share &&
        comparison_.regressions() > 0) {
      refuse(std::string("Much of the cost of the ") + (before_.nameless > after_.nameless ? "old" : "new") +
             " runs is in code without names, so functions cannot be matched. Keep its symbols." + way_out);
    }
  }

  const Comparison& comparison_;
  SideLosses before_;
  SideLosses after_;
  std::vector<Change> judged_;
};

}  // namespace

void refuse_if_in_doubt(const Comparison& comparison, std::span<const Measurement> before,
                        std::span<const Measurement> after) {
  Doubts(comparison, before, after).check();
}

}  // namespace pprofkit::check
