#include <pprofkit/profile/gzip.hpp>

#include "load/time.hpp"
#include "report/reports.hpp"
#include "run/continuous.hpp"
#include "run/run.hpp"
#include "trace/sample_trace.hpp"

namespace pprofkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Sources = ReportTest;

constexpr std::int64_t second = 1'000'000'000;
constexpr std::int64_t noon = 1'700'049'600 * second;  // 2023-11-15T12:00:00Z

profile::Profile heap_profile(std::int64_t allocated, std::int64_t in_use) {
  profile::Profile profile{.sample_types = {{"alloc_space", "bytes"}, {"inuse_space", "bytes"}}};
  profile::Builder builder(profile);
  builder.add_sample(std::vector{builder.add_frame("grow")}, std::vector{allocated, in_use});
  return profile;
}

TEST_F(Sources, StandardInputAndPipesReadLikeFilesWhateverTheirNames) {
  const std::string clean = "main;work 5\nmain 1\n";
  const std::string expected = report({folder.write("clean", clean)});
  const std::string saved = profile::gzip("\xef\xbb\xbfmain;work 5\r\n\r\nmain 1");
  EXPECT_EQ(report({folder.write("profile.pdf", saved)}), expected);
  EXPECT_EQ(base::run_process({.arguments = {pprofkit_program(), "report", "-"}, .input = saved}).output,
            expected);
  EXPECT_EQ(
      output_of({"sh", "-c", R"(cat clean | "$0" report /dev/stdin)", pprofkit_program()}, folder.path()),
      expected);
}

TEST_F(Sources, SeveralAreMergedAndOneOfAnotherKindIsNamed) {
  save("cpu.pprof", cpu_profile({{"main;work", 2}}));
  save("mem.pprof", heap_profile(1, 1));
  folder.write("stacks", "main;work 5\n");
  EXPECT_EQ(top({"cpu.pprof", "stacks"}).rows.at("work").flat, 7);
  EXPECT_THAT(error_of_report({"cpu.pprof", "mem.pprof"}),
              AllOf(HasSubstr("mem.pprof: "), HasSubstr("one kind")));
}

TEST_F(Sources, BadFilesAreNamedWithTheCause) {
  const std::string whole = encode_pprof(cpu_profile({{"main"}}));
  folder.write("cut", whole.substr(0, whole.size() / 2));
  folder.write("nothing/notes.txt", "hello\n");
  EXPECT_THAT(error_of_report({"cut"}), HasSubstr("cut: the gzip data is cut short"));
  EXPECT_THAT(error_of_report({"nothing/notes.txt"}), HasSubstr("notes.txt: not a profile"));
  EXPECT_THAT(error_of_report({"nothing"}), HasSubstr("nothing holds no cpu.pprof"));
  EXPECT_THAT(error_of_report({"absent"}), HasSubstr("absent: No such file"));
}

TEST_F(Sources, AddressesWithNoBinaryAskForOne) {
  folder.write("bare", "goroutine profile: total 1\n1 @ 0x11\n");
  EXPECT_THAT(try_report({"bare"}).errors, HasSubstr("bare has addresses but names no binary"));
}

TEST_F(Sources, ARunsSourceRootsAreOnlyForFilesThatMoved) {
  profile::Profile profile{.sample_types = {{"samples", "count"}}};
  profile::Builder builder(profile);
  const std::vector stack{
      builder.add_frame("here", folder.write("library/util.c", "the library's\n").string(), 1),
      builder.add_frame("moved", "/gone/util.c", 1)};
  builder.add_sample(stack, std::vector<std::int64_t>{1});
  save("run/cpu.pprof", profile);
  run::write_run({.source_roots = {folder.write("project/util.c", "the project's\n").parent_path()}},
                 folder / "run/run.json");
  EXPECT_THAT(report({"--list=here", "run"}), HasSubstr("1:the library's"));
  EXPECT_THAT(report({"--list=moved", "run"}), HasSubstr("1:the project's"));
}

TEST_F(Sources, AGzipBombIsRefusedForItsRatioLongBeforeItsEnd) {
  const std::string member = profile::gzip(std::string(16 << 20, '\0'));
  std::string bomb;
  for (int count = 0; count < 512; ++count) {
    bomb += member;
  }
  folder.write("bomb", bomb);
  EXPECT_THAT(error_of_report({"bomb"}), HasSubstr("bomb: the gzip data expands more than"));
}

TEST_F(Sources, AReaderThatStopsEarlyIsNoError) {
  std::string stacks;
  for (int function = 0; function < 5000; ++function) {
    stacks += "f" + std::to_string(function) + " 1\n";
  }
  folder.write("stacks", stacks);
  const auto result =
      run({"sh", "-c", R"("$0" report --text --trim=false stacks | head -n 1)", pprofkit_program()},
          folder.path());
  EXPECT_EQ(result.output, "Type: samples\n");
  EXPECT_EQ(result.errors, "");
}

