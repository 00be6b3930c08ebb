#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

// For what a thread does around its measured work: starting, printing, waking.
constexpr double overhead_ns = 10 * ms;

run::Task task_named(const RunFolder& run, const std::string& name) {
  const std::vector<run::Task> tasks = run.run().tasks;
  const auto task = std::ranges::find(tasks, name, &run::Task::name);
  return task != tasks.end() ? *task : throw Error("there is no task " + name);
}

// A hypervisor can take the processor away unseen by the guest's scheduler, which spoils the odd reading.
TEST(Tasks, CpuAgreesWithTheThreadClock) {
  Facts facts = read_facts(output_of({subject("meters"), "accuracy"}));
  EXPECT_LE(facts.at("beyond_stolen_time"), facts["tasks"] / 100);
}

TEST(Tasks, CpuAgreesWithTheThreadClockWithoutPerf) {
  const RecordedUnprivileged run({}, {subject("meters"), "accuracy"});
  EXPECT_EQ(run.facts.at("outside_bounds"), 0);
  EXPECT_EQ(task_named(run, "measured").count, 3000);
}

TEST(Tasks, AreSummedOverThreadsWithNoProfileRunning) {
  Facts facts = read_facts(output_of({subject("meters"), "across_threads"}));
  EXPECT_EQ(facts["valid"], 1);
  EXPECT_NEAR(facts["inner_cpu"], 10 * ms, overhead_ns / 2);
  EXPECT_NEAR(facts["inner_bytes"], megabyte, 10'000);
  EXPECT_NEAR(facts["outer_cpu"], facts["used"], overhead_ns);
  EXPECT_NEAR(facts["outer_bytes"], 3 * megabyte, 50'000);
  EXPECT_GE(facts["outer_wall"], facts["used"]);
}

TEST(Tasks, AreReportedWhenTheirLastJobEnds) {
  Recorded run({}, {subject("meters"), "across_threads"});
  const run::Task outer = task_named(run, "outer");
  ASSERT_EQ(outer.count, 1);
  EXPECT_NEAR(outer.cpu_ns.total, run.facts["used"] + run.facts["late"], overhead_ns);
  EXPECT_NEAR(task_named(run, "unrelated").cpu_ns.total, 60 * ms, overhead_ns);
  EXPECT_THAT(outer.slowest[0].labels, ::testing::ElementsAre(::testing::Pair("tenant", "acme")));
  EXPECT_NEAR(run.sum("cpu", {.labels = {{"task", "outer"}}}), outer.cpu_ns.total - 10 * ms,
              run.cpu_tolerance(3));
}

TEST(Tasks, HavePercentilesAndTheSlowestWithTheirLabels) {
  const Recorded run({}, {subject("meters"), "many_tasks"});
  const run::Task task = task_named(run, "request");
  EXPECT_EQ(task.count, 1000);
  EXPECT_EQ(task.allocated_bytes.total, 500'500'000);
  EXPECT_NEAR(task.allocated_bytes.p50, 500'000, 5000);
  EXPECT_NEAR(task.allocated_bytes.p99, 990'000, 9900);
  EXPECT_EQ(task.allocated_bytes.max, 1'000'000);
  EXPECT_GE(task.wall_ns.max, 1000 * ms);
  EXPECT_EQ(task.slowest.at(0).labels.at("number"), "500");
  std::int64_t in_histogram = 0;
  for (const run::Bucket& bucket : task.allocated_bytes.histogram) {
    in_histogram += bucket.count;
    EXPECT_EQ(in_histogram, std::min<std::int64_t>(bucket.upper / 1000, 1000));
  }
  EXPECT_EQ(in_histogram, 1000);
  EXPECT_EQ(task_named(run, "unfinished").count, 1);
  EXPECT_THAT(output_of({pprofkit_program(), "report", "--tasks", run / ""}),
              ::testing::HasSubstr("number=500"));
}

TEST(Tasks, StartedFromAnEndedOneOfTheirNameFollowIt) {
  const Recorded run({}, {subject("meters"), "chain"});
  EXPECT_EQ(task_named(run, "read").count, 500);
  EXPECT_EQ(task_named(run, "read").allocated_bytes.max, 2000);
  EXPECT_EQ(task_named(run, "write").allocated_bytes.max, 1000);
}

TEST(Tasks, SurviveASignalHandlerThatJumpsOutOfThem) {
  EXPECT_EQ(read_facts(output_of({subject("meters"), "timeouts"}))["valid"], 1);
  EXPECT_EQ(Recorded({"--mode", "cpu,mem,trace"}, {subject("meters"), "timeouts"}).facts["valid"], 1);
}

TEST(States, AreMeteredByValueAndSurviveAKill) {
  Recorded run({}, {subject("meters"), "states"});
  std::map<std::string, run::State> states;
  for (const run::State& state : run.run().states) {
    states[state.key + "=" + state.value] = state;
    EXPECT_NE(state.cycles, 0);
  }
  EXPECT_EQ(states["conn=parsing"].entries, 5);
  EXPECT_NEAR(states["conn=parsing"].cpu_ns, run.facts["parsing"], overhead_ns);
  EXPECT_NEAR(states["conn=parsing"].allocated_bytes, 5 * megabyte, 50'000);
  EXPECT_LT(states["conn=waiting"].cpu_ns, overhead_ns);
  EXPECT_GE(states["conn=waiting"].wall_ns, 100 * ms);
  EXPECT_GE(states["conn=waiting"].context_switches, 5);
  EXPECT_GE(states["conn=paging"].page_faults, 5);
  EXPECT_NEAR(states["conn=dying"].cpu_ns, run.facts["dying"], run.cpu_tolerance());
  EXPECT_NEAR(run.sum("cpu", {.labels = {{"conn", "parsing"}}}), run.facts["parsing"], run.cpu_tolerance(5));
  EXPECT_EQ(states["many=1023"].entries, 1);
  EXPECT_EQ(states["many=(other)"].entries, 1100 - 1024);
}

}  // namespace
}  // namespace pprofkit::test
