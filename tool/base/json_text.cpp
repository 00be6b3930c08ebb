#include "base/json_text.hpp"

#include <nlohmann/json.hpp>

namespace pprofkit::base {

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_number(double value) {
  return nlohmann::json(value).dump();
}

}  // namespace pprofkit::base
