#pragma once

#include <cmath>

#include "check/check.hpp"
#include "check/printing.hpp"
#include "cli/command.hpp"

// What `check` and `compare` have in common.
namespace pprofkit::cli {

struct VerdictArguments {
  check::Request request;
  void (*print)(const check::Comparison&, std::ostream&) = check::print_comparison;
  std::filesystem::path output;
  bool require_samples = false;
};

// Without the sign, 0.05 could mean 5% or 0.05%, and a gate must not guess.
template <typename T>
Target percentage_target(T* fraction) {
  return [fraction](const std::string& text) {
    double number = 0;
    read_value(text.ends_with('%') ? text.substr(0, text.size() - 1) : text, number);
    if (!std::isfinite(number) || number < 0 || (!text.ends_with('%') && number > 0 && number < 1)) {
      throw Error("expected a percentage such as 5% or 0.5%, but found \"" + text + "\"");
    }
    *fraction = number / 100;
  };
}

void add_verdict_options(std::vector<Option>& list, VerdictArguments& arguments);

// Prints the comparison, and returns the exit status.
int announce(const check::Comparison& comparison, const VerdictArguments& arguments);

}  // namespace pprofkit::cli
