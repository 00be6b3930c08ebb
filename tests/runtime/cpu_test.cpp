#include <cmath>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/format.hpp"
#include "record/arena/shared_arena.hpp"
#include "record/collect/collector.hpp"
#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::HasSubstr;

void expect_total(const RunFolder& run, std::int64_t kernel_count) {
  EXPECT_NEAR(run.sum("cpu"), kernel_count, 0.02 * static_cast<double>(kernel_count));
}

class Frequency : public ::testing::TestWithParam<const char*> {};

TEST_P(Frequency, EveryKindOfThreadGetsItsShare) {
  Recorded run({"--frequency", GetParam()}, {subject("threads"), "kinds"}, {{"START_EARLY_THREAD", "1"}});
  expect_total(run, run.facts["cpu"]);
  for (const char* function :
       {"std_thread_work", "pthread_work", "c11_work", "masked_work", "library_work", "early_work"}) {
    EXPECT_NEAR(run.sum("cpu", {.under = function}), run.facts.at(function), 0.15 * 300 * ms) << function;
  }
  EXPECT_EQ(run.sum("cpu", {.under = "std_thread_work", .labels = {{"thread", "standard"}}}),
            run.sum("cpu", {.under = "std_thread_work"}));
  EXPECT_EQ(run.facts["c11_result"], -7);
  EXPECT_EQ(run.warnings().find("frequency was lowered") != std::string::npos,
            std::string(GetParam()) == "4000");
}

INSTANTIATE_TEST_SUITE_P(Cpu, Frequency, ::testing::Values("50", "250", "4000"));

TEST(Cpu, ThreadsShorterThanATickGetTheirShare) {
  Recorded run({}, {subject("threads"), "short_threads"});
  expect_total(run, run.facts["cpu"]);
  EXPECT_NEAR(run.sum("cpu", {.under = "short_work"}), run.facts["short_work"], 0.1 * 1000 * ms);
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance());
}

void expect_shares(const RunFolder& run, Facts& facts, double tolerance) {
  expect_total(run, facts["cpu"]);
  const auto expect_share = [&](const Where& where, const std::string& fact) {
    EXPECT_NEAR(static_cast<double>(run.sum("cpu", where)) / static_cast<double>(run.sum("cpu")),
                static_cast<double>(facts.at(fact)) / static_cast<double>(facts["cpu"]), tolerance)
        << fact;
  };
  expect_share({.under = "system_calls"}, "system_calls");
  expect_share({.under = "arithmetic"}, "arithmetic");
  expect_share({.labels = {{"kind", "kernel"}}}, "system_calls");
  expect_share({.labels = {{"kind", "user"}}}, "arithmetic");
  expect_share({.labels = {{"thread", "light"}}}, "light");
  expect_share({.labels = {{"thread", "heavy"}}}, "heavy");
}

TEST(Cpu, SystemCallsLabelsAndThreadsGetTheirShares) {
  Recorded run({}, {subject("labels"), "shares", "3000"});
  expect_shares(run, run.facts, 4 * 0.5 / std::sqrt(run.sum("samples")));
}

TEST(Cpu, SharesAreWithinThreePointsUnprivilegedAndWithoutPerf) {
  RecordedUnprivileged run({}, {subject("labels"), "shares", "18000"});
  ASSERT_EQ(run.result.status, 0) << run.result.errors;
  expect_shares(run, run.facts, std::max(0.03, 4 * 0.5 / std::sqrt(run.sum("samples"))));
}

TEST(Cpu, SamplesAfterSleepsShareTheirTimeEqually) {
  const record::Options options;
  const record::SharedArena arena({.cpu_period_ns = 4 * ms});
  record::Books books{options, *arena};
  const auto collector = record::make_cpu_collector(books);
  const record::Process process;
  const record::Thread thread{process};
  for (const auto& [stack, cpu_ns] : {std::pair{1U, 1 * ms}, {2U, 9 * ms}, {2U, 2 * ms + 1}}) {
    collector->cpu_sample(thread,
                          {.place = {stack}, .record = {.amount = cpu_ns, .traits = {.after_sleep = true}}});
  }
  collector->settle();
  const record::TimeTotals& totals = *collector->time_totals();
  EXPECT_NEAR(totals.whole.at({1}).ns, 4 * ms, 1);
  EXPECT_EQ(totals.sum.ns, 12 * ms + 1);
}

TEST(Cpu, NoModeCutsAWaitShort) {
  Recorded run({"--mode", "cpu,mem,trace,wall"}, {subject("threads"), "single_waits"});
  EXPECT_EQ(run.facts.at("poll_result"), 0);
  EXPECT_EQ(run.facts.at("nanosleep_result"), 0);
  EXPECT_GE(run.facts["poll_ns"], 300 * ms);
  EXPECT_GE(run.facts["nanosleep_ns"], 300 * ms);
}

