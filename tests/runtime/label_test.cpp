#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::Pair;
using ::testing::UnorderedElementsAre;

constexpr std::int64_t memory_limit = 16 << 20;

run::Probe probe_named(const RunFolder& run, const std::string& name) {
  const std::vector<run::Probe> probes = run.run().probes;
  const auto probe = std::ranges::find(probes, name, &run::Probe::name);
  return probe != probes.end() ? *probe : throw Error("there is no probe " + name);
}

TEST(Labels, NestAndFollowThreadsJobsAndContexts) {
  const Recorded run({"--mode", "mem", "--heap-interval", "exact"}, {subject("labels"), "nesting"});
  EXPECT_THAT(run.megabytes_by_labels(),
              UnorderedElementsAre(
                  Pair("tenant=acme", 1 + 5), Pair("method=get tenant=globex", 2 + 3 + 4 + 8), Pair("", 6),
                  Pair("worker=-12", 7), Pair("a \"key\"=</script>\n\xef\xbf\xbd colour=3 flag=true", 9)));
}

TEST(Labels, PastAThreadsLimitAreCountedAndLeaveNothingBehind) {
  const Recorded run({"--mode", "mem"}, {subject("labels"), "too_many_labels"});
  EXPECT_EQ(run.sum("alloc_space", {.in = "allocate", .labels = {{"key30", "30"}, {"key31", ""}}}), megabyte);
  EXPECT_EQ(run.megabytes_by_labels()[""], 2);
  EXPECT_EQ(run.run().drops["labels or states past a thread's limit"], 10);
}

TEST(Labels, EndlessValuesAreMergedInBoundedMemory) {
  Recorded run({"--mode", "cpu,mem"}, {subject("labels"), "endless_values"});
  EXPECT_THAT(run.megabytes_by_labels(), UnorderedElementsAre(Pair("request=(other) tenant=acme", 1)));
  EXPECT_EQ(run.run().drops["label values merged into (other)"], 10'000'001 - 16'384);
  EXPECT_LT(run.facts["peak_bytes"], memory_limit);
}

TEST(Scopes, AHotGetterIsThrottledAndStillCounted) {
  Recorded run({"--mode", "trace"}, {subject("labels"), "getters", "100000000"});
  const run::Probe getter = probe_named(run, "getter");
  EXPECT_EQ(getter.hits, 100'000'000);
  EXPECT_TRUE(getter.throttled);
  EXPECT_LT(getter.slices, 10'000'000);
  EXPECT_EQ(probe_named(run, "caller").slices, 1);
  EXPECT_THAT(run.result.errors, ::testing::HasSubstr("EXCLUDE \"getter\""));
  EXPECT_LT(run.facts["peak_bytes"], memory_limit);
}

TEST(Scopes, PerfettoCountsEveryCallThatWasNotReportedDropped) {
  for (const std::string option : {"--no-throttle", "--quiet", "--max-trace-size=1MB"}) {
    const Recorded run({"--mode", "trace", option}, {subject("labels"), "getters", "400000"});
    const std::int64_t dropped = probe_named(run, "getter").dropped;
    EXPECT_EQ(dropped == 0, option == "--no-throttle");
    EXPECT_EQ(trace_query(run / "trace.pftrace",
                          "select count(*) n from slice where name = 'getter' and depth = 1 and dur >= 0"),
              "n\n" + std::to_string(400'000 - dropped) + "\n");
  }
}

TEST(Scopes, EndWithAnExceptionOrWithTheProcess) {
  const Recorded run({"--mode", "mem,trace"}, {subject("labels"), "timeline"});
  EXPECT_THAT(run.megabytes_by_labels(), UnorderedElementsAre(Pair("", 1)));
  EXPECT_EQ(run.slices(), "outer@0, thrown@1, sibling@1");
  EXPECT_EQ(trace_query(run / "trace.pftrace",
                        "select value from counter c join counter_track t on t.id = track_id where name = "
                        "'queue' order by ts"),
            "value\n3\n2.5\n");
  EXPECT_EQ(trace_query(run / "trace.pftrace", "select count(*) n from slice where name = 'caught'"),
            "n\n1\n");
  EXPECT_EQ(
      trace_query(run / "trace.pftrace", "select name from stats where value > 0 and severity != 'info'"),
      "name\n");
}

TEST(Scopes, EndWithLongjmpAndPthreadExit) {
  const Recorded run({"--mode", "mem,trace", "--heap-interval", "exact"}, {subject("jumps")});
  EXPECT_THAT(
      run.megabytes_by_labels(),
      UnorderedElementsAre(Pair("kept=1 left=by longjmp task=by longjmp", 1), Pair("kept=1 phase=jumped", 2),
                           Pair("", 3), Pair("left=by pthread_exit task=by pthread_exit", 4)));
  std::map<std::string, std::int64_t> task_bytes;
  for (const run::Task& task : run.run().tasks) {
    task_bytes[task.name] = task.allocated_bytes.total / megabyte;
  }
  EXPECT_THAT(task_bytes, UnorderedElementsAre(Pair("by longjmp", 1), Pair("by pthread_exit", 4)));
  EXPECT_EQ(run.slices(), "outer@0, by longjmp@1, sibling@1, by pthread_exit@0");
}

TEST(Scopes, DuringRecordsOnlyWhileItIsOpenAndAWorkloadOnlyItsOwnProbes) {
  Recorded run({"--mode", "cpu,mem", "--during", "--workload", "one"}, {subject("labels"), "during"});
  EXPECT_NEAR(run.sum("cpu"), run.facts["work"], run.cpu_tolerance(2));
  EXPECT_EQ(run.sum("cpu", {.under = "before"}) + run.sum("cpu", {.under = "after"}), 0);
  EXPECT_THAT(run.megabytes_by_labels(), UnorderedElementsAre(Pair("", 4)));
  EXPECT_EQ(probe_named(run, "serve").hits, 2);
  EXPECT_EQ(probe_named(run, "only_one").hits, 2);
  EXPECT_EQ(std::ranges::count_if(run.run().probes, [](const run::Probe& probe) { return probe.hits > 0; }),
            2);
}

TEST(Scopes, DuringThatNeverOpensIsExplained) {
  EXPECT_THAT(Recorded({"--during"}, {subject("processes"), "hello"}).warnings(),
              ::testing::HasSubstr("never called"));
}

}  // namespace
}  // namespace pprofkit::test