TEST_F(Sources, AFolderGivesTheProfileThatTheOptionsMean) {
  save("run/cpu.pprof", cpu_profile({{"work", 2}}));
  save("run/mem.pprof", heap_profile(300, 20));
  save("workload/mem/mem.pprof", heap_profile(400, 30));
  EXPECT_EQ(top({"run"}).total, "20");
  EXPECT_EQ(top({"--mode=mem", "run"}).rows.at("grow").flat, 20);
  EXPECT_EQ(top({"--alloc_space", "run"}).total, "300");
  EXPECT_EQ(top({"workload"}).total, "30");
  EXPECT_THAT(error_of_report({"--mode=wall", "run"}), HasSubstr("record with --mode wall"));
}

TEST_F(Sources, AContinuousFolderAddsAllocationsButNotWhatIsInUse) {
  for (const int minute : {0, 1, 2}) {
    profile::Profile interval = heap_profile(100 << minute, 30 - minute);
    interval.time_nanos = noon + minute * 60 * second;
    interval.duration_nanos = 60 * second;
    save("series/" + run::interval_file_name(run::Mode::mem, interval.time_nanos), interval);
  }
  EXPECT_EQ(top({"--alloc_space", "series"}).total, "700");
  EXPECT_EQ(top({"--inuse_space", "series"}).total, "28");
  EXPECT_EQ(top({"--alloc_space", "--since=2023-11-15T12:01:00Z", "series"}).total, "600");
  EXPECT_EQ(
      top({"--alloc_space", "--since=2023-11-15T12:00:59Z", "--until=2023-11-15 12:02", "series"}).total,
      "300");
  EXPECT_EQ(top({"--inuse_space", "--until=2023-11-15T12:02Z", "series"}).total, "29");
  EXPECT_THAT(error_of_report({"--since=1m", "series"}), HasSubstr("no profile in series falls between"));
}

TEST(Times, HaveSeveralSpellings) {
  for (const char* text : {"2023-11-15T12:00:00Z", "2023-11-15 12:00:00 UTC", "2023-11-15T14:00+02:00",
                           "20231115T120000.000Z", "@1700049600", "1h30m"}) {
    EXPECT_EQ(load::parse_time(text, noon + 5400 * second), noon) << text;
  }
  for (const char* text : {"", "30", "2023-02-30", "2023-11-15T12", "9999-01-01"}) {
    EXPECT_THAT(error_of([&] { load::parse_time(text, noon); }), HasSubstr("is not a time")) << text;
  }
}

TEST_F(Sources, TasksStatesAndTheSummaryComeFromTheRunsFile) {
  save("run/cpu.pprof", cpu_profile({{"main;work", 2}}));
  save("run/mem.pprof", heap_profile(1, 1));
  run::write_run({.modes = {run::Mode::cpu},
                  .tasks = {{.name = "GetUser", .count = 1234}},
                  .states = {{.key = "conn", .value = "parsing", .entries = 7}}},
                 folder / "run/run.json");
  EXPECT_THAT(report({"--tasks", "run"}),
              AllOf(HasSubstr("GetUser"), HasSubstr("1,234"), Not(HasSubstr("parsing"))));
  EXPECT_THAT(report({"--states", "run/cpu.pprof"}), AllOf(HasSubstr("parsing"), Not(HasSubstr("GetUser"))));
  EXPECT_THAT(report({"--summary", "run"}), AllOf(testing::ContainsRegex("20 ms +100% .* 2 +work"),
                                                  HasSubstr("run/cpu.pprof"), Not(HasSubstr("mem.pprof"))));
  EXPECT_THAT(error_of_report({"--tasks", save("alone.pprof", cpu_profile({}))}),
              HasSubstr("reads run.json"));
}

TEST_F(Sources, ASummaryNamesTheCallersWhenTheStandardLibraryHasMostOfTheCost) {
  run::write_run({.modes = {run::Mode::cpu}}, folder.write("run/run.json", ""));
  save("run/cpu.pprof", cpu_profile({{"main;load;std::sort", 6}, {"main;load", 1}, {"main;draw", 3}}));
  EXPECT_THAT(report({"--summary", "run"}),
              testing::ContainsRegex("std::sort.*its callers.*70 ms +70% \\+/- 35 .* 7 +load"));
  save("run/cpu.pprof", cpu_profile({{"main;load;std::sort", 4}, {"main;draw", 6}}));
  EXPECT_THAT(report({"--summary", "run"}), Not(HasSubstr("its callers")));
}

