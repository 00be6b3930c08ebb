#include "run/modes.hpp"

#include <algorithm>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"

namespace pprofkit::run {

const ModeInfo& info(Mode mode) {
  return *std::ranges::find(all_modes, mode, &ModeInfo::mode);
}

std::string_view mode_name(Mode mode) {
  return info(mode).name;
}

std::vector<std::string> mode_names() {
  std::vector<std::string> names(all_modes.size());
  std::ranges::transform(all_modes, names.begin(), &ModeInfo::name);
  return names;
}

std::optional<Mode> find_mode(std::string_view name) {
  const auto found = std::ranges::find(all_modes, name, &ModeInfo::name);
  return found == all_modes.end() ? std::nullopt : std::optional(found->mode);
}

Mode parse_mode(std::string_view name) {
  if (const std::optional<Mode> mode = find_mode(name)) {
    return *mode;
  }
  throw Error("'" + printable(name) + "' is not a mode. Choose among " + base::join(mode_names(), ", "));
}

SampleType describe_sample_type(std::string_view name) {
  if (const auto known = std::ranges::find(all_sample_types, name, &SampleType::name);
      known != all_sample_types.end()) {
    return *known;
  }
  SampleType type{.name = name, .kind = name.starts_with("peak_") ? Kind::peak : Kind::flow, .title = name};
  if (name.starts_with("inuse_")) {
    type.kind = Kind::level;
  }
  if (name.ends_with("space") || name.ends_with("objects")) {
    type.mode = Mode::mem;
  }
  return type;
}

std::vector<profile::ValueType> sample_types_of(Mode mode) {
  std::vector<profile::ValueType> types;
  for (const SampleType& type : all_sample_types) {
    // The other modes count objects or waits instead of samples.
    if (type.mode ? *type.mode == mode : mode != Mode::mem && mode != Mode::lock) {
      types.push_back({std::string(type.name), std::string(type.unit)});
    }
  }
  return types;
}

std::optional<Mode> mode_of(const profile::Profile& profile) {
  std::optional<Mode> last;
  for (const profile::ValueType& type : profile.sample_types) {
    if (const std::optional<Mode> mode = describe_sample_type(type.type).mode) {
      last = mode;
    }
  }
  return last;
}

}  // namespace pprofkit::run
