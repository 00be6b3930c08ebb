#include "load/sums.hpp"

namespace pprofkit::load {
namespace {

using profile::Profile;

enum class Kind : std::uint8_t { flow, in_use, peak };

Kind kind_of(const profile::ValueType& type) {
  if (type.type.starts_with("inuse_")) {
    return Kind::in_use;
  }
  return type.type == "peak_space" ? Kind::peak : Kind::flow;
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
  if (const auto peak = profile.find_column("peak_space"); peak && profile.total(*peak) > highest_peak_) {
    highest_ = profile;
    highest_peak_ = profile.total(*peak);
  }
  if (profile.find_column("inuse_space")) {
    last_ = profile;
  }
  sum_.add(only(Kind::flow, std::move(profile)));
}

void IntervalSum::finish() {
  if (last_) {
    sum_.add(only(Kind::in_use, std::move(*last_)));
  }
  if (highest_) {
    sum_.add(only(Kind::peak, std::move(*highest_)));
  }
}

}  // namespace pprofkit::load
