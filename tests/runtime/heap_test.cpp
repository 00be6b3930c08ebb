#include <cmath>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::HasSubstr;

const std::vector<std::string>& exact() {
  static const std::vector<std::string> options{"--mode", "mem", "--heap-interval", "exact"};
  return options;
}

void expect_every_form_counted_once(const RunFolder& run) {
  for (const char* function :
       {"by_malloc", "by_calloc", "by_reallocarray", "by_memalign", "by_aligned_alloc", "by_posix_memalign",
        "by_valloc", "by_new", "by_new_sized", "by_new_array", "by_new_nothrow", "by_new_array_nothrow",
        "by_new_aligned", "by_new_array_aligned", "by_new_aligned_nothrow", "by_std_allocator"}) {
    const Where where{.under = function,
                      .in = function == std::string("by_posix_memalign") ? "posix_aligned" : function};
    EXPECT_EQ(run.sum("alloc_space", where), 100 * 8192) << function;
    EXPECT_EQ(run.sum("alloc_objects", where), 100) << function;
    EXPECT_EQ(run.sum("inuse_space", where), 8192) << function;
  }
  EXPECT_EQ(run.sum("alloc_space", {.in = "by_realloc"}), 401'000);
  EXPECT_EQ(run.sum("inuse_space", {.in = "by_realloc"}), 300'000);
}

base::ProcessResult run_by_environment(const std::string& program, const TempFolder& folder) {
  return base::run_process({.arguments = {program, "every_form"},
                            .environment = {{"PPROFKIT_MODE", "mem"},
                                            {"PPROFKIT_HEAP_INTERVAL", "exact"},
                                            {"PPROFKIT_OUTPUT", folder.path()}}});
}

std::int64_t usable_size(const std::string& program) {
  return read_facts(output_of({subject(program), "every_form"}))["usable"];
}

class Allocator : public ::testing::TestWithParam<std::string> {};

TEST_P(Allocator, IsKeptAndCountedWhenPreloaded) {
  Recorded run(exact(), {subject("allocations_" + GetParam()), "every_form"});
  EXPECT_EQ(run.facts["usable"], usable_size("allocations_" + GetParam()));
  expect_every_form_counted_once(run);
}

TEST_P(Allocator, IsKeptAndCountedWhenTheRuntimeIsLinkedFirst) {
  const TempFolder folder;
  const base::ProcessResult result = run_by_environment(subject("allocations_runtime_" + GetParam()), folder);
  EXPECT_EQ(read_facts(result.output)["usable"], usable_size("allocations_" + GetParam()));
  expect_every_form_counted_once(RunFolder(folder.path()));
}

INSTANTIATE_TEST_SUITE_P(Heap, Allocator, ::testing::Values("glibc", "tcmalloc", "jemalloc"));

TEST(Heap, TcmallocLinkedBeforeTheRuntimeIsCountedThroughItsHooks) {
  const TempFolder folder;
  const base::ProcessResult result = run_by_environment(subject("allocations_tcmalloc_runtime"), folder);
  EXPECT_EQ(read_facts(result.output)["usable"], usable_size("allocations_tcmalloc"));
  EXPECT_NE(usable_size("allocations_tcmalloc"), usable_size("allocations_glibc"));
  expect_every_form_counted_once(RunFolder(folder.path()));
}

TEST(Heap, AllocatorThatCannotBeSeenIsExplained) {
  const TempFolder folder;
  EXPECT_THAT(run_by_environment(subject("allocations_jemalloc_runtime"), folder).errors,
              HasSubstr("Link a shared one after libpprofkit.so"));
  const Recorded built_in(exact(), {subject("allocations_static_jemalloc"), "every_form"});
  EXPECT_EQ(built_in.result.status, 0);
  EXPECT_THAT(built_in.result.errors, HasSubstr("its malloc is built into the executable"));
}

TEST(Heap, AFreeGoesToTheLabelsOfTheAllocation) {
  const Recorded run(exact(), {subject("labels"), "frees_elsewhere"});
  const auto of = [&](const char* column, const char* owner) {
    return run.sum(column, {.labels = {{"owner", owner}}});
  };
  EXPECT_EQ(of("alloc_space", "A"), 30 * megabyte);
  EXPECT_EQ(of("alloc_space", "B"), 10 * megabyte);
  EXPECT_EQ(of("inuse_space", "A"), 0);
  EXPECT_EQ(of("inuse_space", "B"), 10 * megabyte);
  EXPECT_EQ(of("alloc_space", "C"), 0);
  EXPECT_EQ(of("inuse_space", "C"), 0);
}

TEST(Heap, PeakIsWhatWasLiveAtTheHighWaterMark) {
  const Recorded run({"--mode", "mem"}, {subject("allocations_glibc"), "peak"});
  EXPECT_EQ(run.profile("mem").default_sample_type, "alloc_space");
  EXPECT_EQ(run.sum("peak_space", {.in = "all_along"}), megabyte);
  EXPECT_EQ(run.sum("peak_space", {.in = "before_the_peak"}), 0);
  EXPECT_EQ(run.sum("peak_space", {.in = "at_the_peak"}), 30 * megabyte);
  EXPECT_EQ(run.sum("peak_space", {.in = "after_the_peak"}), 0);
  EXPECT_EQ(run.sum("inuse_space", {.in = "after_the_peak"}), 5 * megabyte);
}

TEST(Heap, ManyLiveBlocksAreAllFoundAgain) {
  const Recorded run(exact(), {subject("allocations_glibc"), "many_live"});
  EXPECT_EQ(run.sum("alloc_objects", {.in = "all_along"}), 300'000);
  EXPECT_EQ(run.sum("inuse_objects", {.in = "all_along"}), 1000);
}

TEST(Heap, StacksThatLookAlikeAreToldApart) {
  const std::vector plugins{subject("libplugin_a.so"), subject("libplugin_b.so")};
  const Recorded run(exact(), {subject("allocations_glibc"), "lookalikes", plugins[0], plugins[1]});
  EXPECT_EQ(run.sum("alloc_objects", {.under = "first_caller"}), 400);
  EXPECT_EQ(run.sum("alloc_objects", {.under = "second_caller"}), 800);
  const profile::Profile heap = run.profile("mem");
  std::map<std::string, std::int64_t> by_file;
  for (const profile::Sample sample : heap.samples) {
    for (const profile::LocationId id : sample.stack) {
      if (const profile::MappingId mapping = heap.locations[id].mapping; mapping != profile::no_mapping) {
        by_file[heap.strings[heap.mappings[mapping].file]] += sample.values[0];
      }
    }
  }
  EXPECT_GT(by_file[plugins[0]], 200);
  EXPECT_NEAR(by_file[plugins[1]], by_file[plugins[0]], 20);
}

class Volume : public ::testing::TestWithParam<std::tuple<std::int64_t, const char*>> {};

TEST_P(Volume, IsEstimatedWithinTheStatedError) {
  const auto [bytes, interval] = GetParam();
  const Recorded run({"--mode", "mem", "--heap-interval", interval},
                     {subject("allocations_glibc"), "volume", std::to_string(bytes)});
  const auto error = static_cast<double>(run.run().totals.allocated_bytes_error);
  EXPECT_LT(error, 0.03 * static_cast<double>(bytes));
  EXPECT_NEAR(run.sum("alloc_space"), bytes, 5 * error);
  EXPECT_NEAR(run.sum("alloc_space", {.in = "large_blocks"}), 0.75 * static_cast<double>(bytes), 5 * error);
  EXPECT_LE(run.profile("mem").period, 512 * 1024);
}

INSTANTIATE_TEST_SUITE_P(Heap, Volume,
                         ::testing::Values(std::tuple{megabyte, "auto"}, std::tuple{100 * megabyte, "auto"},
                                           std::tuple{100'000 * megabyte, "auto"},
                                           std::tuple{100 * megabyte, "4kB"}));

}  // namespace
}  // namespace pprofkit::test
