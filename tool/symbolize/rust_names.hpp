#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "symbolize/names.hpp"

namespace pprofkit::symbolize {

// Nothing unless it is a Rust symbol, in the legacy mangling or in v0. Only the full style keeps a legacy
// symbol's hash, and the brief one leaves out a function's generic arguments.
std::optional<std::string> rust_name(std::string_view symbol, NameStyle style);

}  // namespace pprofkit::symbolize
