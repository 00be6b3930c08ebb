#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

// A thread that is ready but has no processor counts as runnable, so a busy machine adds to the 5%.
void expect_waits(const RunFolder& run, const Facts& facts) {
  for (const auto& [function, reason] : {std::pair{"wait_for_mutex", "lock"},
                                         {"wait_for_shared_mutex", "lock"},
                                         {"wait_for_condition", "condition"},
                                         {"wait_for_input", "io"},
                                         {"sleep_a_while", "sleep"}}) {
    const auto waited = static_cast<double>(facts.at(function));
    EXPECT_NEAR(run.sum("wall", {.under = function, .labels = {{"wait", reason}}}), waited,
                0.05 * waited + facts.at("delay"))
        << function;
  }
  const auto ran = static_cast<double>(facts.at("run_a_while"));
  EXPECT_NEAR(run.sum("wall", {.under = "run_a_while", .labels = {{"wait", "running"}}}) +
                  run.sum("wall", {.under = "run_a_while", .labels = {{"wait", "runnable"}}}),
              ran, 0.25 * ran + facts.at("delay"));
  EXPECT_EQ(run.sum("wall", {.under = "sleep_a_while", .labels = {{"wait", "sleep"}}}),
            run.sum("wall", {.under = "main", .labels = {{"wait", "sleep"}}}));
}

TEST(Wall, EachWaitShowsUnderItsFunctionUnprivileged) {
  const RecordedUnprivileged run({"--mode", "wall"}, {subject("threads"), "waits"});
  ASSERT_EQ(run.result.status, 0) << run.result.errors;
  expect_waits(run, run.facts);
  EXPECT_EQ(run.warnings(), "");
}

TEST(Wall, CodeWithFramePointersIsWalkedToo) {
  const Recorded run({"--mode", "wall"}, {subject("threads_unoptimised"), "waits"});
  expect_waits(run, run.facts);
}

TEST(Wall, WaitingThreadsHaveTheirLabels) {
  const Recorded run({"--mode", "wall"}, {subject("meters"), "many_tasks"});
  EXPECT_GT(run.sum("wall", {.labels = {{"task", "request"}, {"number", "500"}, {"wait", "sleep"}}}),
            700 * ms);
}

TEST(Wall, ProgramThatMayNotBeReadIsExplainedAndItsTimeKept) {
  const RecordedUnprivileged run({"--mode", "wall"}, {subject("threads"), "waits", "undumpable"});
  EXPECT_THAT(run.warnings(), ::testing::HasSubstr("PR_SET_DUMPABLE"));
  EXPECT_GT(run.sum("wall", {.in = "[waiting, stack not readable]"}), 4 * run.facts.at("sleep_a_while"));
}

}  // namespace
}  // namespace pprofkit::test
