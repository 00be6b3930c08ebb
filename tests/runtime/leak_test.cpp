#include <regex>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::HasSubstr;
using BytesByFunction = std::map<std::string, std::int64_t>;

BytesByFunction leaks_of(const RunFolder& run) {
  const run::Leaks leaks = run.run().memory.value().leaks.value();
  BytesByFunction bytes;
  for (const run::Leak& leak : leaks.largest) {
    bytes[leak.site.function] += leak.bytes;
  }
  return bytes;
}

BytesByFunction mixed_leaks() {
  return {{"lose_plainly", 94'000}, {"lose_large", 1'000'000},
          {"lose_head", 16},        {"lose_tail", 200},
          {"lose_ring", 96},        {"lose_in_freed", 70},
          {"lose_in_thread", 500},  {"lose_before_free_chunk", 4008}};
}

// The sum of the numbers that the first group of a pattern finds in a report.
std::int64_t sum_of_matches(const std::string& report, const std::string& pattern) {
  const std::regex expression(pattern);
  std::int64_t sum = 0;
  for (std::sregex_iterator match(report.begin(), report.end(), expression), end; match != end; ++match) {
    std::string digits = (*match)[1];
    std::erase(digits, ',');
    sum += std::stoll(digits);
  }
  return sum;
}

class LeaksWith : public ::testing::TestWithParam<std::string> {};

TEST_P(LeaksWith, ExactlyTheLostBlocksAreFound) {
  const Recorded run({"--leaks"}, {subject("leaks_" + GetParam()), "mixed"});
  EXPECT_EQ(run.result.status, 0);
  EXPECT_EQ(leaks_of(run), mixed_leaks());
  EXPECT_EQ(run.sum("leaked_objects", {.in = "lose_plainly", .labels = {{"request", "login"}}}), 1000);
  EXPECT_EQ(run.sum("leaked_space"), run.run().memory->leaks->bytes);
  EXPECT_GT(run.run().memory->leaks->reachable_bytes, 6000);
  EXPECT_EQ(run.warnings(), "");
}

TEST_P(LeaksWith, NothingThatIsStillHeldIsCalledALeak) {
  for (const char* ending : {"exit", "_exit", "quick_exit", "daemon", "thread"}) {
    const Recorded run({"--fail-on-leaks"}, {subject("leaks_" + GetParam()), "holds_everywhere", ending});
    EXPECT_EQ(leaks_of(run), BytesByFunction()) << ending;
    EXPECT_EQ(run.result.status, 0) << run.result.errors;
    EXPECT_THAT(run.result.errors, HasSubstr("Leaks: none found"));
  }
}

INSTANTIATE_TEST_SUITE_P(Leaks, LeaksWith, ::testing::Values("glibc", "tcmalloc", "jemalloc"));

TEST(Leaks, AgreeWithLeakSanitizerAndValgrind) {
  const Recorded recorded({"--leaks"}, {subject("leaks_glibc"), "mixed"});
  const run::Leaks leaks = *recorded.run().memory->leaks;
  const std::string by_sanitizer = run({subject("leaks_sanitized"), "mixed"}).errors;
  EXPECT_EQ(leaks.bytes, sum_of_matches(by_sanitizer, R"(LeakSanitizer: (\d+) byte)")) << by_sanitizer;
  EXPECT_EQ(leaks.objects, sum_of_matches(by_sanitizer, R"(leaked in (\d+) allocation)"));
  const std::string by_valgrind = run({"valgrind", subject("leaks_plain"), "mixed"}).errors;
  std::int64_t indirect_bytes = 0;
  for (const run::Leak& leak : leaks.largest) {
    indirect_bytes += leak.indirect_bytes;
  }
  EXPECT_EQ(leaks.bytes - indirect_bytes, sum_of_matches(by_valgrind, R"(definitely lost: ([\d,]+) bytes)"))
      << by_valgrind;
  EXPECT_EQ(indirect_bytes, sum_of_matches(by_valgrind, R"(indirectly lost: ([\d,]+) bytes)"));
}

TEST(Leaks, EachProcessOfAForkAnswersForItsOwn) {
  const Recorded run({"--leaks"}, {subject("leaks_glibc"), "forks"});
  EXPECT_EQ(leaks_of(run), (BytesByFunction{{"lose_plainly", 94}, {"lose_in_child", 300}}));
}

TEST(Leaks, AreNotHiddenByWhatABlockHeldBefore) {
  const Recorded run({"--leaks"}, {subject("leaks_glibc"), "reuses"});
  EXPECT_EQ(leaks_of(run), (BytesByFunction{{"lose_in_freed", 70}}));
}

TEST(Leaks, APoolsBackingMemoryDoesNotHideThem) {
  const Recorded run({"--leaks"}, {subject("leaks_glibc"), "pool"});
  EXPECT_EQ(leaks_of(run), (BytesByFunction{{"from_pool", 400}, {"lose_tail", 50}}));
}

TEST(Leaks, FailARunUnlessTheyAreSuppressed) {
  const TempFolder folder;
  const std::vector<std::string> command{subject("leaks_glibc"), "mixed"};
  const auto with = [&](std::string_view suppressions) {
    return Recorded({"--fail-on-leaks", "--suppressions", folder.write("leaks.supp", suppressions)}, command);
  };
  // What only a suppressed block points to is suppressed with it.
  const Recorded some = with("\xef\xbb\xbf# known\r\n\r\nleak:lose_head\r\n leak:^lose_*ly$ \r\nleak:^ring");
  BytesByFunction rest = mixed_leaks();
  for (const char* function : {"lose_head", "lose_tail", "lose_plainly"}) {
    rest.erase(function);
  }
  EXPECT_EQ(leaks_of(some), rest);
  EXPECT_EQ(some.run().memory->leaks->suppressed_bytes, 94'216);
  EXPECT_EQ(some.result.status, 23);
  EXPECT_THAT(some.result.errors, ::testing::ContainsRegex("matched no leak: [^,]*leaks.supp:5\\."));
  EXPECT_FALSE(leaks_of(with("# old Mac\rleak:lose_large(unsigned long)\r")).contains("lose_large"));
  EXPECT_EQ(with("leak:subjects/leaks.cpp\n").result.status, 0);
  const Recorded bad = with("leak:main\n{\n Memcheck:Leak\n}\n");
  EXPECT_EQ(bad.result.status, 2);
  EXPECT_THAT(bad.result.errors, HasSubstr("leaks.supp:2: '{' is not a suppression"));
}

TEST(Leaks, ARunThatCouldNotBeCheckedSaysSo) {
  const Recorded killed({"--fail-on-leaks"}, {"sh", "-c", subject("leaks_glibc") + " killed; true"});
  EXPECT_EQ(killed.result.status, 2);
  EXPECT_THAT(killed.warnings(), HasSubstr("leaks were not checked in leaks_glibc: it was killed"));
  const Recorded blind({"--fail-on-leaks"}, {subject("allocations_static_jemalloc"), "every_form"});
  EXPECT_EQ(blind.result.status, 2);
  EXPECT_FALSE(blind.profile("mem").find_column("leaked_space"));
  EXPECT_THAT(run_pprofkit({"report", "--leaks", blind / ""}).errors, HasSubstr("has no leak check"));
}

TEST(Leaks, AreFoundWithoutPrivileges) {
  const RecordedUnprivileged run({"--leaks"}, {subject("leaks_glibc"), "mixed"});
  EXPECT_EQ(leaks_of(run), mixed_leaks());
}

}  // namespace
}  // namespace pprofkit::test
