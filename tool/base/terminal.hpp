#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace pprofkit::base {

// Only std::cout and std::cerr can be terminals.
bool is_terminal(const std::ostream& stream);

// On a terminal, unless NO_COLOR is set or TERM is dumb; anywhere with CLICOLOR_FORCE.
bool uses_colour(const std::ostream& stream);

// 0 if the stream is not a terminal.
int terminal_width(const std::ostream& stream);

enum class Style : std::uint8_t { bold, dim, red, green, yellow };

// The text with the style's escape codes around it, if the stream uses colour.
std::string styled(const std::ostream& stream, Style style, std::string_view text);

// "pprofkit: <message>" and "pprofkit: warning: <message>" on standard error, each in a single write.
void print_note(std::string_view message);
void print_warning(std::string_view message);

// If standard error is a terminal, a line that the next one replaces. An empty one clears it.
void show_progress(std::string_view message);

}  // namespace pprofkit::base
