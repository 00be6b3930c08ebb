#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/command.hpp"

namespace pprofkit::cli {

inline constexpr std::string_view tagline = "CPU, memory, wall-clock, lock and trace profiling for C and C++";

void print_overview(const std::vector<Command>& commands, std::ostream& out);
void print_help(const Command& command, std::ostream& out);

// In roff, for man(1).
std::string manual_page(const std::vector<Command>& commands);

// What follows "pprofkit NAME" in a synopsis.
std::string usage_of(const Command& command);

// "-o, --output DIR"
std::string spelling_of(const Option& option);

// The options that are not hidden, under their headings, in order of first appearance.
std::vector<std::pair<std::string, std::vector<const Option*>>> option_groups(const Command& command);

}  // namespace pprofkit::cli
