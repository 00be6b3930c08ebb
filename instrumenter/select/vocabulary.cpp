#include "select/vocabulary.hpp"

#include <algorithm>
#include <cctype>

#include "select/name_pattern.hpp"
#include "select/pattern.hpp"

namespace pprofkit::instrument {
namespace {

bool is_wildcard(char letter) {
  return letter == '*' || letter == '?';
}

void insert(Words& words, std::string_view word) {
  if (!words.contains(word)) {
    words.emplace(word);
  }
}

bool has_match(const Words& words, const std::string& pattern) {
  // These parts of a name need not be in the source.
  for (const char* implied : {"lambda", "operator"}) {
    if (matches_wildcards(pattern, implied)) {
      return true;
    }
  }
  if (!has_wildcard(pattern)) {
    return words.contains(pattern);
  }
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return matches_wildcards(pattern, word); });
}

std::size_t end_of_literal(std::string_view line, std::size_t start) {
  std::size_t at = start + 1;
  while (at < line.size() && line[at] != line[start]) {
    at += line[at] == '\\' ? 2 : 1;
  }
  return at + 1;
}

}  // namespace

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$';
}

bool starts_like_main(std::string_view text) {
  const auto take = [&text](std::string_view word) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    const bool is_there = text.starts_with(word);
    text.remove_prefix(is_there ? word.size() : 0);
    return is_there;
  };
  return take("int ") && take("main") && take("(");
}

bool Vocabulary::may_match(std::string_view pattern, const std::vector<std::string>& roots) const {
  if (pattern.starts_with(file_prefix)) {
    return std::ranges::any_of(files, [&](const auto& file) { return matches_file(pattern, file, roots); });
  }
  const std::string name = read_name_pattern(pattern).name;
  pattern = name;
  // Compilers differ in how they print identifiers that are not ASCII.
  if (std::ranges::any_of(pattern, [](char letter) { return static_cast<unsigned char>(letter) > 127; })) {
    return true;
  }
  for (std::size_t start = 0; start < pattern.size(); ++start) {
    std::size_t end = start;
    while (end < pattern.size() && is_word_letter(pattern[end])) {
      ++end;
    }
    const bool is_lambda_number = start > 0 && pattern[start - 1] == '#';
    if (end == start || is_lambda_number) {
      start = end;
      continue;
    }
    std::string part = start > 0 && is_wildcard(pattern[start - 1]) ? "*" : "";
    part += pattern.substr(start, end - start);
    part += end < pattern.size() && is_wildcard(pattern[end]) ? "*" : "";
    if (part == "operator") {
      return true;
    }
    if (!has_match(end == pattern.size() ? heads : words, part)) {
      return false;
    }
    start = end;
  }
  return !heads.empty();
}

void VocabularyScanner::scan_line(std::string_view line) {
  for (std::size_t at = 0; at < line.size();) {
    const std::size_t start = at;
    if (is_word_letter(line[at])) {
      const bool is_number = std::isdigit(static_cast<unsigned char>(line[at])) != 0;
      while (at < line.size() && (is_word_letter(line[at]) || (is_number && line[at] == '\''))) {
        ++at;
      }
      if (!is_number) {
        add_word(line.substr(start, at - start));
      }
    } else if (line[at] == '"' || line[at] == '\'') {
      at = end_of_literal(line, at);
    } else {
      add_punctuation(line[at++]);
    }
  }
}

void VocabularyScanner::add_word(std::string_view word) {
  insert(vocabulary_.words, word);
  pending_.push_back(word);
  if (word == "default") {
    promote(statement_start_);
  }
}

void VocabularyScanner::add_punctuation(char letter) {
  if (letter == ';') {
    statement_start_ = pending_.size();
  } else if (letter == '{' || letter == '}') {
    if (letter == '{') {
      // In an old-style C definition the declarations of the parameters stand between the name and the body.
      const bool is_old_style = depth_ <= 0 && statement_start_ == pending_.size();
      promote(is_old_style ? 0 : statement_start_);
    }
    depth_ += letter == '{' ? 1 : -1;
    pending_.clear();
    statement_start_ = 0;
  }
}

void VocabularyScanner::promote(std::size_t first) {
  for (std::size_t index = first; index < pending_.size(); ++index) {
    insert(vocabulary_.heads, pending_[index]);
  }
}

}  // namespace pprofkit::instrument
