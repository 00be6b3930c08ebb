#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "select/selection.hpp"

// The instrumenter's private formats are CBOR, because paths and compiler flags need not be UTF-8.
namespace pprofkit::instrument {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rule, workload, kind, pattern, key, expression, is_automatic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Selection, roots, workloads, rules)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Suspension, keyword, operand, end, is_yield, keeps_operand, feeds_call)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coroutine, result, suspensions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Returns, obstacle, stretches, comma_values)

inline std::string to_cbor(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return bytes;
}

}  // namespace pprofkit::instrument
