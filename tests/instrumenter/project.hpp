#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "run/run.hpp"
#include "support/testing.hpp"

namespace pprofkit::test {

using Words = std::vector<std::string>;
using Hits = std::map<std::string, std::int64_t>;
using Texts = std::set<std::string>;

Words operator+(Words words, const Words& more);
std::string instrumenter();
testing::AssertionResult contains(const std::string& text, const std::string& part);

// A folder of sources, built through the instrumenter into `app` by the compiler that the parameter names.
class Project : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  bool is_clang() const { return GetParam() == "clang"; }
  // With every warning an error.
  Words cc() const;
  Words cxx() const;

  void write(const std::string& name, std::string_view text) const { folder.write(name, text); }

  // Runs with `selection` and a state folder.
  base::ProcessResult instrument(const Words& arguments) const;
  base::ProcessResult launch(const Words& command) const { return instrument(Words{"--"} + command); }
  // These throw if the command fails.
  void build(const Words& command) const;
  run::Run record(const Words& options = {"--mode", "cpu"}) const;

  // Of a new run, by function.
  Hits hits() const;
  // The values that the label has on the allocations of a new run.
  Texts label_values(const std::string& key, const Words& options = {}) const;
  // A column of the last run's heap profile, by the value of a label, or else by the innermost function.
  Hits heap(const std::string& column, const std::string& key = "") const;
  // Reasons by function.
  std::map<std::string, std::string> skipped() const;

  TempFolder folder;
  Words selection;

 private:
  std::string suffix_;
};

}  // namespace pprofkit::test

#define WITH_EACH_COMPILER(suite)                                    \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("gcc", "clang"), \
                           [](const auto& compiler) { return compiler.param; })
