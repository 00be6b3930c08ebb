#include "analysis/hot_spot.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace pprofkit::analysis {
namespace {

// Nine samples' worth, as in viewer/page/data/estimate.js.
bool is_well_founded(const Estimate& estimate) {
  return estimate.value != 0 && estimate.value * estimate.value >= 8.5 * estimate.variance;
}

// Keeps the charges of the key that has the most cost.
template <typename Charge, typename KeyOf>
void keep_costliest(std::vector<Charge>& charges, const KeyOf& key_of) {
  std::map<decltype(key_of(charges[0])), double> costs;
  for (const Charge& charge : charges) {
    costs[key_of(charge)] += std::abs(charge.cost.value);
  }
  const auto costliest = std::ranges::max_element(costs, {}, [](const auto& entry) { return entry.second; });
  std::erase_if(charges, [&](const Charge& charge) { return key_of(charge) != costliest->first; });
}

}  // namespace

Ownership::Ownership(const View& view, const OwnCode& own_code) : view_(view) {
  const profile::Profile& profile = view.profile;
  std::map<std::pair<profile::FunctionId, profile::MappingId>, OwnCode::Place> places;
  for (const profile::Location& location : profile.locations) {
    const std::string& module =
        profile.strings[location.mapping == profile::no_mapping ? profile::empty_string
                                                                : profile.mappings[location.mapping].file];
    std::vector<OwnedFrame>& frames = frames_.emplace_back();
    for (const profile::Line& line : location.lines) {
      const profile::Function& function = profile.functions[line.function];
      const Code code{profile.strings[function.name], profile.strings[function.file], module};
      const auto [place, is_new] = places.try_emplace({line.function, location.mapping});
      if (is_new) {
        place->second = code.function.empty() ? OwnCode::Place::system : own_code.place_of(code);
        functions_.push_back({code, 0, place->second});
      }
      frames.push_back({code, line.line, place->second});
      has_source_under_roots_ = has_source_under_roots_ || place->second == OwnCode::Place::under_roots;
    }
    if (frames.empty()) {
      frames.push_back({{.module = module}, 0, OwnCode::Place::system});
    }
  }
}

std::optional<HotSpot> Ownership::hot_spot() const {
  struct Charge {
    const OwnedFrame* own = nullptr;  // The innermost.
    const OwnedFrame* callee = nullptr;
    const OwnedFrame* leaf = nullptr;
    Estimate cost;
  };
  const auto charge_of = [&](const profile::Sample& sample) {
    Charge charge;
    for (const profile::LocationId location : sample.stack) {
      for (const OwnedFrame& frame : frames_[location]) {
        if (is_own(frame)) {
          charge.own = &frame;
          return charge;
        }
        charge.leaf = charge.callee == nullptr ? &frame : charge.leaf;
        charge.callee = &frame;
      }
    }
    return charge;
  };
  const Sampling sampling = view_.sampling();
  std::vector<Charge> charges;
  for (const profile::Sample sample : view_.profile.samples) {
    if (Charge charge = charge_of(sample); charge.own != nullptr) {
      charge.cost = sampling.of(sample);
      charges.push_back(charge);
    }
  }
  const auto sum = [&] {
    Estimate cost;
    std::ranges::for_each(charges, [&](const Charge& charge) { cost += charge.cost; });
    return cost;
  };

  keep_costliest(charges, [](const Charge& charge) { return charge.own->code.function; });
  HotSpot spot{.cost = sum()};
  if (!is_well_founded(spot.cost)) {
    return std::nullopt;
  }
  keep_costliest(charges,
                 [](const Charge& charge) { return std::pair(charge.own->code.file, charge.own->line); });
  spot.function = charges[0].own->code.function;
  spot.file = charges[0].own->code.file;
  spot.line = charges[0].own->line;

  std::erase_if(charges, [](const Charge& charge) { return charge.callee == nullptr; });
  keep_costliest(charges, [](const Charge& charge) { return charge.callee->code.function; });
  if (const double cost = sum().value; cost / spot.cost.value >= 0.1) {
    spot.callee = charges[0].callee->code.function;
    spot.callee_cost = cost;
    keep_costliest(charges, [](const Charge& charge) { return charge.leaf->code.module; });
    spot.library = library_name(charges[0].leaf->code);
  }
  return spot;
}

std::map<std::string, std::string> Ownership::libraries() const {
  std::map<std::string, std::string> libraries;
  std::set<std::string> own;
  for (const OwnedFrame& frame : functions_) {
    const std::string name(frame.code.function);
    if (is_own(frame)) {
      own.insert(name);
    } else if (!name.empty()) {
      libraries[name] = with_library_of(frame.code, libraries[name]);
    }
  }
  std::erase_if(libraries, [&](const auto& entry) { return own.contains(entry.first); });
  return libraries;
}

}  // namespace pprofkit::analysis
