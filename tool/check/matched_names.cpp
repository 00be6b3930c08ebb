#include "check/matched_names.hpp"

#include <pprofkit/profile/builder.hpp>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/cpp_name.hpp"
#include "symbolize/symbolizer.hpp"

namespace pprofkit::check {
namespace {

std::string last_part_of(const profile::Profile& profile, profile::StringId path) {
  return std::filesystem::path(profile.strings[path]).filename();
}

std::string binary_of(const profile::Profile& profile, const profile::Location& location) {
  return location.mapping == profile::no_mapping
             ? ""
             : last_part_of(profile, profile.mappings[location.mapping].file);
}

std::span<const profile::Line> inlined_calls(const profile::Location& location) {
  return std::span(location.lines).first(std::max<std::size_t>(location.lines.size(), 1) - 1);
}

// A lambda's number comes from the debug information, which knows better than the symbol.
std::string todays_spelling(const std::string& name, const std::string& symbol) {
  if (symbolize::is_mangled(symbol) && name.find("{lambda#") == std::string::npos) {
    return symbolize::readable_name(symbol);
  }
  const std::size_t scope_end = std::min(name.find("::"), name.size());
  return symbolize::is_mangled(name)
             ? symbolize::readable_name(name.substr(0, scope_end)) + name.substr(scope_end)
             : name;
}

}  // namespace

void MatchedNames::make_comparable(profile::Profile& profile) const {
  // libfoo.so+0x1a40 is another function in the next build.
  for (profile::Location& location : profile.locations) {
    if (!symbolize::has_name(profile, location)) {
      location.lines.clear();
    }
  }
  for (profile::Function& function : profile.functions) {
    if (respells_) {
      function.name = profile.strings.intern(
          todays_spelling(profile.strings[function.name], profile.strings[function.system_name]));
    }
  }
}

void MatchedNames::add_old(profile::Profile& profile) {
  make_comparable(profile);
  comments_.insert(profile.comments.begin(), profile.comments.end());
  for (const profile::Location& location : profile.locations) {
    if (location.lines.empty()) {
      files_with_nameless_code_.insert(binary_of(profile, location));
    } else {
      names_.insert(profile.function_name(location.lines.back().function));
    }
    for (const profile::Line& line : inlined_calls(location)) {
      const profile::Function& function = profile.functions[line.function];
      const std::string& name = profile.strings[function.name];
      if (inlined_names_.insert(name).second) {
        names_.insert(name);
      }
      if (name.find("::") == std::string::npos &&
          !symbolize::is_mangled(profile.strings[function.system_name])) {
        unqualified_.emplace(name, last_part_of(profile, function.file));
      }
    }
  }
}

// Under -g1 an inlined shop::Cart::add may have been only "add".
bool MatchedNames::keep_short_names(profile::Profile& profile) const {
  std::map<profile::FunctionId, profile::FunctionId> shortened;
  profile::Builder builder(profile);
  for (auto id = static_cast<profile::FunctionId>(profile.functions.size());
       !unqualified_.empty() && id-- > 0;) {
    profile::Function function = profile.functions[id];
    const std::string& name = profile.strings[function.name];
    if (inlined_names_.contains(name) || symbolize::is_mangled(profile.strings[function.system_name])) {
      continue;
    }
    const std::string last = base::split_cpp_name(name).parts.back().text;
    if (unqualified_.contains({last, last_part_of(profile, function.file)})) {
      function.name = builder.add_string(last);
      shortened[id] = builder.add_function(function);
    }
  }
  bool has_changed = false;
  for (profile::Location& location : profile.locations) {
    for (std::size_t at = 0; at + 1 < location.lines.size(); ++at) {
      if (const auto found = shortened.find(location.lines[at].function); found != shortened.end()) {
        location.lines[at].function = found->second;
        has_changed = true;
      }
    }
  }
  return has_changed;
}

bool MatchedNames::forget_extra_names(profile::Profile& profile) const {
  std::set<std::string> extra(profile.comments.begin(), profile.comments.end());
  std::erase_if(extra, [&](const std::string& comment) { return comments_.contains(comment); });
  const auto is_new = [&](const profile::Line& line) {
    return !names_.contains(profile.function_name(line.function));
  };
  bool has_changed = false;
  for (profile::Location& location : profile.locations) {
    if (extra.empty() || location.lines.empty() || location.address == 0) {
      continue;
    }
    const std::string binary = binary_of(profile, location);
    if (!extra.contains(symbolize::extra_names_comment(binary))) {
      continue;
    }
    std::vector<profile::Line>& lines = location.lines;
    const std::size_t count = lines.size();
    if (is_new(lines.back()) && files_with_nameless_code_.contains(binary)) {
      lines.clear();
    } else {
      lines.erase(std::remove_if(lines.begin(), lines.end() - 1, is_new), lines.end() - 1);
    }
    has_changed = has_changed || lines.size() != count;
  }
  return has_changed;
}

bool MatchedNames::adapt_new(profile::Profile& profile) const {
  make_comparable(profile);
  const bool has_shortened = keep_short_names(profile);
  return forget_extra_names(profile) || has_shortened;
}

}  // namespace pprofkit::check
