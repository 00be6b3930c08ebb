#include <csignal>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

base::ProcessResult run_profilers(const TempFolder& folder,
                                  std::map<std::string, std::optional<std::string>> environment) {
  return base::run_process({.arguments = {subject("labels"), "profilers", "first", "second"},
                            .environment = std::move(environment),
                            .directory = folder.path()});
}

TEST(Profiler, RecordsItsOwnBlockWithAnUnseenRecorder) {
  const TempFolder folder;
  Facts facts = read_facts(run_profilers(folder, {}).output);
  EXPECT_EQ(facts["recording"], 2);
  EXPECT_EQ(facts["written"], 2);
  EXPECT_EQ(facts["no_children"], 1);
  EXPECT_FALSE(fs::exists(folder / "unused"));
  for (const std::string name : {"first", "second"}) {
    const RunFolder run(folder / name);
    EXPECT_NEAR(run.sum("cpu"), facts[name], run.cpu_tolerance());
    EXPECT_NEAR(run.sum("cpu", {.under = "work", .labels = {{"set", "before"}, {"phase", "early"}}}),
                facts[name], run.cpu_tolerance());
    EXPECT_NEAR(run.run().states.at(0).cpu_ns, facts[name], run.cpu_tolerance());
  }
  EXPECT_EQ(RunFolder(folder / "second").slices(), "second@0");
}

TEST(Profiler, YieldsToTheEnvironment) {
  const TempFolder folder;
  run_profilers(folder, {{"PPROFKIT_MODE", "wall"}, {"PPROFKIT_OUTPUT", "chosen"}});
  EXPECT_THAT(RunFolder(folder / "chosen").run().modes, ::testing::ElementsAre(run::Mode::wall));
  EXPECT_EQ(RunFolder(folder / "chosen").sum("wall", {.under = "before"}), 0);
  EXPECT_FALSE(fs::exists(folder / "first"));

  const base::ProcessResult off = run_profilers(folder, {{"PPROFKIT_MODE", "off"}});
  EXPECT_EQ(read_facts(off.output).at("recording"), 0);
  EXPECT_EQ(off.errors, "");
}

TEST(Profiler, OnlyJoinsARecorder) {
  Recorded run({"--mode", "cpu"}, {subject("labels"), "profilers", "first", "second"},
               {{"PPROFKIT_MODE", "mem"}});
  EXPECT_EQ(run.facts["recording"], 2);
  EXPECT_FALSE(fs::exists(run.scratch / "first"));
  EXPECT_NEAR(run.sum("cpu", {.under = "after"}), 100 * ms, run.cpu_tolerance(2));
}

TEST(Profiler, SaysWhyItCannotRecordAndTheProgramGoesOn) {
  const TempFolder folder;
  for (const auto& [variable, message] :
       {std::pair{"PPROFKIT_RECORDER", "bogus cannot be run"}, {"PPROFKIT_MODE", "'bogus' is not a mode"}}) {
    const base::ProcessResult result = run_profilers(folder, {{variable, "bogus"}});
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(read_facts(result.output).at("recording"), 0);
    EXPECT_THAT(result.errors, HasSubstr(message));
  }
}

TEST(Profiler, FilesAreThereWhenTheProgramExitsInsideIt) {
  const TempFolder folder;
  Facts facts = read_facts(output_of({subject("labels"), "profiled_end", folder.path(), "exit"}));
  const RunFolder run(folder.path());
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), facts["work"], run.cpu_tolerance());
}

TEST(Profiler, ProfileOutlivesAKill) {
  const TempFolder folder;
  const base::ProcessResult result = run({subject("labels"), "profiled_end", folder.path(), "kill"});
  EXPECT_EQ(result.signal, SIGKILL);
  ASSERT_TRUE(eventually([&] { return fs::exists(folder / "run.json"); }));
  const RunFolder run(folder.path());
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), read_facts(result.output)["work"], run.cpu_tolerance());
}

TEST(Profiler, ChildThatOutlivesItIsAddedToTheFiles) {
  const TempFolder folder;
  output_of({subject("labels"), "profiled_end", folder.path(), "fork"});
  EXPECT_GT(RunFolder(folder.path()).sum("cpu", {.under = "work"}), 0);
  EXPECT_TRUE(eventually([&] {
    const RunFolder run(folder.path());
    return static_cast<double>(run.sum("cpu", {.under = "after"})) > 300 * ms - run.cpu_tolerance();
  }));
}

