#include "analysis/quantity.hpp"
#include "report/reports.hpp"

namespace pprofkit::test {
namespace {

using Rows = std::map<std::string, Cost>;
using testing::HasSubstr;

class Options : public ReportTest {
 protected:
  Options() {
    save("cpu.pprof", cpu_profile({{"main;serve+parse", 30, {{"tenant", "acme"}}}, {"main;walk;walk", 10}}));
  }

  Top counts(const Arguments& arguments) const {
    return top(arguments + Arguments{"--sample_index=samples", "cpu.pprof"});
  }
};

TEST_F(Options, RecursionCountsOnceAndInlinedCallsAreMarked) {
  EXPECT_EQ(counts({}).rows,
            (Rows{{"main", {0, 40}}, {"serve", {0, 30}}, {"parse (inline)", {30, 30}}, {"walk", {10, 10}}}));
  EXPECT_EQ(counts({"--noinlines"}).rows, (Rows{{"main", {0, 40}}, {"serve", {30, 30}}, {"walk", {10, 10}}}));
}

TEST_F(Options, OnlyCallsThatPassTheEdgeFractionDecideTheMarkOfInlining) {
  save("cpu.pprof", cpu_profile({{"main;serve+parse", 25}, {"main;parse", 70}, {"main;walk+step", 5}}));
  EXPECT_THAT(report({"--edgefraction=0.25", "cpu.pprof"}),
              testing::AllOf(HasSubstr("parse (partial-inline)\n"), HasSubstr("step\n")));
  EXPECT_THAT(report({"--edgefraction=0.26", "cpu.pprof"}), HasSubstr("parse\n"));
}

TEST_F(Options, TheGranularityNamesTheRows) {
  const auto row = [&](const Arguments& arguments) {
    return counts(arguments + Arguments{"--show=walk"}).rows.begin()->first;
  };
  EXPECT_EQ(row({"--filefunctions"}), "walk src/walk.c");
  EXPECT_EQ(row({"--files", "--trim_path=src"}), "walk.c");
  EXPECT_EQ(row({"--granularity=lines"}), "walk src/walk.c:12");
  EXPECT_THAT(row({"--addresses"}), testing::MatchesRegex("0{12}1[0-9a-f]{3} walk src/walk.c:12"));
}

TEST_F(Options, TheTotalIsTakenBeforeTheFiltersUnlessRelative) {
  EXPECT_EQ(counts({"--focus=walk"}).total, "40");
  EXPECT_EQ(counts({"--focus=walk", "--relative_percentages"}).total, "10");
}

TEST_F(Options, LabelsBecomeFramesThatLaterFiltersSee) {
  EXPECT_EQ(report({"--folded", "--sample_index=0", "--tagroot=tenant", "cpu.pprof"}),
            "<unknown>;main;walk;walk 10\nacme;main;serve;parse 30\n");
  EXPECT_EQ(counts({"--tagleaf=tenant", "--show=acme"}).rows, (Rows{{"acme", {30, 30}}}));
}

TEST_F(Options, BaseShowsTheDifferenceAndDiffBaseTheChange) {
  save("old.pprof", cpu_profile({{"main;serve+parse", 5, {{"tenant", "acme"}}}, {"main;walk;walk", 15}}));
  const Top difference = counts({"--base=old.pprof", "--show=parse|walk"});
  EXPECT_EQ(difference.rows, (Rows{{"parse", {25, 25}}, {"walk", {-5, -5}}}));
  EXPECT_EQ(counts({"--diff_base=old.pprof"}).total, "20");
  EXPECT_EQ(counts({"--diff_base=old.pprof", "--normalize", "--show=parse|walk"}).rows,
            (Rows{{"parse", {10, 10}}, {"walk", {-10, -10}}}));
}

TEST_F(Options, HeapFlagsChooseTheSampleType) {
  folder.write("heap",
               "heap profile: 1: 20 [3: 400] @ heapprofile\n1: 20 [3: 400] @ 0x11\nMAPPED_LIBRARIES:\n");
  folder.write("growth", "heap profile: 1: 20 [1: 20] @ growthz\n1: 20 [1: 20] @ 0x11\nMAPPED_LIBRARIES:\n");
  EXPECT_EQ(top({"heap"}).total, "20");
  EXPECT_EQ(top({"--alloc_space", "heap"}).total, "400");
  EXPECT_EQ(top({"-alloc_objects", "heap"}).total, "3");
  EXPECT_EQ(top({"--inuse_objects", "growth"}).total, "1");
  EXPECT_THAT(error_of_report({"--alloc_space", "growth"}), HasSubstr("one of: objects, space"));
}

TEST_F(Options, CppNamesAreShortUnlessAskedForInFull) {
  folder.write("stacks", "main;_ZN2db5TableIiE3getEi 1\nmain;db::Table<char>::get(char) 2\n");
  EXPECT_EQ(top({"stacks"}).rows.at("db::Table::get").flat, 3);
  EXPECT_EQ(top({"--full_names", "stacks"}).rows.at("db::Table<int>::get(int)").flat, 1);
  EXPECT_EQ(top({"--symbolize=demangle=templates", "stacks"}).rows.at("db::Table<char>::get").flat, 2);
}

TEST_F(Options, TheStandardLibraryIsChargedToItsCallersAndNothingIsLost) {
  save("std.pprof", cpu_profile({{"main;order+std::sort;std::swap", 4},
                                 {"main;order+std::sort;less", 2},
                                 {"std::thread::run;__gnu_cxx::wait", 1}}));
  EXPECT_EQ(report({"--folded", "--sample_index=0", "--hide_stdlib", "std.pprof"}),
            "__gnu_cxx::wait 1\nmain;order 4\nmain;order;less 2\n");
}

TEST_F(Options, AFilterThatMatchesNothingWarnsOnStandardError) {
  const base::ProcessResult result = try_report({"--focus=absent", "cpu.pprof"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.errors, "pprofkit: warning: --focus matched nothing\n");
}

TEST_F(Options, MistakesAreNamed) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"--text", "--dot"}, "choose one format"},
      {{"--focus=("}, "not a valid regular expression"},
      {{"--unit=furlongs"}, "is not a unit"},
      {{"--nodefraction=5"}, "from 0 to 1"},
      {{"--normalize"}, "needs --base"},
      {{"--base=cpu.pprof", "--diff_base=cpu.pprof"}, "cannot be used together"},
      {{"--list=absent"}, "no function with samples matches"},
      {{"--peek=absent"}, "no function with samples matches"},
      {{"--since=yesterday"}, "is not a time"},
      {{"--text", "-o", "./cpu.pprof"}, "would replace the input"},
      {{"-o", "/dev/full"}, "No space left"},
  };
  for (const auto& [arguments, message] : cases) {
    EXPECT_THAT(error_of_report(arguments + Arguments{"cpu.pprof"}), HasSubstr(message));
  }
}

TEST(Quantities, ReadAsInPprof) {
  using analysis::QuantityFormat;
  EXPECT_EQ(QuantityFormat("nanoseconds")(1'250'000'000), "1.25s");
  EXPECT_EQ(QuantityFormat("bytes")(-2048), "-2kB");
  EXPECT_EQ(QuantityFormat("bytes", "MB")(1), "0");
  EXPECT_EQ(QuantityFormat("ns", "ns")(INT64_MAX), "9223372036854775807ns");
  EXPECT_EQ(QuantityFormat::for_range("ns", 10'000'000, 900'000'000)(900'000'000), "900ms");
  EXPECT_EQ(QuantityFormat::for_range("ns", 10'000'000, 30'000'000'000)(10'000'000), "0.01s");
  EXPECT_EQ(analysis::format_percentage(9996, 10000), "  100%");
  EXPECT_EQ(analysis::format_percentage(-67, 100'000), "0.067%");
}

}  // namespace
}  // namespace pprofkit::test
