#pragma once

#include <pprofkit/profile/text.hpp>

#include <string>
#include <string_view>

namespace pprofkit::base {

// Printable, and if that is longer than `max_bytes`, cut there and ended with "...".
inline std::string shortened(std::string_view text, std::size_t max_bytes) {
  const std::string whole = printable(text);
  return whole.size() <= max_bytes ? whole : std::string(truncate_utf8(whole, max_bytes)) + "...";
}

}  // namespace pprofkit::base
