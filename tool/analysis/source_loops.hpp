#pragma once

#include <cstddef>
#include <set>
#include <string_view>
#include <vector>

namespace pprofkit::analysis {

// The loops of a C or C++ file, found by their shape. The text is not preprocessed, so any file can be read
// at once and without its flags, but a loop that a macro hides may be missed.
class SourceLoops {
 public:
  struct Loop {
    std::size_t start = 0;  // Its first token, counted from the start of the file.
    int first_line = 0;
    int last_line = 0;
    double turns = 0;  // 0 unless it counts up to a literal.
  };

  explicit SourceLoops(std::string_view text);

  // Outermost first. The code of a lambda is not in the loops that surround its definition.
  std::vector<Loop> around(int line, bool is_in_lambda) const;

  // Whether the line calls what looks like a macro, which may do anything.
  bool has_macro(int line) const { return macro_lines_.contains(line); }

 private:
  class Scanner;

  std::vector<Loop> loops_;  // These two are in the order of their starts.
  std::vector<Loop> lambdas_;
  std::set<int> macro_lines_;
};

}  // namespace pprofkit::analysis
