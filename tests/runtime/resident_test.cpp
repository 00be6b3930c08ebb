#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pprofkit/profile/pprof.hpp>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

constexpr double mebibyte = 1 << 20;

double resident_in(const RunFolder& run, const std::string& function) {
  return static_cast<double>(run.sum("resident_space", {.in = function})) / mebibyte;
}

// In mebibytes: five standard errors of the heap's part, and room for rounding to pages.
double heap_tolerance(const RunFolder& run) {
  return 5 * static_cast<double>(run.run().memory->resident->heap_error) / mebibyte + 0.5;
}

void expect_total_as_the_kernel_counted(const Recorded& run) {
  const auto resident = static_cast<double>(run.facts["resident"]);
  EXPECT_NEAR(run.sum("resident_space"), resident, 0.05 * resident);
  EXPECT_EQ(run.sum("resident_space"), run.run().memory->resident->bytes);
  EXPECT_EQ(run.warnings(), "");
}

std::vector<std::string> findings_of(const RunFolder& run, const std::string& kind) {
  const run::Memory memory = *run.run().memory;
  std::vector<std::string> functions;
  for (const run::MemoryFinding& finding : memory.findings) {
    if (finding.kind == kind) {
      functions.push_back(finding.site.function);
    }
  }
  return functions;
}

class Resident : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  static Recorded record(const std::string& scenario) {
    const auto& [allocator, interval] = GetParam();
    return {{"--mode", "mem", "--heap-interval", interval}, {subject("resident_" + allocator), scenario}};
  }
};

TEST_P(Resident, EveryKindOfMemoryHasItsRow) {
  const Recorded run = record("every_kind");
  expect_total_as_the_kernel_counted(run);
  const std::map<std::string, double> regions{
      {"mapped_region", 16}, {"remapped_region", 10}, {"shared_region", 7}, {"raw_region", 5},
      {"break_region", 3},   {"reserved_region", 1},  {"read_zeros", 0},    {"large_block", 40}};
  for (const auto& [function, size] : regions) {
    EXPECT_NEAR(static_cast<double>(run.sum("resident_space", {.under = function})) / mebibyte, size, 0.1)
        << function;
  }
  // Huge pages, and pages that the allocator has used before, may be there too.
  EXPECT_THAT(resident_in(run, "half_used_block"), ::testing::AllOf(::testing::Ge(39.9), ::testing::Le(48)));
  const double small = 30'000 * 1024 / mebibyte;
  EXPECT_NEAR(resident_in(run, "small_block"), small, heap_tolerance(run));
  EXPECT_NEAR(run.sum("resident_space", {.labels = {{"owner", "index"}}}) / mebibyte, small,
              heap_tolerance(run));
  EXPECT_EQ(run.sum("resident_space", {.under = "map_file", .in = "[mapped files]"}), 6 * mebibyte);
  EXPECT_NEAR(resident_in(run, "[static data]"), 13, 1);
  EXPECT_NEAR(resident_in(run, "[thread stacks]"), 5, 1.5);
  EXPECT_GT(resident_in(run, "[code]"), 1);
  EXPECT_LT(resident_in(run, "[other anonymous memory]"), 5);
}

TEST_P(Resident, WhatAFragmentedHeapHoldsFreeIsTheAllocators) {
  const Recorded run = record("fragments");
  expect_total_as_the_kernel_counted(run);
  const double kept = 16'000 * 256 / mebibyte;
  EXPECT_NEAR(resident_in(run, "small_block"), kept, heap_tolerance(run));
  EXPECT_NEAR(resident_in(run, "large_block"), 48, 0.1);
  EXPECT_GT(resident_in(run, "[allocator free]"), 7 * kept);
}

INSTANTIATE_TEST_SUITE_P(Memory, Resident,
                         ::testing::Combine(::testing::Values("glibc", "tcmalloc", "jemalloc"),
                                            ::testing::Values("auto", "exact")));

TEST(Memory, PagesSharedAfterAForkCountOnce) {
  const Recorded run({"--mode", "mem"}, {subject("resident_glibc"), "forks"});
  EXPECT_NEAR(resident_in(run, "large_block"), 64 + 3 * 16, 1);
  EXPECT_EQ(run.sum("resident_space", {.under = "shared_region"}), 16 * mebibyte);
  EXPECT_NEAR(resident_in(run, "half_used_block"), 3 * 33, 4);
  EXPECT_LT(resident_in(run, "[code]"), 8);
  EXPECT_EQ(run.sum("inuse_space", {.in = "large_block"}), 64 * mebibyte);
}

