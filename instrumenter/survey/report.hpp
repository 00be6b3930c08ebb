#pragma once

#include <compare>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rewrite/plan.hpp"

namespace pprofkit::instrument {

struct Placed {
  std::string file;
  int line = 0;
  std::string name;
  Kind kind = Kind::scope;
  std::string key;
  std::string automatic_pattern;  // Empty if the user chose it.

  auto operator<=>(const Placed&) const = default;
};

struct Skipped {
  std::string file;
  int line = 0;
  std::string name;
  std::string reason;

  auto operator<=>(const Skipped&) const = default;
};

struct Report {
  std::set<Placed> probes;
  std::set<Skipped> skipped;
  std::set<std::string> warnings;
  std::vector<std::string> errors;
};

// Nothing stands for all of them.
using Workload = std::optional<std::string>;

// What the plans hold, each function once.
Report summarize(const std::vector<Plan>& plans, const Workload& workload);

// One for each label whose expression compiled in none of its functions, and each pattern of a pool that has
// functions but no probe.
std::vector<std::string> expression_errors(const std::vector<Plan>& plans, const Workload& workload);

// The summary of a whole project's plans, with the faults of the selection.
Report check(const std::vector<Plan>& plans, const Selection& selection, const Workload& workload);

std::string name_rule(const Rule& rule);
std::string describe(const Skipped& function);
std::string parse_warning(const Plan& plan);

}  // namespace pprofkit::instrument
