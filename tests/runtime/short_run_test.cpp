// Enough samples of a short program, and errors that hold.

#include <cmath>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "record/fast_sampling.hpp"
#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

bool can_sample_fast() {
  return record::highest_fast_frequency() >= 4000;
}

nlohmann::json node_of(const Recorded& run, const std::string& name, const std::string& type = "cpu") {
  const auto report = nlohmann::json::parse(
      output_of({pprofkit_program(), "report", "--json", "--trim=false", "--sample_index", type, run / ""}));
  for (const nlohmann::json& node : report["nodes"]) {
    if (node["name"] == name) {
      return node;
    }
  }
  return {{"cum", 0}, {"cum_error", 0}, {"cum_samples", 0}, {"cum_kernel", 0}};
}

double errors_off(const Recorded& run, const std::string& name, const std::string& type = "cpu") {
  const nlohmann::json node = node_of(run, name, type);
  return std::abs(node["cum"].get<double>() - static_cast<double>(run.facts[name])) /
         node["cum_error"].get<double>();
}

TEST(ShortRun, GetsHundredsOfSamplesOrIsToldHowTo) {
  for (const bool allows_perf : {true, false}) {
    const Recorded run({}, {subject("brief"), "turns", "120", "0"},
                       {{"PPROFKIT_PERF", allows_perf ? "1" : "0"}});
    const bool is_fast = allows_perf && can_sample_fast();
    EXPECT_NEAR(run.sum("cpu"), run.facts["cpu"], 2 * ms);
    EXPECT_EQ(run.sum("samples") > 300, is_fast);
    EXPECT_EQ(run.result.errors.find("use --repeat") == std::string::npos, is_fast) << run.result.errors;
  }
}

TEST(ShortRun, TheFastStartIsPaidOnceForAllProcesses) {
  const Recorded run({},
                     {"sh", "-c", R"(for each in 1 2 3 4 5 6; do "$0" turns 250 0; done)", subject("brief")});
  EXPECT_LE(run.run().totals.fast_samples, 950);
  EXPECT_EQ(run.run().totals.fast_samples > 500, can_sample_fast());
}

class Rate : public ::testing::TestWithParam<const char*> {};

TEST_P(Rate, KernelTimeHasItsShareAndItsLabel) {
  const Recorded run({"--frequency", GetParam()}, {subject("brief"), "turns", "1500", "1"});
  EXPECT_NEAR(run.sum("cpu"), run.facts["cpu"], 0.01 * run.facts["cpu"]);
  for (const char* function : {"light", "heavy", "in_kernel"}) {
    EXPECT_LT(errors_off(run, function), 4) << function;
  }
  const auto kernel_share = [&](const char* function) {
    const nlohmann::json node = node_of(run, function);
    return node["cum_kernel"].get<double>() / node["cum"].get<double>();
  };
  EXPECT_GT(kernel_share("in_kernel"), 0.8);
  EXPECT_LT(kernel_share("heavy"), 0.15);
  EXPECT_GT(run.sum("cpu", {.labels = {{"cpu_mode", "kernel"}}}), 0);

  const int asked_hz = std::stoi(GetParam());
  const bool is_reached = asked_hz <= std::max(250, record::highest_fast_frequency());
  EXPECT_EQ(run.has_fact("frequency_lowered"), !is_reached);
  if (is_reached && asked_hz > 250) {
    EXPECT_GT(run.sum("samples"), asked_hz * 3 / 4);
  }
}

INSTANTIATE_TEST_SUITE_P(ShortRun, Rate, ::testing::Values("250", "2000", "10000"));

TEST(ShortRun, FastSamplesCutNoWaitShortAndHoldNoDescriptor) {
  const Recorded run({"--frequency", "10000"}, {subject("brief"), "waits"});
  EXPECT_EQ(run.facts["interrupted"], 0);
  EXPECT_EQ(run.facts["first_descriptor"],
            read_facts(output_of({subject("brief"), "waits"}))["first_descriptor"]);
  EXPECT_GT(run.sum("cpu", {.under = "light"}), 0);
}

TEST(ShortRun, AProgramThatTakesTheSignalGetsNoFastOneAndIsStillSampled) {
  const Recorded run({"--frequency", "4000"}, {subject("brief"), "takes_signal"});
  EXPECT_EQ(run.facts["handled"], 0);
  EXPECT_NEAR(run.sum("cpu", {.under = "heavy"}), run.facts["heavy"], run.cpu_tolerance());
  EXPECT_TRUE(run.has_fact("frequency_lowered"));
}

