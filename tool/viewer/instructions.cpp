#include "viewer/instructions.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "analysis/machine_code.hpp"

namespace pprofkit::viewer {
namespace {

constexpr std::size_t most_saved_functions = 60;
// A larger profile has its stacks merged to fit a saved report, and then its rows are not its samples.
constexpr std::size_t most_rows_with_saved_code = 500'000;

struct RowsOfInstruction {
  std::vector<std::size_t> own;
  std::vector<std::size_t> calls;
};

// For each instruction of each function in turn.
std::vector<RowsOfInstruction> rows_of(const profile::Profile& profile,
                                       const std::vector<analysis::MachineCode>& functions) {
  constexpr std::size_t none = SIZE_MAX;
  std::vector<std::size_t> instruction_at(profile.locations.size(), none);
  std::vector<RowsOfInstruction> rows;
  for (const analysis::MachineCode& function : functions) {
    for (const analysis::PlacedInstruction& instruction : function.instructions) {
      for (const profile::LocationId location : instruction.locations) {
        instruction_at[location] = rows.size();
      }
      rows.emplace_back();
    }
  }
  for (std::size_t row = 0; !rows.empty() && row < profile.samples.size(); ++row) {
    const auto stack = profile.samples[row].stack;
    for (std::size_t depth = 0; depth < stack.size(); ++depth) {
      if (instruction_at[stack[depth]] == none) {
        continue;
      }
      auto& [own, calls] = rows[instruction_at[stack[depth]]];
      if ((own.empty() || own.back() != row) && (calls.empty() || calls.back() != row)) {
        (depth == 0 ? own : calls).push_back(row);
      }
    }
  }
  return rows;
}

// By the cost of the samples that end in them or in what is inlined to them, and then by that of their
// callees.
std::vector<std::string> functions_by_cost(const profile::Profile& profile) {
  std::vector<std::pair<double, double>> by_location(profile.locations.size());
  const std::size_t column = profile.default_column();
  for (const profile::Sample sample : profile.samples) {
    for (std::size_t depth = 0; depth < sample.stack.size(); ++depth) {
      auto& [own, calls] = by_location[sample.stack[depth]];
      (depth == 0 ? own : calls) += std::abs(static_cast<double>(sample.values[column]));
    }
  }
  std::map<std::string, std::pair<double, double>> costs;
  for (profile::LocationId id = 0; id < by_location.size(); ++id) {
    for (const profile::Line& line : profile.locations[id].lines) {
      auto& [own, calls] = costs[profile.function_name(line.function)];
      own += by_location[id].first;
      calls += by_location[id].second;
    }
  }
  std::vector<std::string> names;
  names.reserve(costs.size());
  for (const auto& entry : costs) {
    names.push_back(entry.first);
  }
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) { return costs.at(name); });
  // The Source view opens at a function of the user's, whose cost may all be in the libraries that it calls.
  std::ranges::stable_sort(
      names | std::views::drop(most_saved_functions / 2), std::greater(),
      [&](const std::string& name) { return costs.at(name).first + costs.at(name).second; });
  return names;
}

}  // namespace

void Instructions::add(const std::string& set, profile::Profile profile) {
  if (files_) {
    profiles_[set] = std::move(profile);
  }
}

std::string Instructions::json_of(const std::string& set, const std::string& function) const {
  const auto found = profiles_.find(set);
  if (found == profiles_.end()) {
    return "null";
  }
  const std::vector<analysis::MachineCode> functions = analysis::find_machine_code(
      found->second, *files_, [&](std::string_view name) { return name == function; });
  const std::vector<RowsOfInstruction> rows = rows_of(found->second, functions);
  auto row = rows.begin();
  nlohmann::json list = nlohmann::json::array();
  for (const analysis::MachineCode& code : functions) {
    nlohmann::json instructions = nlohmann::json::array();
    const analysis::PlacedInstruction* before = nullptr;
    for (const analysis::PlacedInstruction& instruction : code.instructions) {
      nlohmann::json headings = nlohmann::json::array();
      for (const auto& [frame, depth] : headings_of(instruction, std::exchange(before, &instruction))) {
        headings.push_back(
            {{"depth", depth}, {"name", frame->name}, {"file", frame->file}, {"line", frame->line}});
      }
      instructions.push_back({{"address", fmt::format("{:x}", instruction.address)},
                              {"text", instruction.text},
                              {"headings", std::move(headings)},
                              {"own", row->own},
                              {"calls", row->calls}});
      ++row;
    }
    list.push_back({{"name", code.function},
                    {"binary", code.binary},
                    {"isPartial", code.is_partial},
                    {"problem", code.problem},
                    {"instructions", std::move(instructions)}});
  }
  return list.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::map<std::string, std::string> Instructions::costliest(std::size_t limit) const {
  std::map<std::string, std::string> saved;
  for (const auto& [set, profile] : profiles_) {
    if (profile.samples.empty() || profile.samples.size() > most_rows_with_saved_code) {
      continue;
    }
    std::size_t room = limit / profiles_.size();
    const std::vector<std::string> names = functions_by_cost(profile);
    for (const std::string& name : names | std::views::take(most_saved_functions)) {
      if (std::string json = json_of(set, name); json.size() <= room) {
        room -= json.size();
        saved[fmt::format("{} {}", set, name)] = std::move(json);
      }
    }
  }
  return saved;
}

}  // namespace pprofkit::viewer
