#include "load/sums.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "run/continuous.hpp"
#include "run/modes.hpp"

namespace pprofkit::load {
namespace {

using profile::Profile;
using run::Kind;

Kind kind_of(const profile::ValueType& type) {
  return run::describe_sample_type(type.type).kind;
}

std::optional<std::size_t> first_column(Kind kind, const Profile& profile) {
  const auto found = std::ranges::find(profile.sample_types, kind, kind_of);
  return found == profile.sample_types.end()
             ? std::nullopt
             : std::optional<std::size_t>(found - profile.sample_types.begin());
}

// With zeros in the other columns.
Profile only(Kind kind, Profile profile) {
  std::vector<double> factors;
  factors.reserve(profile.sample_types.size());
  for (const profile::ValueType& type : profile.sample_types) {
    factors.push_back(kind_of(type) == kind ? 1 : 0);
  }
  scale(profile, factors);
  if (kind != Kind::flow) {
    profile.duration_nanos = 0;
  }
  return profile;
}

}  // namespace

void Sum::add(Profile profile) {
  if (++count_ == 1) {
    first_ = std::move(profile);
    return;
  }
  if (count_ == 2) {
    merger_.add(std::exchange(first_, {}));
  }
  merger_.add(profile);
}

Profile Sum::finish() {
  return count_ == 1 ? std::move(first_) : merger_.finish();
}

void IntervalSum::add(Profile profile) {
  constexpr std::int64_t rounding_ns = 2'000'000;
  const std::int64_t start = std::clamp<std::int64_t>(profile.time_nanos, 0, INT64_MAX / 2);
  if (covered_until_ && start - *covered_until_ > rounding_ns) {
    gaps_.emplace_back(*covered_until_, start);
  }
  covered_until_ = start + std::clamp<std::int64_t>(profile.duration_nanos, 0, INT64_MAX / 2);
  if (const auto peak = first_column(Kind::peak, profile); peak && profile.total(*peak) > highest_peak_) {
    highest_ = profile;
    highest_peak_ = profile.total(*peak);
  }
  if (first_column(Kind::level, profile)) {
    last_ = profile;
  }
  sum_.add(only(Kind::flow, std::move(profile)));
}

std::string IntervalSum::describe_gaps() const {
  if (gaps_.empty()) {
    return "";
  }
  const auto [begin, end] =
      std::ranges::max(gaps_, {}, [](const auto& gap) { return gap.second - gap.first; });
  return "there is a gap of " + base::format_duration(end - begin) + " in the intervals, from " +
         run::time_in_name(begin) + " to " + run::time_in_name(end) +
         (gaps_.size() > 1 ? ", and " + base::counted(std::ssize(gaps_) - 1, "shorter one") : "") +
         ". The recorder was not running, or could not write";
}

void IntervalSum::finish() {
  if (last_) {
    sum_.add(only(Kind::level, std::move(*last_)));
  }
  if (highest_) {
    sum_.add(only(Kind::peak, std::move(*highest_)));
  }
}

}  // namespace pprofkit::load
