#include <unistd.h>

#include <csignal>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class Ending : public ::testing::TestWithParam<std::tuple<const char*, bool>> {};

TEST_P(Ending, KeepsTheCpuAndTheStatus) {
  const auto [how, with_handlers] = GetParam();
  std::vector<std::string> command{subject("processes"), "end", how};
  if (with_handlers) {
    command.emplace_back("handlers");
  }
  const base::ProcessResult plain = run(command);
  Recorded run({}, command);
  EXPECT_EQ(run.result.status, plain.status);
  EXPECT_EQ(plain.signal == SIGSEGV, std::string_view(how) == "segfault" && !with_handlers);
  const auto handled = [](const Facts& facts) { return facts.contains("handled") ? facts["handled"] : -1; };
  EXPECT_EQ(handled(run.facts), handled(read_facts(plain.output)));
  EXPECT_EQ(run.run().exit_signal.value_or(0), plain.signal);
  EXPECT_NEAR(run.sum("cpu"), run.facts["cpu"], run.cpu_tolerance());
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance());
}

INSTANTIATE_TEST_SUITE_P(Process, Ending,
                         ::testing::Combine(::testing::Values("return", "exit", "_exit", "abort", "segfault",
                                                              "2", "15", "9"),
                                            ::testing::Bool()));

TEST(Process, CtrlCLeavesTheProfile) {
  const TempFolder folder;
  base::Process recorder(
      {.arguments = record_command(folder.path(), {}, {subject("processes"), "end", "wait"}),
       .own_process_group = true});
  wait_until_ready(recorder);
  kill(-recorder.pid(), SIGINT);
  const base::ProcessResult result = recorder.wait();
  const RunFolder run(folder.path());
  EXPECT_EQ(result.status, 128 + SIGINT);
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), read_facts(result.output)["work"], run.cpu_tolerance());
}

TEST(Process, ThatIgnoresThePoliteStopIsKilled) {
  const TempFolder folder;
  base::Process recorder(
      {.arguments = record_command(folder.path(), {"--grace", "0.1"}, {subject("processes"), "stubborn"})});
  wait_until_ready(recorder);
  recorder.signal(SIGTERM);
  EXPECT_EQ(recorder.wait().status, 128 + SIGKILL);
  EXPECT_THAT(RunFolder(folder.path()).warnings(), HasSubstr("was killed"));
}

TEST(Process, EndedByTheDurationCountsAsSuccess) {
  const Recorded run({"--duration", "2"}, {"sleep", "1000"});
  EXPECT_EQ(run.result.status, 0) << run.result.errors;
  EXPECT_EQ(run.run().exit_signal, SIGTERM);
}

TEST(Process, DaemonIsRecordedAndItsFilesAreItsOwn) {
  const TempFolder folder;
  const Recorded run({"--mode", "cpu,mem,trace,wall"}, {subject("processes"), "daemon", folder / "log"});
  EXPECT_EQ(run.result.status, 7);
  const std::string log = read_file(folder / "log");
  EXPECT_THAT(log, ::testing::MatchesRegex("last_descriptor 15\nwork [0-9]+\n"));
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), read_facts(log)["work"], run.cpu_tolerance());
}

TEST(Process, RecorderSaysThatItWaitsForADaemonAndCanStopIt) {
  const TempFolder folder;
  base::Process recorder(
      {.arguments = record_command(folder.path(), {},
                                   {"sh", "-c", "setsid \"$0\" end wait &", subject("processes")})});
  wait_until_ready(recorder);
  EXPECT_TRUE(
      eventually([&] { return recorder.errors().find("waiting for its descendant") != std::string::npos; }));
  recorder.signal(SIGTERM);
  recorder.wait();
  EXPECT_GT(RunFolder(folder.path()).sum("cpu", {.under = "work"}), 0);
}

TEST(Process, WorkBeforeAForkCountsOnce) {
  Recorded run({}, {subject("processes"), "fork"});
  for (const auto& [function, pid] :
       {std::pair{"first_work", "parent_pid"}, {"parent_work", "parent_pid"}, {"child_work", "child_pid"}}) {
    const std::int64_t cpu = run.sum("cpu", {.under = function});
    EXPECT_NEAR(cpu, run.facts[function], run.cpu_tolerance()) << function;
    EXPECT_EQ(run.sum("cpu", {.under = function, .labels = {{"pid", std::to_string(run.facts[pid])}}}), cpu);
  }
  EXPECT_EQ(run.facts["waited_for"], run.facts["child_pid"]);
  EXPECT_EQ(run.facts["no_more_children"], 1);
}

TEST(Process, ProgramsThatItRunsAreRecorded) {
  Recorded run({}, {subject("processes"), "run_others"});
  EXPECT_EQ(run.result.status, 0);
  for (const char* status : {"system_status", "spawn_status", "fork_status"}) {
    EXPECT_EQ(run.facts.at(status), 0) << status;
  }
  const std::int64_t children =
      run.facts["by_system"] + run.facts["by_spawn"] + run.facts["by_fork"] + run.facts["by_exec"];
  EXPECT_NEAR(run.sum("cpu", {.under = "child_work"}), children, run.cpu_tolerance(4));
  EXPECT_NEAR(run.sum("cpu", {.under = "first_work"}), run.facts["first_work"], run.cpu_tolerance());
  // The kernel's count for the recorder includes all of them, so nothing was counted twice across an exec.
  EXPECT_LT(run.sum("cpu"), run.result.cpu.count());
}

