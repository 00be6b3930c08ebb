#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

namespace pprofkit::base {

// Gives `write` a stream to the file, which appears whole or not at all; to standard output if the name is
// empty or "-".
void write_output(const std::filesystem::path& file, const std::function<void(std::ostream&)>& write);

}  // namespace pprofkit::base