TEST(Profiler, MayStopWhileAnotherThreadForks) {
  const TempFolder folder;
  EXPECT_EQ(read_facts(output_of({subject("labels"), "fork_while_stopping", folder.path()})).at("failures"),
            0);
}

std::vector<fs::path> snapshots_in(const TempFolder& folder) {
  std::vector<fs::path> snapshots;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.path())) {
    if (entry.path().filename().string().starts_with("snapshot-")) {
      snapshots.push_back(entry);
    }
  }
  return snapshots;
}

TEST(Snapshot, ComesOnACallOrASignalAndStopsNothing) {
  const TempFolder folder;
  base::Process recorder(
      {.arguments = record_command(folder.path(), {"--mode", "cpu,mem"}, {subject("labels"), "snapshots"})});
  wait_until_ready(recorder);
  ASSERT_TRUE(eventually([&] { return snapshots_in(folder).size() == 1; }));
  const RunFolder first(snapshots_in(folder)[0]);
  EXPECT_NEAR(first.sum("cpu", {.under = "before"}), read_facts(recorder.output())["before"],
              first.cpu_tolerance());
  EXPECT_EQ(first.run().tasks.at(0).name, "slow");
  recorder.signal(SIGUSR1);
  EXPECT_TRUE(eventually([&] { return snapshots_in(folder).size() == 2; }));
  recorder.signal(SIGTERM);
  EXPECT_EQ(recorder.wait().status, 128 + SIGTERM);
}

TEST(FlightRecorder, KeepsTheLastSecondsForASlowTaskAndForACrash) {
  const TempFolder folder;
  base::Process recorder(
      {.arguments = record_command(folder.path(), {"--flight-recorder", "0.5", "--slow-task", "100ms"},
                                   {subject("labels"), "snapshots"})});
  const int program = wait_until_ready(recorder);
  ASSERT_TRUE(eventually(
      [&] { return recorder.errors().find("a task took over 100 ms: wrote") != std::string::npos; }));
  kill(program, SIGKILL);
  recorder.wait();
  EXPECT_EQ(RunFolder(snapshots_in(folder).at(0)).slices(), "still open@0");
  EXPECT_EQ(RunFolder(folder.path()).slices(), "still open@0");
}

// Runs the scenario until the recorder has written a snapshot for this reason, and returns its slices.
std::string slices_written_when(const std::string& scenario, const std::vector<std::string>& options,
                                const std::string& reason) {
  const TempFolder folder;
  base::Process recorder(
      {.arguments = record_command(folder.path(), options, {subject("labels"), scenario})});
  const int program = wait_until_ready(recorder);
  EXPECT_TRUE(eventually([&] { return recorder.errors().find(reason + ": wrote") != std::string::npos; }));
  kill(program, SIGKILL);
  recorder.wait();
  EXPECT_EQ(snapshots_in(folder).size(), 1);
  return RunFolder(snapshots_in(folder).at(0)).slices();
}

TEST(FlightRecorder, IsWrittenWhenAWorkerDiesAndTheProgramGoesOn) {
  EXPECT_THAT(slices_written_when("crashing_worker", {"--flight-recorder", "100"}, "crashed or was killed"),
              HasSubstr("last words@0"));
}

TEST(FlightRecorder, IsWrittenForATaskThatNeverEnds) {
  EXPECT_THAT(slices_written_when("stuck_task", {"--flight-recorder", "1", "--slow-task", "100ms"},
                                  "a task took over 100 ms"),
              HasSubstr("waiting@0"));
}

class Sanitized : public ::testing::TestWithParam<std::string> {};

TEST_P(Sanitized, ConcurrentUseIsClean) {
  const TempFolder folder;
  // ThreadSanitizer cannot lay out its memory under the widest address randomization.
  const base::ProcessResult result =
      base::run_process({.arguments = {"setarch", "-R", subject("concurrent_" + GetParam()), folder.path()},
                         .environment = {{"PPROFKIT_RECORDER", pprofkit_program()},
                                         {"PPROFKIT_QUIET", "1"},
                                         {"TSAN_OPTIONS", "halt_on_error=1"}}});
  EXPECT_EQ(result.errors, "");
  EXPECT_EQ(result.status, 0);
  const run::Run run = RunFolder(folder.path()).run();
  EXPECT_EQ(run.tasks.size(), 3);
  EXPECT_GT(run.totals.heap_samples, 0);
  EXPECT_GT(run.totals.slices, 1000);
}

INSTANTIATE_TEST_SUITE_P(Runtime, Sanitized, ::testing::Values("thread", "address"));

}  // namespace
}  // namespace pprofkit::test
