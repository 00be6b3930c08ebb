// Lock mode, and the split of a task's wall time.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

// Time in the run queue may be taken for part of the wait before it, so a busy machine adds to the 5%.
void expect_time(std::int64_t measured, const Recorded& run, const std::string& fact) {
  EXPECT_NEAR(measured, run.facts[fact], 0.05 * run.facts[fact] + run.facts["delay"] + 5 * ms) << fact;
}

run::Task task_named(const Recorded& run, const std::string& name) {
  const std::vector<run::Task> tasks = run.run().tasks;
  return tasks.at(std::ranges::find(tasks, name, &run::Task::name) - tasks.begin());
}

run::TimeSplit split_of(const Recorded& run, const std::string& name) {
  const run::Task task = task_named(run, name);
  const run::TimeSplit time = task.time.value_or(run::TimeSplit());
  EXPECT_NEAR(time.total_ns(), task.wall_ns.total, 0.001 * task.wall_ns.total);
  return time;
}

TEST(Locks, WaitsAreChargedToTheHolderWithTheLockAndTheWaiterNamed) {
  const Recorded run({"--mode=lock"}, {subject("waits"), "holders"});
  ASSERT_EQ(run.result.status, 0) << run.result.errors;
  const Where table{.in = "compact",
                    .labels = {{"lock", "table_mutex"},
                               {"task", "Flush"},
                               {"tenant", "admin"},
                               {"waiter", "look_up::{lambda#1}::operator()"},
                               {"waiter_tenant", "acme"}}};
  EXPECT_NEAR(run.sum("delay", table), run.facts["table"],
              0.05 * run.facts["table"] + 2 * run.facts["delay"]);
  EXPECT_EQ(run.sum("contentions", table), 2);
  expect_time(run.sum("delay", {.in = "rebuild_index",
                                .labels = {{"lock", "index_mutex"}, {"waiter", "search_index"}}}),
              run, "index");
  expect_time(run.sum("delay", {.in = "prepare_then_wait", .labels = {{"lock", ""}}}), run, "local");
  EXPECT_THAT(go_pprof({"-top", "-nodecount=1", run / "lock.pprof"}),
              ::testing::AllOf(HasSubstr("Type: delay"), HasSubstr("compact")));
}

TEST(Locks, ManyBriefWaitsAreSampledAndAddUp) {
  const Recorded run({"--mode=lock"}, {subject("waits"), "brief_holds"});
  EXPECT_GT(run.sum("delay", {.in = "hold_briefly"}), run.facts["waited"] / 2);
  EXPECT_LT(run.sum("delay"), run.facts["waited"] * 2);
}

TEST(Locks, ReturnWhatTheyDoWithoutTheProfiler) {
  const Recorded run({"--mode=lock"}, {subject("waits"), "results"});
  EXPECT_EQ(run.facts["relocked"], EDEADLK);
  EXPECT_EQ(run.facts["lost_again"], ENOTRECOVERABLE);
  EXPECT_EQ(run.facts, read_facts(output_of({subject("waits"), "results"})));
}

TEST(Locks, NoWaitingIsSaidAndNewWaitingFailsTheGate) {
  const Recorded calm({"--mode=lock"}, {subject("waits"), "handed_over"});
  EXPECT_THAT(Recorded({"--mode=lock"}, {"true"}).result.errors, HasSubstr("no thread waited"));
  const Recorded contended({"--mode=lock"}, {subject("waits"), "brief_holds"});
  EXPECT_EQ(run_pprofkit({"check", "--base", calm / "", contended / ""}).status, 1);
  EXPECT_EQ(run_pprofkit({"check", "--base", contended / "", calm / ""}).status, 0);
}

class TaskTime : public ::testing::TestWithParam<const char*> {
 protected:
  static Recorded record(const char* scenario) {
    return {{"--mode=wall"}, {subject("waits"), scenario}, {{"PPROFKIT_PERF", GetParam()}}};
  }
};

TEST_P(TaskTime, SplitsByEachKindOfWaitAndIncludesItsParts) {
  const Recorded run = record("every_wait");
  const run::TimeSplit time = split_of(run, "request");
  expect_time(time.running_ns, run, "running");
  expect_time(time.sleep_ns, run, "sleep");
  expect_time(time.io_ns, run, "io");
  expect_time(time.condition_ns, run, "condition");
  EXPECT_EQ(time.queued_ns, 0);
  EXPECT_EQ(split_of(run, "part").sleep_ns, 0);
}

TEST_P(TaskTime, OfAJobIsQueuedUntilAWorkerTakesItAndThenTheWorkers) {
  const Recorded run = record("handed_over");
  const run::TimeSplit time = split_of(run, "request");
  expect_time(time.sleep_ns, run, "sleep");
  EXPECT_NEAR(time.queued_ns + time.runnable_ns, run.facts["whole"] - run.facts["sleep"],
              10 * ms + run.facts["delay"]);
  EXPECT_LT(time.condition_ns, 10 * ms + run.facts["delay"]);
}

TEST_P(TaskTime, OfThreadsThatShareAProcessorIsMostlyRunnable) {
  const Recorded run = record("crowded");
  const run::TimeSplit time = split_of(run, "request");
  const std::int64_t off_ns = task_named(run, "request").wall_ns.total - run.facts["running"];
  EXPECT_NEAR(time.running_ns, run.facts["running"], 0.05 * run.facts["running"]);
  EXPECT_GT(time.runnable_ns, std::max(run.facts["running"], off_ns * 9 / 10));
  EXPECT_GT(run.sum("wall", {.labels = {{"wait", "runnable"}, {"task", "request"}}}),
            run.sum("wall", {.labels = {{"wait", "running"}, {"task", "request"}}}));
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutPerf, TaskTime, ::testing::Values("1", "0"));

TEST(TaskTimes, OfThousandsOfPausesStillAddUp) {
  const Recorded run({"--mode=lock"}, {subject("waits"), "many_pauses"});
  const run::TimeSplit time = split_of(run, "request");
  const std::int64_t cpu_ns = task_named(run, "request").cpu_ns.total;
  EXPECT_NEAR(time.running_ns, cpu_ns, 0.05 * cpu_ns + 15 * ms);
  EXPECT_GT(time.sleep_ns, 200 * ms);
  EXPECT_LT(time.queued_ns, time.sleep_ns / 10);
}

TEST(TaskTimes, AnIoWaitThatNobodyLookedAtIsOfUnknownKindAndMarked) {
  const Recorded run({"--mode=lock"}, {subject("waits"), "every_wait"});
  const run::TimeSplit time = split_of(run, "request");
  EXPECT_GE(time.estimated_ns, 150 * ms);
  EXPECT_EQ(time.estimated_ns, time.other_ns);
}

TEST(TaskTimes, ASlowRequestIsExplainedByTheLockAndItsHolder) {
  for (const char* mode : {"lock", "trace"}) {
    const Recorded run({"--mode", mode}, {subject("waits"), "one_slow_request"});
    EXPECT_THAT(
        output_of({pprofkit_program(), "report", "--tasks", run / ""}),
        ContainsRegex("Get +[0-9]+ ms against a median of [0-9.]+ ms: [0-9]+ ms waiting for `table_mutex`, "
                      "held by `compact` for task Flush"));
  }
  const Recorded unsplit({}, {subject("waits"), "one_slow_request"});
  EXPECT_THAT(output_of({pprofkit_program(), "report", "--tasks", unsplit / ""}),
              HasSubstr("record in wall"));
}

}  // namespace
}  // namespace pprofkit::test