// An interval that holds 95% of the time fails these less than once in a hundred thousand runs.
TEST(Errors, OfCpuTimeCoverTheTruth) {
  for (const char* allows_perf : {"1", "0"}) {
    int covered = 0;
    for (int count = 0; count < 20; ++count) {
      const Recorded run({"-q"}, {subject("brief"), "turns", "200", "1"}, {{"PPROFKIT_PERF", allows_perf}});
      covered += (errors_off(run, "heavy") <= 2 ? 1 : 0) + (errors_off(run, "in_kernel") <= 2 ? 1 : 0);
    }
    EXPECT_GE(covered, 29) << "of 40, with PPROFKIT_PERF=" << allows_perf;
  }
}

TEST(Errors, OfTheHeapCoverTheTruthAndAreNoWider) {
  int within_two = 0;
  int within_half = 0;
  for (int count = 0; count < 40; ++count) {
    const Recorded run({"-q", "--mode", "mem"}, {subject("brief"), "allocations"});
    for (const char* function : {"early", "bulk", "late"}) {
      const double errors = errors_off(run, function, "alloc_space");
      within_two += errors <= 2 ? 1 : 0;
      within_half += errors <= 0.5 ? 1 : 0;
    }
  }
  EXPECT_GE(within_two, 100) << "of 120";
  EXPECT_LE(within_half, 72) << "of 120, where 46 are due";
}

TEST(Errors, TheHeapsSamplesAreCountedAndAnExactHeapHasNone) {
  const Recorded sampled({"--mode", "mem"}, {subject("brief"), "allocations", "ls >/dev/null"});
  const auto report =
      nlohmann::json::parse(output_of({pprofkit_program(), "report", "--json", sampled / ""}));
  const run::Totals totals = sampled.run().totals;
  EXPECT_NEAR(report["samples"], totals.heap_samples, 0.02 * totals.heap_samples);
  EXPECT_NEAR(report["error"], totals.allocated_bytes_error, 0.05 * totals.allocated_bytes_error);
  EXPECT_THAT(output_of({pprofkit_program(), "report", "--tags", sampled / ""}), Not(HasSubstr("interval")));

  const Recorded exact({"--mode", "mem", "--heap-interval", "exact"}, {subject("brief"), "allocations"});
  EXPECT_EQ(node_of(exact, "late", "alloc_space")["cum_error"], 0);
  EXPECT_THAT(exact.result.errors, Not(HasSubstr("+/-")));
}

TEST(Repeat, AddsRunsUpAndKeepsEach) {
  const Recorded run({"--repeat", "3"}, {subject("brief"), "turns", "100", "0"});
  EXPECT_NEAR(run.sum("cpu"), run.facts["cpu"], 6 * ms);
  const std::vector<run::Repetition> runs = run.run().runs;
  ASSERT_EQ(runs.size(), 3);
  EXPECT_EQ(runs[0].cpu_ns + runs[1].cpu_ns + runs[2].cpu_ns, run.sum("cpu"));
  EXPECT_EQ(runs[2].cpu_samples > 250, can_sample_fast());
}

TEST(Repeat, GivesEachRunTheSameInput) {
  const TempFolder folder;
  const std::string sum = output_of({"sh", "-c", "seq 100000 | tee numbers | cksum"}, folder.path());
  const auto shell = [&](const std::string& line) {
    return output_of({"sh", "-c", line, pprofkit_program()}, folder.path());
  };
  EXPECT_EQ(shell(R"("$0" record -q --repeat 3 -- cksum <numbers)"), sum + sum + sum);
  EXPECT_EQ(shell(R"(cat numbers | "$0" record -q --repeat 3 -- cksum)"), sum + sum + sum);
  EXPECT_EQ(shell(R"(yes | "$0" record -q --repeat 2 -- head -n 1)"), "y\ny\n");
  // This pipe never ends.
  EXPECT_EQ(shell(R"(mkfifo silent; "$0" record -q --repeat 2 -- echo ran <>silent)"), "ran\nran\n");
}

TEST(Repeat, EachRunInheritsWhatTheFirstDid) {
  const std::string output = output_of(
      {"sh", "-c",
       R"(trap '' HUP; ulimit -Sn 500; "$0" record -q --repeat 2 -- grep -hE 'SigIgn|open files' /proc/self/status /proc/self/limits)",
       pprofkit_program()},
      TempFolder().path());
  EXPECT_THAT(output, HasSubstr(" 500 "));
  EXPECT_EQ(output.substr(0, output.size() / 2), output.substr(output.size() / 2));
}

TEST(Repeat, StopsAtAFailureAndKeepsItsStatus) {
  const Recorded run({"--repeat", "5"}, {"sh", "-c", "test ! -e ran || exit 7; touch ran"});
  EXPECT_EQ(run.result.status, 7);
  EXPECT_EQ(run.run().runs.size(), 2);
  EXPECT_THAT(run.warnings(), HasSubstr("run 2 of 5 failed"));
}

}  // namespace
}  // namespace pprofkit::test
