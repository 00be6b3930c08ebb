// `check` and `compare` on real recordings.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "base/format.hpp"
#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

base::ProcessResult check_runs(const Recorded& before, const Recorded& after,
                               std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"check", "--base", before / "", after / ""});
  return run_pprofkit(options);
}

Recorded benchmark_run(const char* step, const std::vector<std::string>& options = {},
                       const std::string& more = "") {
  return {options,
          {"sh", "-c", "\"$0\" --benchmark_min_time=0.2 " + more, subject("benchmarks")},
          {{"STEP", step}}};
}

TEST(Benchmarks, AreJudgedByTheCostOfAnIteration) {
  const Recorded quick = benchmark_run("5");
  const run::Task task = quick.run().tasks.at(0);
  EXPECT_EQ(task.name, "step");
  const std::int64_t iteration_ns = task.cpu_ns.total / task.iterations.value();
  EXPECT_NEAR(iteration_ns, 5 * ms, ms);
  EXPECT_THAT(quick.result.errors, HasSubstr("Benchmarks, for each iteration"));

  const Recorded slow = benchmark_run("15");
  const base::ProcessResult result = check_runs(quick, slow);
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.output, ContainsRegex("regression .* benchmark, per iteration +step"));
  EXPECT_EQ(check_runs(slow, quick).status, 0);

  std::filesystem::remove(quick / "run.json");
  EXPECT_THAT(check_runs(quick, slow).errors, HasSubstr("do not say how many iterations"));
}

TEST(Benchmarks, OfEveryProcessAreReadAndTheUsersOwnReportStays) {
  const Recorded twice = benchmark_run("20", {}, "; STEP=40 \"$0\" --benchmark_min_time=0.2");
  EXPECT_NEAR(twice.run().tasks.at(0).cpu_ns.max, 40 * ms, 4 * ms);
  EXPECT_LT(twice.run().tasks.at(0).cpu_ns.total / twice.run().tasks.at(0).count, 35 * ms);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(twice / ""), {}), 2);

  const Recorded own({}, {subject("benchmarks"), "--benchmark_min_time=0.05", "--benchmark_out=mine.json"},
                     {{"STEP", "5"}});
  EXPECT_EQ(nlohmann::json::parse(read_file(own.scratch / "mine.json"))["benchmarks"][0]["iterations"],
            own.run().tasks.at(0).count);
}

TEST(Benchmarks, HaveNoHeapToJudgeUnlessTheirWorkIsFixed) {
  const base::ProcessResult result =
      check_runs(benchmark_run("5", {"--mode=mem"}), benchmark_run("15", {"--mode=mem"}));
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("Iterations(N)"));
}

TEST(RealGate, ABlindHeapIsRefused) {
  const Recorded blind({"--mode=mem"}, {subject("allocations_static_jemalloc"), "every_form"});
  ASSERT_TRUE(blind.has_fact("heap_not_seen"));
  const base::ProcessResult result = check_runs(blind, blind);
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("there is no verdict"));
}

TEST(RealGate, IdenticalHeapsPassWhoeverAllocatedLast) {
  const auto record = [](const char* interval) {
    return Recorded({"-q", "--mode=mem", "--heap-interval", interval},
                    {subject("brief"), "allocations", "ls / >/dev/null"});
  };
  EXPECT_EQ(check_runs(record("exact"), record("exact")).status, 0);
  int alarms = 0;
  for (int pair = 0; pair < 12; ++pair) {
    alarms += check_runs(record("auto"), record("auto")).status;
  }
  EXPECT_LE(alarms, 3);
}

TEST(RealGate, RepeatedRunsAreJudgedByTheirMean) {
  const std::vector<std::string> command{subject("brief"), "allocations"};
  const Recorded once({"--mode=mem", "--heap-interval=exact"}, command);
  const Recorded thrice({"--mode=mem", "--heap-interval=exact", "--repeat=3"}, command);
  EXPECT_THAT(check_runs(once, thrice).output, HasSubstr("The total stayed at"));
}

std::string turns(int milliseconds) {
  return base::shell_quote(subject("brief")) + " turns " + std::to_string(milliseconds) + " 0";
}

// The subject uses up a set amount of CPU time, so no machine can make these noisy.
TEST(Compare, NamesTheChangeAndWhatExplainsItInEveryForm) {
  const TempFolder folder;
  const std::string more = turns(100) + "; " + base::shell_quote(subject("brief")) + " takes_signal";
  const auto result = run_pprofkit({"compare", "--keep", "kept", turns(100), more}, folder.path());
  EXPECT_EQ(result.status, 1) << result.errors;
  EXPECT_THAT(result.output,
              ContainsRegex("^2[0-9.]+% slower \\([0-9.]+ to [0-9.]+\\); `(heavy|spin)` explains it"));
  const auto json = nlohmann::json::parse(read_file(folder / "kept/comparison.json"));
  EXPECT_LT(json["rows"][0]["low"], json["rows"][0]["change"]);
  EXPECT_GT(json["rows"][0]["high"], json["rows"][0]["change"]);
  EXPECT_THAT(read_file(folder / "kept/comparison.md"), HasSubstr(json["summary"].get<std::string>()));
  EXPECT_EQ(RunFolder(folder / "kept").run().comparison, json["summary"].get<std::string>());
  EXPECT_EQ(RunFolder(folder / "kept/previous").run().runs.size(), json["runs_before"]);
  EXPECT_TRUE(std::filesystem::exists(folder / "kept/report.html"));

  const auto faster = run_pprofkit({"compare", "--mode=cpu", more, turns(100)});
  EXPECT_EQ(faster.status, 0);
  EXPECT_THAT(faster.output, HasSubstr("% faster ("));
}

TEST(Compare, WallModeIsTheTimeThatPasses) {
  const auto result = run_pprofkit({"compare", "--mode=wall", "--time-limit=10s", "sleep 0.05", "sleep 0.5"});
  EXPECT_EQ(result.status, 1) << result.output;
}

TEST(Compare, DoesNotRepeatAWarningForEachRun) {
  const auto result = run_pprofkit({"compare", "--time-limit=1s", "sleep 0.01", "sleep 0.01"});
  const std::vector<std::string> lines = base::split(result.errors, '\n');
  const auto is_warning = [](const std::string& line) { return line.find("no samples") != line.npos; };
  EXPECT_THAT(std::ranges::count_if(lines, is_warning), AllOf(::testing::Ge(1), ::testing::Le(4)));
}

TEST(Compare, AFailingCommandIsAnErrorWithItsMessage) {
  const auto result = run_pprofkit({"compare", "true", "echo no such input >&2; exit 3"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors,
              AllOf(HasSubstr("the new version"), HasSubstr("status 3"), HasSubstr("no such input")));
}

}  // namespace
}  // namespace pprofkit::test
