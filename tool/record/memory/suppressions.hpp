#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <pprofkit/profile/pattern.hpp>

namespace pprofkit::record {

// A suppression file in LeakSanitizer's format: lines of `leak:PATTERN`, and comments after a `#` that starts
// a line. A pattern matches anywhere in a name, unless `^` or `$` ties it to an end; `*` is any text.
class Suppressions {
 public:
  // Throws Error. An empty path suppresses nothing.
  explicit Suppressions(const std::filesystem::path& file);

  bool is_empty() const { return rules_.empty(); }
  // Of a function, a source file or a module.
  bool matches(std::string_view name);
  // Of the patterns that have matched nothing, each as "file:line".
  std::vector<std::string> unused() const;

 private:
  struct Rule {
    profile::Pattern pattern;
    std::string place;
    bool was_used = false;
  };

  std::vector<Rule> rules_;
};

}  // namespace pprofkit::record
