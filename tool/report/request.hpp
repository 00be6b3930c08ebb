#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/options.hpp"
#include "load/load.hpp"

namespace pprofkit::report {

// All that `pprofkit report` was asked for.
struct Request {
  // One of all_formats(), or tasks, states, scopes, summary or chrome.
  std::string format = "text";
  bool as_json = false;  // The format's figures, in place of its text.
  std::vector<std::string> sources;
  std::filesystem::path output;  // Standard output if empty.
  load::LoadOptions loading;
  analysis::Options options;
};

// Whether it is a table, and so combines with --json.
bool has_json_form(std::string_view format);

// Prints warnings on standard error.
void run_report(const Request& request);

}  // namespace pprofkit::report
