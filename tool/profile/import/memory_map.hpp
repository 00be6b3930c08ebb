#pragma once

#include <pprofkit/profile/parse.hpp>

#include "import/text_input.hpp"

namespace pprofkit::profile {

bool may_be_main_program(std::string_view path);

// Reads lines like those of /proc/PID/maps, or the short "start-end: path (@offset) build-id", or
// "name=value", which defines $name. Others are ignored. Then gives each location its mapping.
void read_memory_map(LineReader& lines, ParsedProfile& parsed);

}  // namespace pprofkit::profile
