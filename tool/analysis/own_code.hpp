#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pprofkit/profile/profile.hpp>

#include "run/run.hpp"

// Whose code a frame is. Everything that tells the user's code from the rest asks here.
namespace pprofkit::analysis {

// Any part may be unknown, and so empty.
struct Code {
  std::string_view function;
  std::string_view file;
  std::string_view module;  // The path of the program or shared library.
};

// Of an allocator that a program can use in place of the C library's.
bool is_allocator_module(std::string_view module);

// Part of the language: the standard library of C, C++ or Go, the loader, an allocator, or pprofkit's
// runtime.
bool is_standard(const Code& code);

// What to show beside a function that is not the user's: "libm.so.6", "C++ library", "boost". Empty if that
// is not known, or the function's name says it.
std::string library_name(const Code& code);

// Functions in different libraries can share a name, and so a row. Adds this one's to those known so far.
std::string with_library_of(const Code& code, const std::string& libraries);

// Removes the standard frames, so that their cost falls to the code that called them. A stack that has no
// other frames keeps its leaf, so no cost is lost.
void charge_standard_library_to_callers(profile::Profile& profile);

// The user's own code is what is not standard, and has its source under the project's roots. Where the roots
// or the source's place are not known, it is what lies outside the system's folders, or in a recorded
// program.
class OwnCode {
 public:
  // From the least to the most surely the user's.
  enum class Place : std::uint8_t { system, outside_roots, unknown, under_roots };

  OwnCode() = default;
  explicit OwnCode(const run::Run& run);

  Place place_of(const Code& code) const;
  bool contains(const Code& code) const { return place_of(code) >= Place::unknown; }
  // Roots that hold none of a profile's sources cannot tell them apart: it was built in another folder.
  static bool is_own(Place place, bool has_source_under_roots) {
    return place >= (has_source_under_roots ? Place::unknown : Place::outside_roots);
  }

 private:
  std::vector<std::string> roots_;  // Each ends in a slash.
  std::vector<std::string> programs_;
};

}  // namespace pprofkit::analysis