TEST(Memory, SharedPagesCountOnceHoweverTheyAreMapped) {
  const Recorded run({"--mode", "mem"}, {subject("resident_glibc"), "shares_unevenly"});
  EXPECT_NEAR(run.sum("resident_space", {.under = "shares_unevenly"}) / mebibyte, 24 + 16, 0.1);
  EXPECT_EQ(run.warnings(), "");
}

TEST(Memory, AMappingThatGrowsWhileItIsReadCountsOnce) {
  expect_total_as_the_kernel_counted(Recorded({"--mode", "mem"}, {subject("resident_glibc"), "creeps"}));
}

TEST(Memory, APeakJustBeforeAKillIsMeasuredOrSaidToBeMissed) {
  const Recorded run({"--mode", "mem"}, {subject("resident_glibc"), "killed_at_peak"});
  EXPECT_TRUE(run.has_fact("resident_peak_missed") || run.has_fact("resident_not_measured") ||
              run.sum("resident_space") > 0.94 * run.facts["peak"]);
}

TEST(Memory, TheSummaryOpensWithTheBreakdownAndEachMomentAddsUp) {
  const Recorded run({"--mode", "mem"}, {subject("resident_glibc"), "every_kind"});
  EXPECT_THAT(output_of({pprofkit_program(), "report", "--summary", run / ""}),
              StartsWith("Resident memory: "));
  EXPECT_THAT(go_pprof({"-top", "-sample_index=resident_space", run / "mem.pprof"}),
              HasSubstr("[static data]"));
  const profile::Profile moments = profile::read_pprof(run / "moments.pprof");
  std::map<std::string, std::int64_t> in_profile;
  for (const profile::Sample sample : moments.samples) {
    in_profile[std::string(moments.label_text(sample.labels, "moment"))] += sample.values[0];
  }
  const run::Memory memory = *run.run().memory;
  std::map<std::string, std::int64_t> in_run;
  for (const run::Moment& moment : memory.moments) {
    in_run[std::to_string(moment.time_ms)] = moment.bytes;
  }
  EXPECT_GT(in_run.size(), 1);
  EXPECT_EQ(in_profile, in_run);
}

TEST(Memory, AHeapThatIsNotSeenIsNotCalledFree) {
  const Recorded run({"--mode", "mem", "--during"}, {subject("resident_glibc"), "fragments"});
  EXPECT_GT(resident_in(run, "[heap not recorded]"), 30);
  EXPECT_EQ(resident_in(run, "[allocator free]"), 0);
}

TEST(Memory, AServersLeakIsNamedAndItsCachesAreNot) {
  const Recorded run({"--mode", "mem", "--duration", "3s", "--heap-interval", "8kB"},
                     {subject("resident_glibc"), "server"});
  EXPECT_THAT(findings_of(run, "growing"),
              UnorderedElementsAre("leak_a_request", "log_request", "map_anonymous"));
  EXPECT_THAT(run.result.errors, HasSubstr("its memory in use keeps growing"));
  EXPECT_THAT(run.result.errors,
              testing::ContainsRegex("map_anonymous[^\n]*its resident memory keeps growing"));
}

