#include "analysis/standard_library.hpp"

#include <pprofkit/profile/pattern.hpp>

#include <algorithm>

#include "symbolize/names.hpp"

namespace pprofkit::analysis {

using namespace profile;

void charge_standard_library_to_callers(Profile& profile) {
  const Pattern names("^(std|__gnu_cxx|__cxxabiv1|__pstl)::|^operator (new|delete)(\\[\\])?$", "names");
  const Pattern files("/include/(c\\+\\+|[^/]+-linux-gnu)/|/lib/(gcc|clang)/.*/include/", "files");
  // With the libraries that stand in for malloc.
  const Pattern binaries(
      R"((^|/)(lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|pprofkit|jemalloc|tcmalloc[a-z_]*))"
      R"((-[0-9.]+)?|ld-[^/]*)\.so[.0-9]*$|^\[vdso\]$)",
      "binaries");

  std::vector<bool> is_standard_function;
  is_standard_function.reserve(profile.functions.size());
  for (const Function& function : profile.functions) {
    is_standard_function.push_back(
        files.is_found_in(profile.strings[function.file]) ||
        names.is_found_in(symbolize::readable_name(profile.strings[function.name])));
  }
  const auto is_standard_line = [&](const Line& line) -> bool { return is_standard_function[line.function]; };

  std::vector<bool> is_standard_location;
  for (Location& location : profile.locations) {
    const bool is_standard =
        (location.mapping != no_mapping &&
         binaries.is_found_in(profile.strings[profile.mappings[location.mapping].file])) ||
        (!location.lines.empty() && std::ranges::all_of(location.lines, is_standard_line));
    is_standard_location.push_back(is_standard);
    if (!is_standard) {
      std::erase_if(location.lines, is_standard_line);
    }
  }
  const auto is_standard = [&](LocationId location) -> bool { return is_standard_location[location]; };
  profile.samples.rewrite([&](std::vector<LocationId>& stack, LabelSetId) {
    if (!stack.empty() && std::ranges::all_of(stack, is_standard)) {
      stack.erase(stack.begin() + 1, stack.end());
    } else {
      std::erase_if(stack, is_standard);
    }
    return true;
  });
}

}  // namespace pprofkit::analysis
