#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pprofkit/profile/pprof.hpp>

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "profile/example_profiles.hpp"
#include "support/testing.hpp"

namespace pprofkit::test {

using Arguments = std::vector<std::string>;

Arguments operator+(Arguments left, const Arguments& right);

struct Cost {
  std::int64_t flat = 0;
  std::int64_t cum = 0;

  bool operator==(const Cost&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Cost& cost);

// What --text says, ours or pprof's. Values must be whole numbers, whose unit is left out.
struct Top {
  std::string total;
  std::map<std::string, Cost> rows;  // By name, with its mark of inlining.
};

Top parse_top(const std::string& text);

// The program's total, and the sum of the functions' own costs, as callgrind_annotate reads them.
std::pair<std::int64_t, std::int64_t> callgrind_totals(const std::filesystem::path& file);

// Runs pprofkit in a scratch folder.
class ReportTest : public testing::Test {
 protected:
  std::string save(const std::string& name, const profile::Profile& profile) const;

  base::ProcessResult try_report(const Arguments& arguments) const;
  // Throws unless it succeeds.
  std::string report(const Arguments& arguments) const;
  // The message, if it exits 2 and prints nothing on standard output.
  std::string error_of_report(const Arguments& arguments) const;
  Top top(const Arguments& arguments) const;

  TempFolder folder;
};

}  // namespace pprofkit::test
