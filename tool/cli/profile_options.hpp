#pragma once

#include <vector>

#include "analysis/options.hpp"
#include "base/format.hpp"
#include "cli/command.hpp"
#include "load/load.hpp"

// The options that the commands which read profiles share.
namespace pprofkit::cli {

void append_group(std::vector<Option>& list, const std::string& group, std::vector<Option> options);

// For values that come joined by a separator, or in several options.
template <typename T>
Target list_target(std::vector<T>* values, char separator) {
  return [values, separator](const std::string& text) {
    for (const std::string& part : base::split(text, separator)) {
      if (!part.empty()) {
        values->emplace_back(part);
      }
    }
  };
}

void add_input_options(std::vector<Option>& list, load::LoadOptions& loading);
void add_sample_type_options(std::vector<Option>& list, analysis::Options& options);
void add_filter_options(std::vector<Option>& list, analysis::Options& options);

}  // namespace pprofkit::cli
