// A program's limits, filters and raw system calls are its own.

#include <regex>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::HasSubstr;

TEST(Limits, OnlyTheProgramsMemoryIsLocked) {
  const Facts alone = read_facts(output_of({subject("limits"), "lock_memory"}));
  const RecordedUnprivileged run({"--mode", "cpu,mem"}, {subject("limits"), "lock_memory"});
  EXPECT_EQ(run.facts["result"], 0);
  EXPECT_GE(run.facts["locked"], alone["locked"] - megabyte / 10);
  EXPECT_LE(run.facts["locked"], alone["locked"] + megabyte);
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance());
}

TEST(Limits, RecordingShrinksToLeaveTheAddressSpace) {
  const Recorded run({}, {subject("limits"), "fill_address_space", "400"});
  EXPECT_EQ(run.facts["mapped"], 1);
  EXPECT_TRUE(run.has_fact("address_space_limited"));
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance());
}

TEST(Limits, RecordingStopsIfItCannotShrinkEnough) {
  const Recorded run({}, {subject("limits"), "fill_address_space", "60"});
  EXPECT_EQ(run.facts["mapped"], 1);
  EXPECT_TRUE(run.has_fact("processes_not_recorded"));
  EXPECT_THAT(run.result.errors, HasSubstr("Raise its limit (ulimit -v)"));
}

TEST(Limits, TimersLeaveThePendingSignalsToTheProgram) {
  const RecordedUnprivileged run({}, {subject("limits"), "queue_signals"});
  EXPECT_EQ(run.facts["queued"], 10);
  EXPECT_TRUE(run.has_fact("threads_not_sampled"));
}

TEST(Limits, FailedForksUseNothingUp) {
  const Recorded run({}, {subject("limits"), "fail_to_fork"});
  EXPECT_EQ(run.facts["failures"], 3000);
  EXPECT_FALSE(run.has_fact("processes_not_recorded"));
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance());
}

TEST(Heap, SizedFreesAreSeen) {
  const Recorded run({"--mode", "mem", "--heap-interval", "exact"}, {subject("limits"), "free_with_sizes"});
  EXPECT_EQ(run.sum("alloc_space", {.under = "allocate"}), 3 << 20);
  EXPECT_EQ(run.sum("inuse_space", {.under = "allocate"}), 1 << 20);
}

TEST(Wall, SleepThatWasStoppedAndResumedIsStillASleep) {
  const Recorded run({"--mode", "wall"}, {subject("limits"), "sleep_through_a_stop"});
  EXPECT_GT(run.sum("wall", {.labels = {{"wait", "sleep"}}}), 400 * ms);
}

// The C preprocessor turns the names into this processor's numbers.
std::vector<std::string> call_numbers(const std::string& quoted_names) {
  const TempFolder folder;
  std::string source = "#include <sys/syscall.h>\n";
  const std::regex name("`([a-z_0-9]+)`");
  for (std::sregex_iterator each(quoted_names.begin(), quoted_names.end(), name), end; each != end; ++each) {
    source += "SYS_" + (*each)[1].str() + "\n";
  }
  std::istringstream numbers(output_of({"cc", "-E", "-P", folder.write("calls.c", source)}));
  return {std::istream_iterator<std::string>(numbers), {}};
}

TEST(Limits, SeccompFilterNeedAllowOnlyWhatTheManualLists) {
  const std::string manual = read_file(source_dir() / "docs/troubleshooting.md");
  const std::size_t start = manual.find("A seccomp filter must allow");
  ASSERT_NE(start, std::string::npos);
  const std::string own_calls =
      "`brk` `clone` `clone3` `exit` `exit_group` `getrandom` `madvise` `rseq` `set_robust_list` `wait4` "
      "`write`";
  std::vector<std::string> command =
      call_numbers(own_calls + manual.substr(start, manual.find('.', start) - start));
  command.insert(command.begin(), subject("sandboxed"));
  const Recorded run({"--mode", "cpu,mem,wall,trace"}, command);
  ASSERT_EQ(run.result.status, 0) << run.result.errors;
  EXPECT_EQ(run.run().tasks.at(0).count, 900);
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance(3));
}

class RawSignals : public ::testing::TestWithParam<std::string> {};

TEST_P(RawSignals, CostOnlyTheStacksOfThatTimeAndTheRunSaysSo) {
  const Recorded run({}, {subject("raw_signals"), GetParam()});
  EXPECT_EQ(run.result.status, 0);
  EXPECT_TRUE(run.has_fact("cpu_without_stacks"));
  EXPECT_GT(run.sum("cpu", {.in = "[not sampled]"}), run.facts["hidden"] * 3 / 4);
  EXPECT_LT(run.sum("cpu", {.under = "set_mask"}), run.facts["hidden"] / 4);
  EXPECT_GT(run.sum("cpu", {.under = "open_work"}), run.facts["open"] - run.cpu_tolerance());
}

INSTANTIATE_TEST_SUITE_P(Limits, RawSignals,
                         ::testing::Values("blocks_once", "blocks_often", "blocks_in_thread", "resets"));

}  // namespace
}  // namespace pprofkit::test