TEST(Memory, WasteIsCountedAndExplained) {
  const Recorded run({"--mode", "mem", "--heap-interval", "exact"}, {subject("resident_glibc"), "waste"});
  EXPECT_EQ(run.sum("temporary_objects", {.in = "scratch_block"}), 20'000);
  EXPECT_EQ(run.sum("temporary_objects", {.in = "paired_block"}), 1);
  EXPECT_THAT(findings_of(run, "temporary"), ElementsAre("scratch_block"));
  EXPECT_THAT(findings_of(run, "regrowth"), UnorderedElementsAre("append_numbers", "extend_buffer"));
  const std::vector<run::Allocations> stacks = run.run().memory->stacks;
  const auto numbers =
      std::ranges::find(stacks, "append_numbers", [](const auto& each) { return each.site.function; });
  ASSERT_NE(numbers, stacks.end());
  ASSERT_EQ(numbers->sizes.size(), 17);
  EXPECT_EQ(numbers->sizes.front().upper, 4);
  EXPECT_EQ(numbers->sizes.back().upper, 4 * 65'536);
  EXPECT_EQ(numbers->sizes.back().count, 100);
  const auto paired =
      std::ranges::find(stacks, "paired_block", [](const auto& each) { return each.site.function; });
  ASSERT_NE(paired, stacks.end());
  EXPECT_GE(paired->lifetimes_ns.back().upper, 20 * ms);
  EXPECT_THAT(output_of({pprofkit_program(), "report", "--allocations", run / ""}),
              ::testing::ContainsRegex("20,000 +57.2 MB +100% +2.00 kB to 4.00 kB .* scratch_block"));
}

TEST(Memory, WasteIsEstimatedFromSamples) {
  const Recorded run({"--mode", "mem"}, {subject("resident_glibc"), "waste"});
  EXPECT_EQ(run.sum("temporary_objects", {.in = "scratch_block"}),
            run.sum("alloc_objects", {.in = "scratch_block"}));
  EXPECT_THAT(findings_of(run, "temporary"), ElementsAre("scratch_block"));
  EXPECT_THAT(findings_of(run, "regrowth"), UnorderedElementsAre("append_numbers", "extend_buffer"));
}

TEST(Memory, BlocksThatOtherThreadsFreeAreAllFound) {
  const Recorded run({"--mode", "mem", "--heap-interval", "exact"}, {subject("resident_glibc"), "hand_over"});
  EXPECT_EQ(run.sum("alloc_objects", {.in = "scratch_block"}), 200'000);
  EXPECT_EQ(run.sum("inuse_objects", {.in = "scratch_block"}), 0);
  EXPECT_EQ(run.sum("temporary_objects", {.in = "scratch_block"}), 0);
  EXPECT_LE(run.sum("peak_space", {.in = "scratch_block"}), 66 * 2000);
}

class Pool : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(Pool, BlocksAreCountedInPlaceOfTheirBackingMemory) {
  const auto& [chunk_size, interval] = GetParam();
  const Recorded run({"--mode", "mem", "--heap-interval", interval},
                     {subject("resident_glibc"), "pool", chunk_size});
  const auto of = [&](const char* column, const Where& where) { return run.sum(column, where) / mebibyte; };
  const Where blocks{.in = "from_pool", .labels = {{"pool", "nodes"}}};
  const double tolerance = interval == "exact" ? 0.001 : 1.2;
  // The unused part of a small chunk goes to the allocator.
  const double backing = chunk_size == "1024" ? 0 : 1;
  EXPECT_NEAR(of("alloc_space", blocks), 12, tolerance);
  EXPECT_NEAR(of("alloc_space", {.in = "pool_chunk"}), 4 * backing, 1.5 * tolerance);
  for (const char* column : {"inuse_space", "resident_space"}) {
    const double slack = column == std::string("inuse_space") ? 0 : 0.5;
    EXPECT_NEAR(of(column, blocks), 8, tolerance + slack) << column;
    EXPECT_NEAR(of(column, {.in = "pool_chunk"}), 8 * backing, 1.5 * tolerance + slack) << column;
  }
  expect_total_as_the_kernel_counted(run);
}

INSTANTIATE_TEST_SUITE_P(Memory, Pool,
                         ::testing::Combine(::testing::Values("1024", "8192", "16777216"),
                                            ::testing::Values("4kB", "exact")));

TEST(Memory, APoolInMappedMemoryCountsOnce) {
  const Recorded run({"--mode", "mem", "--heap-interval", "exact"},
                     {subject("resident_glibc"), "pool", "16777216", "mapped"});
  EXPECT_EQ(resident_in(run, "from_pool"), 8);
  EXPECT_EQ(run.sum("resident_space", {.under = "mapped_region"}), 8 * mebibyte);
}

TEST(Memory, AnArenaThatFreesNothingIsExactOrSaysThatItIsNot) {
  const std::vector<std::string> command{subject("resident_glibc"), "arena"};
  const Recorded exactly({"--mode", "mem", "--heap-interval", "exact"}, command);
  EXPECT_EQ(
      exactly.sum("inuse_space", {.in = "from_pool"}) + exactly.sum("inuse_space", {.in = "pool_chunk"}),
      mebibyte);
  EXPECT_EQ(exactly.warnings(), "");
  EXPECT_TRUE(
      Recorded({"--mode", "mem", "--heap-interval", "16kB"}, command).has_fact("pool_blocks_not_freed"));
}

}  // namespace
}  // namespace pprofkit::test
