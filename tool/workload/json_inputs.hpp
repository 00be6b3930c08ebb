#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "run/run.hpp"

// What other programs tell a workload in JSON.
namespace pprofkit::workload {

struct ListedTest {
  std::string name;
  std::vector<std::string> command;  // Empty while its program is not built.
  std::map<std::string, std::vector<std::string>> properties;
};

// From the output of `ctest --show-only=json-v1`.
std::vector<ListedTest> parse_test_list(std::string_view json);

struct ListedScopes {
  std::map<std::string, std::string> automatic;  // For each function's name, the pattern that chose it.
  bool has_named = false;                        // The user chose some.
};

// From the report of `pprofkit-instrument gather`.
ListedScopes read_listed_scopes(const std::filesystem::path& report);

// Adds what only the instrumenter knows, from the report of `pprofkit-instrument gather`: the probes that
// never fired, the skipped functions and its warnings.
void add_instrumenter_report(const std::filesystem::path& report, run::Run& run);

}  // namespace pprofkit::workload
