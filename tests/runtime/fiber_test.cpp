#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using Megabytes = std::map<std::string, std::int64_t>;

Recorded record_exactly(const std::vector<std::string>& command) {
  return {{"--mode", "mem,trace", "--heap-interval", "exact"}, command};
}

// By the tasks' own meters. Each name must have been reported once.
Megabytes megabytes_by_task(const RunFolder& run) {
  Megabytes megabytes;
  for (const run::Task& task : run.run().tasks) {
    EXPECT_EQ(task.count, 1) << task.name;
    megabytes[task.name] = task.allocated_bytes.total / megabyte;
  }
  return megabytes;
}

void expect_turns_followed(const Recorded& run) {
  EXPECT_EQ(run.megabytes_by_labels(), (Megabytes{{"fiber=0 pool=main task=first", 1 + 4},
                                                  {"fiber=1 pool=main task=second", 2 + 8},
                                                  {"pool=main", 16 + 16 + 32},
                                                  {"on=worker", 64},
                                                  {"", 128}}));
  EXPECT_EQ(megabytes_by_task(run), (Megabytes{{"first", 1 + 4}, {"second", 2 + 8}}));
  EXPECT_EQ(run.slices(), "one@0, two@0, one@0, two@0");
  EXPECT_EQ(run.warnings(), "");
  for (const run::Probe& region : run.run().probes) {
    EXPECT_EQ(region.hits, 1);
    EXPECT_EQ(region.dropped, 0);
  }
}

TEST(Fibers, OfTheCLibraryTakeTheirContextToAnyThread) {
  expect_turns_followed(record_exactly({subject("fibers"), "take_turns"}));
}

TEST(Fibers, OfAnUnknownLibraryAreFollowedOnceTheyAreNamed) {
  expect_turns_followed(record_exactly({subject("fibers"), "take_turns", "named"}));
  EXPECT_TRUE(record_exactly({subject("fibers"), "take_turns", "unnamed"}).has_fact("context_misused"));
}

TEST(Fibers, DoNotKeepOpenTheTaskThatStartedThem) {
  const Recorded run = record_exactly({subject("fibers"), "outlive_task"});
  EXPECT_EQ(run.megabytes_by_labels(), (Megabytes{{"task=starter", 2}, {"", 1}}));
  EXPECT_EQ(megabytes_by_task(run), (Megabytes{{"starter", 2}}));
}

TEST(Fibers, MayBeLeftByLongjmp) {
  const Recorded run = record_exactly({subject("fibers"), "leave_by_longjmp"});
  EXPECT_EQ(run.megabytes_by_labels(), (Megabytes{{"pool=main task=starter", 1}, {"", 2}}));
  EXPECT_EQ(megabytes_by_task(run), (Megabytes{{"starter", 1}}));
  EXPECT_FALSE(run.has_fact("context_misused"));
}

void expect_boost_followed(const Recorded& run) {
  EXPECT_EQ(run.result.status, 0);
  EXPECT_EQ(run.megabytes_by_labels(), (Megabytes{{"task=first", 3},
                                                  {"task=second tenant=acme", 6},
                                                  {"main=waiting", 4},
                                                  {"task=moved", 1 + 2},
                                                  {"task=destroyed", 1},
                                                  {"", 8}}));
  EXPECT_EQ(megabytes_by_task(run), (Megabytes{{"first", 3}, {"second", 6}, {"moved", 3}, {"destroyed", 1}}));
  EXPECT_FALSE(run.has_fact("context_misused"));
}

TEST(Fibers, OfBoostAreFollowedInAProgramAndInAPlugin) {
  const Recorded program = record_exactly({subject("boost_fibers")});
  expect_boost_followed(program);
  EXPECT_EQ(program.sum("alloc_space", {.under = "[truncated]"}), 0);
  expect_boost_followed(record_exactly({subject("fiber_host"), subject("libboost_fibers_plugin.so")}));
}

TEST(Fibers, OfAStaticBoostRunAndAreReportedAsNotFollowed) {
  const Recorded run = record_exactly({subject("boost_fibers_static")});
  EXPECT_EQ(run.result.status, 0);
  EXPECT_TRUE(run.has_fact("context_misused"));
}

TEST(Coroutines, AreFollowedByHand) {
  const Recorded run = record_exactly({subject("fibers"), "by_hand"});
  EXPECT_EQ(run.megabytes_by_labels(), (Megabytes{{"task=first", 1 + 8},
                                                  {"task=second", 2 + 16},
                                                  {"task=destroyed", 4},
                                                  {"on=worker", 64},
                                                  {"", 32 + 128}}));
  EXPECT_EQ(megabytes_by_task(run), (Megabytes{{"first", 1 + 8}, {"second", 2 + 16}, {"destroyed", 4}}));
  EXPECT_FALSE(run.has_fact("context_misused"));
}

TEST(Coroutines, ThatHoldALabelOrATaskUnfollowedAreReported) {
  for (const char* held : {"label", "task"}) {
    EXPECT_TRUE(record_exactly({subject("fibers"), "misuse", held}).has_fact("context_misused")) << held;
  }
}

}  // namespace
}  // namespace pprofkit::test
