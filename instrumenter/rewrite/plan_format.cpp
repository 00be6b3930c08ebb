#include "rewrite/plan_format.hpp"

#include <fmt/core.h>

#include "base/environment.hpp"
#include "rewrite/probe_code.hpp"
#include "select/cbor.hpp"

namespace pprofkit::instrument {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Invocation, words, directory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Vocabulary, words, heads, files, has_marker)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probe, kind, name, key, expression, file, line, offset, workloads,
                                   automatic_pattern, enumerators, parameters, coroutine, pattern, pool,
                                   returns, obstacle, rejection, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, invocation, source, product, selection, vocabulary, probes,
                                   matched_rules, parse_error, syntax_error)

namespace {

constexpr int plan_version = 6;

const std::string& plan_header() {
  static const std::string header = fmt::format(
      "pprofkit plan {} {} {:016x}\n", plan_version, base::version(),
      std::hash<std::string>()(probe_definitions({{.kind = Kind::coroutine}, {.kind = Kind::allocator}})));
  return header;
}

}  // namespace

std::string encode(const Plan& plan) {
  return plan_header() + to_cbor(plan);
}

std::optional<Plan> decode_plan(const std::string& bytes) {
  if (!bytes.starts_with(plan_header())) {
    return std::nullopt;
  }
  try {
    return nlohmann::json::from_cbor(bytes.substr(plan_header().size())).get<Plan>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace pprofkit::instrument