TEST_F(Sources, ATraceGivesItsCpuSamples) {
  folder.write("run/trace.pftrace", write_trace(one_of_everything()));
  EXPECT_EQ(report({"--folded", "--tagroot=tenant", "--focus=parse", "run"}), "acme;handle;parse 1000\n");
}

TEST_F(Sources, ATraceConvertsToChromeJson) {
  folder.write("trace", write_trace(one_of_everything()));
  const std::string json = report({"--chrome", "trace"});
  EXPECT_EQ(report({"--json", "trace"}), json);
  EXPECT_THAT(json, HasSubstr(R"({"ph":"X","name":"parse","pid":100,"tid":100,"ts":2.100,"dur":0.300})"));
  EXPECT_THAT(json, HasSubstr(R"("args":{"cpu_ns":1400,"allocated_bytes":64,"labels":{"tenant":"acme"}})"));
  EXPECT_THAT(
      trace_query(folder.write("trace.json", json),
                  "select (select count(*) from slice) || ' ' || (select count(*) from counter) || ' ' || "
                  "(select ts || '+' || dur from slice where name = 'parse') || ' ' || (select count(*) "
                  "from stats where value > 0 and severity in ('error', 'data_loss')) as found"),
      HasSubstr("8 2 2100+300 0"));
}

TEST_F(Sources, ATraceReadsFromStandardInput) {
  const auto result =
      base::run_process({.arguments = {pprofkit_program(), "report", "--folded", "--focus=parse", "-"},
                         .input = write_trace(one_of_everything())});
  EXPECT_EQ(result.output, "handle;parse 1000\n") << result.errors;
}

TEST_F(Sources, ATraceIsDatedByItsRun) {
  folder.write("run/trace.pftrace", write_trace(one_of_everything()));
  run::write_run({.start_unix_ns = noon}, folder / "run/run.json");
  EXPECT_EQ(
      report({"--folded", "--focus=parse", "--since=2023-11-15T11:59Z", "--until=2023-11-15T12:01Z", "run"}),
      "handle;parse 1000\n");
  EXPECT_THAT(error_of_report({"--until=2023-11-15T11:59Z", "run"}), HasSubstr("falls between"));
}

TEST_F(Sources, IntervalsStandForAFolderUnlessAPlainRunCameLater) {
  for (const int minute : {0, 1}) {
    profile::Profile interval = heap_profile(100 << minute, 1);
    interval.time_nanos = noon + minute * 60 * second;
    save("series/" + run::interval_file_name(run::Mode::mem, interval.time_nanos), interval);
  }
  const auto save_run = [&](std::int64_t start, std::int64_t allocated) {
    profile::Profile whole = heap_profile(allocated, 1);
    whole.time_nanos = start;
    save("series/mem.pprof", whole);
    run::write_run({.start_unix_ns = start}, folder / "series/run.json");
  };
  save_run(noon + 60 * second, 200);
  EXPECT_EQ(top({"--alloc_space", "series"}).total, "300");
  save_run(noon + 600 * second, 7);
  EXPECT_EQ(top({"--alloc_space", "series"}).total, "7");
  EXPECT_EQ(top({"--alloc_space", "--since=2023-11-15T12:05Z", "series"}).total, "7");
  EXPECT_EQ(top({"--alloc_space", "--until=2023-11-15T12:05Z", "series"}).total, "300");
}

TEST_F(Sources, NoCommandWritesOverThem) {
  save("run/cpu.pprof", cpu_profile({{"work", 2}}));
  save("other", cpu_profile({{"work", 3}}));
  for (const Arguments& command : std::vector<Arguments>{{"report", "--html"},
                                                         {"view"},
                                                         {"view", "other", "--base"},
                                                         {"check", "--base=other"},
                                                         {"check", "other", "--base"}}) {
    for (const char* source : {"run", "run/cpu.pprof"}) {
      const auto result = run_pprofkit(command + Arguments{source, "-o", "run/cpu.pprof"}, folder.path());
      EXPECT_EQ(result.status, 2);
      EXPECT_THAT(result.errors, HasSubstr("would replace the input run/cpu.pprof"));
    }
  }
  EXPECT_EQ(top({"run"}).total, "20");
}

TEST_F(Sources, AnOutputsNameSaysWhatAndWhere) {
  save("cpu.pprof", cpu_profile({{"work", 2}}));
  report({"-o", "copy.pb.gz", "cpu.pprof"});
  EXPECT_EQ(profile::read_pprof(folder / "copy.pb.gz").total(0), 2);
  EXPECT_THAT(run_pprofkit({"view", "-o", "-", "cpu.pprof"}, folder.path()).output,
              testing::EndsWith("</html>\n"));
  EXPECT_FALSE(std::filesystem::exists(folder / "-"));
}

}  // namespace
}  // namespace pprofkit::test
