#include "parse/plain_main.hpp"

#include <algorithm>

#include <pprofkit/profile/file.hpp>

#include "compiler/module_lines.hpp"

namespace pprofkit::instrument {
namespace {

bool has_any(const Words& words, std::initializer_list<std::string_view> wanted) {
  return std::ranges::any_of(wanted, [&](std::string_view word) { return words.contains(word); });
}

}  // namespace

std::optional<Function> find_plain_main(const Preprocessed& unit) {
  const Words& words = unit.vocabulary.words;
  const bool may_have_raw_string = has_any(words, {"R", "LR", "uR", "UR", "u8R"});
  const bool may_restrict_probe =
      has_any(words, {"__label__", "STDC", "clang", "float_control", "musttail", "naked", "__naked__"});
  if (unit.main_lines.size() != 1 || may_have_raw_string || may_restrict_probe) {
    return std::nullopt;
  }
  const auto& [path, line] = unit.main_lines.front();
  const ProjectFile& file = unit.files.at(path);
  if (file.inclusions > 1 || file.is_renumbered) {
    return std::nullopt;
  }

  const std::string text = read_file(path);
  const auto start = start_of_line(text, line);
  if (!start || !starts_like_main(std::string_view(text).substr(*start))) {
    return std::nullopt;
  }
  // Only names, stars and brackets may stand in the parameters, and nothing between them and the brace.
  const auto is_plain = [](char letter) {
    return is_word_letter(letter) || std::string_view(" \t\r\n*[],").find(letter) != std::string_view::npos;
  };
  const auto close = std::find_if_not(text.begin() + text.find('(', *start) + 1, text.end(), is_plain);
  if (close == text.end() || *close != ')') {
    return std::nullopt;
  }
  const std::size_t brace = text.find_first_not_of(" \t\r\n", close - text.begin() + 1);
  if (brace == std::string::npos || text[brace] != '{') {
    return std::nullopt;
  }
  return Function{.name = "main",
                  .aliases = {{"main"}},
                  .file = path,
                  .line = line,
                  .offset = brace + 1,
                  .is_main = true};
}

}  // namespace pprofkit::instrument
