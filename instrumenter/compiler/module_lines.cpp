#include "compiler/module_lines.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "select/vocabulary.hpp"

namespace pprofkit::instrument {

ModuleLine classify_module_line(std::string_view line) {
  const auto take = [&line](std::string_view word) {
    line = base::trim(line);
    const bool is_there =
        line.starts_with(word) && line.size() > word.size() && !is_word_letter(line[word.size()]);
    line.remove_prefix(is_there ? word.size() : 0);
    return is_there;
  };
  take("export");
  // The longer words are a recent clang's.
  const bool is_module = take("module") || take("__preprocessed_module");
  if (!is_module && !take("import") && !take("__preprocessed_import")) {
    return ModuleLine::none;
  }
  line = base::trim(line);
  if (!line.ends_with(';') || line.starts_with("::") ||
      line.find_first_of("=({*&") != std::string_view::npos) {
    return ModuleLine::none;
  }
  if (!is_module) {
    return ModuleLine::import;
  }
  return line == ";" ? ModuleLine::fragment : ModuleLine::declaration;
}

std::string without_module_lines(std::string text, const std::set<int>& lines) {
  for (const int line : lines) {
    const std::size_t start = start_of_line(text, line).value_or(text.size());
    const std::size_t end = text.find_first_of(";\r\n", start);
    if (end != std::string::npos && text[end] == ';') {
      std::fill_n(&text[start], end + 1 - start, ' ');
    }
  }
  return text;
}

std::optional<std::size_t> start_of_line(std::string_view text, int line) {
  std::size_t start = 0;
  for (; line > 1; --line) {
    const std::size_t end = text.find_first_of("\r\n", start);
    if (end == std::string_view::npos) {
      return std::nullopt;
    }
    start = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
  }
  return start;
}

}  // namespace pprofkit::instrument
