#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace pprofkit::instrument {

enum class ModuleLine : std::uint8_t {
  none,
  fragment,     // module;
  declaration,  // export module engine;
  import,       // import engine;
};

// Takes a line of a compiler's preprocessed output.
ModuleLine classify_module_line(std::string_view line);

// The text with blanks for the module directives that start on these lines, so that every offset stays.
std::string without_module_lines(std::string text, const std::set<int>& lines);

// The offset of a line, counted from 1; nothing if the text has fewer.
std::optional<std::size_t> start_of_line(std::string_view text, int line);

}  // namespace pprofkit::instrument