TEST(Process, ShortChildrenKeepTheirCpuAndMakeNoPeakTogether) {
  Recorded run({"--mode", "cpu,mem"}, {subject("processes"), "short_children"});
  EXPECT_GE(run.sum("cpu"), run.facts["cpu"]);
  EXPECT_LT(run.sum("cpu"), run.result.cpu.count());
  EXPECT_NEAR(run.sum("peak_space"), 10 * megabyte, 0.1 * megabyte);
}

TEST(Process, ChildMadeWithoutForkHandlersCannotWriteAsItsParent) {
  Recorded run({"--mode", "cpu,mem"}, {subject("processes"), "fork_bare"});
  EXPECT_EQ(run.facts.at("status"), 0);
  EXPECT_LT(run.sum("alloc_space"), megabyte);
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance());
}

TEST(Process, AfterDroppingPrivilegesIsRecordedOrNamed) {
  const TempFolder folder;
  copy_for_anyone(folder, subject("processes"));
  std::vector<std::string> command{folder / "bin/pprofkit",  "record",         "-o", "run",
                                   folder / "bin/processes", "drop_privileges"};
  if (getuid() != 0) {
    // Only root can change its user, so we become root over our range of /etc/subuid.
    command.insert(command.begin(), {"unshare", "--map-root-user", "--map-auto"});
  }
  const base::ProcessResult result = run(command, folder.path());
  const RunFolder run(folder / "run");
  EXPECT_EQ(result.status, 0);
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), read_facts(result.output)["work"], run.cpu_tolerance());
  EXPECT_THAT(result.errors,
              ::testing::ContainsRegex("processes .pid [0-9]+. is not recorded: it runs as another user"));
}

TEST(Process, ThatDoesNextToNothingLeavesAValidFileAndAdvice) {
  const Recorded run({"--frequency", "1"}, {subject("processes"), "hello"});
  EXPECT_EQ(run.result.output, "hello\n");
  EXPECT_EQ(run.result.status, 0);
  EXPECT_LE(run.profile("cpu").total(0), 1);
  EXPECT_THAT(run.result.errors, ::testing::AllOf(HasSubstr("no samples"), HasSubstr("more work")));
}

TEST(Process, ThatCannotBeStartedIsNamed) {
  const Recorded run({}, {"./no-such-program"});
  EXPECT_EQ(run.result.status, 2);
  EXPECT_THAT(run.result.errors, HasSubstr("cannot run ./no-such-program: No such file"));
  EXPECT_FALSE(fs::exists(run / "run.json"));
}

TEST(Process, OutlivesItsRecorderAndEarlierResultsStayWhole) {
  const TempFolder folder;
  const std::vector<std::string> options{"--mode", "cpu,mem,trace", "--heap-interval", "exact"};
  run(record_command(folder.path(), options, {subject("processes"), "hello"}));
  const std::string earlier = read_file(folder / "trace.pftrace") + read_file(folder / "run.json");
  base::Process recorder(
      {.arguments = record_command(folder.path(), options, {subject("processes"), "kill_recorder"})});
  ASSERT_TRUE(eventually([&] { return read_facts(recorder.output()).contains("finished"); }));
  EXPECT_EQ(recorder.errors(),
            "pprofkit: the recorder has died, so this run is incomplete. The program goes on unprofiled.\n");
  EXPECT_EQ(read_file(folder / "trace.pftrace") + read_file(folder / "run.json"), earlier);
}

TEST(Process, RunsEvenIfTheFolderCannotBeWritten) {
  const TempFolder folder;
  const fs::path blocked = folder.write("file", "") / "run";
  const base::ProcessResult result =
      base::run_process({.arguments = record_command(blocked, {"--quiet"}, {subject("processes"), "hello"}),
                         .environment = {{"TMPDIR", folder.path()}}});
  EXPECT_EQ(result.output, "hello\n");
  EXPECT_EQ(result.status, 2);
  ASSERT_THAT(result.errors,
              ::testing::MatchesRegex("pprofkit: warning: [^\n]*file/run[^\n]* go to [^ ]* instead.\n"));
  const std::size_t start = result.errors.rfind(folder.path().string());
  EXPECT_EQ(RunFolder(result.errors.substr(start, result.errors.find(" instead") - start)).run().exit_code,
            0);
}

TEST(Process, FullDiskLeavesEarlierResultsWhole) {
  const TempFolder folder;
  const char* script = R"(
    mkdir disk && mount -t tmpfs -o size=256k none disk
    "$0" record -q --mode cpu,trace -o disk "$1" getters 10
    cksum disk/* >before
    "$0" record -q --mode cpu,trace --no-throttle -o disk "$1" getters 100000
    echo "status $?"
    cksum disk/* | cmp - before && ls -A disk)";
  const base::ProcessResult result = base::run_process(
      {.arguments = {"unshare", "-Urm", "sh", "-c", script, pprofkit_program(), subject("labels")},
       .environment = {{"TMPDIR", folder.path()}},
       .directory = folder.path()});
  EXPECT_THAT(result.output, ::testing::MatchesRegex(
                                 "(peak_bytes [0-9]+\n){2}status 2\ncpu.pprof\nrun.json\ntrace.pftrace\n"));
  EXPECT_THAT(result.errors, ::testing::MatchesRegex("pprofkit: warning: [^\n]*No space left[^\n]*\n"));
}

}  // namespace
}  // namespace pprofkit::test
