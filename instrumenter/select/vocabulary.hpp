#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace pprofkit::instrument {

using Words = std::set<std::string, std::less<>>;

// The identifiers in the project files of one compilation, after macro expansion. It tells without a parse
// that a pattern cannot match.
struct Vocabulary {
  Words words;
  // Those that reach a '{' before a ';', as the name in every definition does and few other uses do.
  Words heads;
  std::set<std::string> files;
  bool has_marker = false;

  bool has_coroutines() const {
    return words.contains("co_await") || words.contains("co_yield") || words.contains("co_return");
  }

  bool may_match(std::string_view pattern, const std::vector<std::string>& roots) const;
};

bool is_word_letter(char letter);

// Whether it starts with "int main(", with any blanks.
bool starts_like_main(std::string_view text);

class VocabularyScanner {
 public:
  explicit VocabularyScanner(Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  // The text must outlive the scanner.
  void scan_line(std::string_view line);

  bool is_outside_braces() const { return depth_ == 0; }

 private:
  void add_word(std::string_view word);
  void add_punctuation(char letter);
  void promote(std::size_t first);

  Vocabulary& vocabulary_;
  std::vector<std::string_view> pending_;  // Since the last brace.
  std::size_t statement_start_ = 0;
  int depth_ = 0;
};

}  // namespace pprofkit::instrument
