#include "check/blame.hpp"

#include <algorithm>

#include "analysis/own_code.hpp"

namespace pprofkit::check {

Stacks::Stacks(const analysis::View& view, const analysis::Frames& frames) : functions_(frames.size()) {
  const profile::Profile& profile = view.profile;
  for (profile::LocationId id = 0; id < profile.locations.size(); ++id) {
    const profile::Location& location = profile.locations[id];
    const std::string& module =
        profile.strings[location.mapping == profile::no_mapping ? profile::empty_string
                                                                : profile.mappings[location.mapping].file];
    std::size_t line = 0;
    for (const analysis::FrameId frame : frames.of(id)) {
      const profile::StringId file = line < location.lines.size()
                                         ? profile.functions[location.lines[line++].function].file
                                         : profile::empty_string;
      if (functions_[frame].name.empty()) {
        functions_[frame] = {frames[frame].name(),
                             analysis::is_standard({frames[frame].function, profile.strings[file], module})};
      }
    }
  }
  std::vector<analysis::FrameId> stack;
  for (const profile::Sample sample : profile.samples) {
    frames.expand(sample.stack, stack);
    frames_.insert(frames_.end(), stack.begin(), stack.end());
    stacks_.push_back({frames_.size(), static_cast<double>(sample.values[view.column])});
  }
}

void Stacks::blame(const std::set<std::string>& suspects, double weight,
                   std::map<std::string, double>& costs) const {
  std::vector<char> is_suspect(functions_.size());
  std::ranges::transform(functions_, is_suspect.begin(),
                         [&](const Function& function) { return suspects.contains(function.name); });
  std::size_t at = 0;
  for (const Stack& stack : stacks_) {
    const Function* culprit = nullptr;
    for (; at < stack.end; ++at) {
      const Function& function = functions_[frames_[at]];
      if (is_suspect[frames_[at]] != 0 &&
          (!function.is_standard || culprit == nullptr || culprit->is_standard)) {
        culprit = &function;
      }
    }
    if (culprit != nullptr) {
      costs[culprit->name] += stack.value * factor_ * weight;
    }
  }
}

}  // namespace pprofkit::check
