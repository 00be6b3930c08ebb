#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rewrite/plan.hpp"

namespace pprofkit::instrument {

struct Edit {
  std::size_t offset = 0;
  std::size_t removed = 0;
  std::string text;
};

// Edits at one offset keep their order.
std::string apply_edits(std::string_view text, const std::vector<Edit>& edits);

// By file. They put macros, and the wrappers of a coroutine's suspensions, on existing lines.
std::map<std::string, std::vector<Edit>> probe_edits(const std::vector<Probe>& probes);

// The header that defines those macros.
std::string probe_definitions(const std::vector<Probe>& probes);

std::string string_literal(std::string_view text);

}  // namespace pprofkit::instrument