TEST(Cpu, PluginsAtOneAddressAreToldApart) {
  Recorded run({}, {subject("threads"), "plugins", subject("libplugin_a.so"), subject("libplugin_b.so")});
  ASSERT_EQ(run.facts["a_address"], run.facts["b_address"]);
  EXPECT_NEAR(run.sum("cpu", {.under = "plugin_a_work"}), run.facts["a"], run.cpu_tolerance());
  EXPECT_NEAR(run.sum("cpu", {.under = "plugin_b_work"}), run.facts["b"], run.cpu_tolerance());
}

TEST(Cpu, ProgramKeepsItsOwnSigprof) {
  Recorded run({}, {subject("threads"), "own_signal", "SIGPROF"});
  EXPECT_EQ(run.facts["was_default"], 1);
  EXPECT_GT(run.facts["handled"], 5);
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance());
}

TEST(Cpu, ProgramsHandlerForTheSamplingSignalGetsOnlyItsOwn) {
  Recorded run({}, {subject("threads"), "own_signal", "SIGURG"});
  EXPECT_EQ(run.facts["was_default"], 1);
  EXPECT_EQ(run.facts["handled"], 1);
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance());
}

TEST(Cpu, GperftoolsOwnProfilerWorksBesideOurs) {
  for (const char* preloaded : {"", "libprofiler.so.0"}) {
    const TempFolder folder;
    Recorded run({}, {"sh", "-c", "LD_PRELOAD=\"$LD_PRELOAD $0\" exec \"$@\"", preloaded, subject("threads"),
                      "gperftools", folder / "theirs"});
    ASSERT_EQ(run.result.status, 0) << run.result.errors;
    EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance());
    EXPECT_THAT(output_of({pprofkit_program(), "report", "--text", subject("threads"), folder / "theirs"}),
                HasSubstr(" work"));
  }
}

std::set<std::string> libraries_in(const std::string& maps) {
  std::set<std::string> libraries;
  for (const std::string& line : base::split(maps, '\n')) {
    if (line.find(".so") != std::string::npos) {
      libraries.insert(std::filesystem::path(line).filename());
    }
  }
  return libraries;
}

TEST(Cpu, NothingButTheRuntimeIsLoadedIntoTheProgram) {
  std::set<std::string> expected = libraries_in(output_of({"cat", "/proc/self/maps"}));
  expected.insert("libpprofkit.so");
  EXPECT_EQ(
      libraries_in(Recorded({"--mode", "cpu,mem,trace,wall"}, {"cat", "/proc/self/maps"}).result.output),
      expected);
}

TEST(Cpu, GperftoolsVariablesHaveNoEffect) {
  Recorded run({}, {subject("processes"), "end", "return"},
               {{"CPUPROFILE_REALTIME", "1"}, {"CPUPROFILE_PER_THREAD_TIMERS", "1"}});
  EXPECT_NEAR(run.sum("cpu", {.under = "__libc_start_main"}), run.facts["work"], run.cpu_tolerance());
}

TEST(Cpu, GoPprofShowsTheNamesAndLabels) {
  const Recorded run({"--mode", "cpu,mem,wall"}, {subject("labels"), "shares", "400"});
  for (const char* file : {"cpu.pprof", "wall.pprof"}) {
    EXPECT_THAT(go_pprof({"-symbolize=none", "-top", run / file}), HasSubstr(" system_calls"));
    EXPECT_THAT(go_pprof({"-symbolize=none", "-tags", run / file}), HasSubstr(": kernel"));
  }
  EXPECT_THAT(go_pprof({"-symbolize=none", "-top", run / "mem.pprof"}), HasSubstr("Type: alloc_space"));
}

class Stress : public ::testing::TestWithParam<std::tuple<const char*, const char*>> {};

// PPROFKIT_STRESS_SECONDS and --gtest_repeat make a soak of it.
TEST_P(Stress, AlwaysFinishes) {
  const auto [host, thrower] = GetParam();
  const char* seconds = std::getenv("PPROFKIT_STRESS_SECONDS");
  Recorded run({"--mode", "cpu,mem,trace,wall"}, {subject(host), seconds != nullptr ? seconds : "2",
                                                  subject(thrower), subject("libplugin_b.so")});
  ASSERT_EQ(run.result.status, 0) << run.result.errors;
  EXPECT_GT(run.facts["signals"], 5000);
  EXPECT_GT(run.sum("cpu", {.under = "repeat"}), 0);
  EXPECT_LT(run.sum("cpu", {.under = "[truncated]"}), run.sum("cpu") / 10);
}

INSTANTIATE_TEST_SUITE_P(Cpu, Stress,
                         ::testing::Values(std::tuple{"stress", "libplugin_a.so"},
                                           std::tuple{"stress", "libplugin_static.so"},
                                           std::tuple{"stress_tcmalloc", "libplugin_a.so"}));

}  // namespace
}  // namespace pprofkit::test
