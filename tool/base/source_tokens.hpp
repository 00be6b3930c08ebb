#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

// C and C++ as they are written, without a preprocessor.
namespace pprofkit::base {

// A word, a literal, or one character of punctuation.
struct SourceToken {
  std::string_view text;
  int line = 0;
  std::size_t last = 0;  // Of the group that it opens; itself if it opens none.
};

bool is_name_letter(char letter);

// Without comments and directives.
std::vector<SourceToken> source_tokens(std::string_view text);

}  // namespace pprofkit::base
