#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

const Where truncated{.under = "[truncated]"};

void expect_work_and_blocks(const Recorded& run, int blocks) {
  ASSERT_EQ(run.result.status, 0) << run.result.errors;
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], run.cpu_tolerance(blocks));
  EXPECT_NEAR(run.sum("alloc_space", {.in = "work_and_allocate"}), blocks * megabyte, 1000);
}

TEST(Stacks, DeepOneIsCutAtTheLimitAndSaysSo) {
  const Recorded run({"--mode", "cpu,mem,wall"}, {subject("stacks"), "deep", "100000"});
  expect_work_and_blocks(run, 1);
  for (const char* column : {"cpu", "alloc_space", "wall"}) {
    EXPECT_GT(run.sum(column, truncated), 0) << column;
    EXPECT_EQ(run.sum(column, {.under = "[truncated]", .in = "work"}), run.sum(column, {.in = "work"}))
        << column;
  }
  EXPECT_GT(run.sum("wall", {.under = "[truncated]", .labels = {{"wait", "sleep"}}}), 100 * ms);
  for (const profile::Sample sample : run.profile("cpu").samples) {
    EXPECT_LE(sample.stack.size(), 512);
  }
  EXPECT_GT(run.run().drops["stacks shortened"], 0);
  EXPECT_THAT(output_of({pprofkit_program(), "report", "--folded", run / "cpu.pprof"}),
              ::testing::HasSubstr("[truncated];descend;"));
}

TEST(Stacks, OneWithinTheLimitIsWhole) {
  const Recorded run({"--mode", "cpu,mem,wall"}, {subject("stacks"), "deep", "480"});
  expect_work_and_blocks(run, 1);
  for (const char* column : {"cpu", "alloc_space", "wall"}) {
    EXPECT_EQ(run.sum(column, truncated), 0) << column;
    EXPECT_GE(run.sum(column, {.under = "main"}), run.sum(column, {.under = "descend"})) << column;
  }
}

TEST(Stacks, FibersOfTwoKilobytesAreSampledAndNotOverrun) {
  const Recorded run({"--mode", "cpu,mem"}, {subject("stacks"), "small_fibers"});
  expect_work_and_blocks(run, 2);
  EXPECT_EQ(run.facts["overwritten"], 0);
  EXPECT_EQ(run.sum("alloc_space", truncated), 0);
}

TEST(Stacks, ThreadWithTwoKilobytesLeftIsSampled) {
  expect_work_and_blocks(Recorded({"--mode", "cpu,mem"}, {subject("stacks"), "full_thread"}), 1);
}

TEST(Stacks, CodeWithoutCfiIsWalkedByItsFramePointer) {
  const Recorded run({"--mode", "cpu,mem"}, {subject("stacks"), "without_cfi"});
  for (const char* caller : {"bare_inner", "bare_outer", "without_cfi", "main"}) {
    EXPECT_NEAR(run.sum("cpu", {.under = caller}), run.facts["work"], run.cpu_tolerance()) << caller;
    EXPECT_EQ(run.sum("cpu", {.under = caller, .in = "bare_leaf"}), run.sum("cpu", {.in = "bare_leaf"}))
        << caller;
    EXPECT_EQ(run.sum("alloc_space", {.under = caller, .in = "bare_inner"}),
              run.sum("alloc_space", {.in = "bare_inner"}));
  }
  EXPECT_GT(run.sum("cpu", {.in = "bare_leaf"}), 0);
  EXPECT_GT(run.sum("alloc_space", {.in = "bare_inner"}), 0);
}

TEST(Stacks, WildFramePointerEndsTheWalkAndSaysSo) {
  const Recorded run({}, {subject("stacks"), "wild_pointers"});
  ASSERT_EQ(run.result.status, 0) << run.result.errors;
  EXPECT_NEAR(run.sum("cpu", truncated), run.facts["work"], run.cpu_tolerance());
  EXPECT_GT(run.sum("cpu", {.in = "wild_without_cfi"}), 0);
  EXPECT_GT(run.sum("cpu", {.in = "wild_with_cfi"}), 0);
}

class AlternateStack : public ::testing::TestWithParam<int> {};

TEST_P(AlternateStack, StaysTheProgramsOwnAndSamplingGoesOnAfterAJumpOutOfIt) {
  const Recorded run({"--mode", "cpu,mem"},
                     {subject("stacks"), "alternate_stack", std::to_string(GetParam())});
  expect_work_and_blocks(run, 2);
  EXPECT_EQ(run.facts["reported"], 3);
  EXPECT_EQ(run.facts["handled_there"], GetParam() != 0 ? 1 : 0);
  EXPECT_EQ(run.facts["overwritten"], 0);
}

INSTANTIATE_TEST_SUITE_P(Stacks, AlternateStack, ::testing::Values(0, 1500, 65536));

}  // namespace
}  // namespace pprofkit::test
