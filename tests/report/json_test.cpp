// Every table as JSON, read by jq.

#include "analysis/estimate.hpp"
#include "report/reports.hpp"
#include "run/run.hpp"

namespace pprofkit::test {
namespace {

using testing::HasSubstr;

class JsonTables : public ReportTest {
 protected:
  JsonTables() {
    save("run/cpu.pprof",
         cpu_profile({{"main;parse;scan", 30, {{"a", "1"}, {"b", "1"}}},
                      {"main;parse", 20, {{"a", "1"}, {"b", "2"}}},
                      {"main;render;scan", 50, {{"a", "2"}, {"b", "2"}, {"cpu_mode", "kernel"}}}}));
    run::write_run(
        {.modes = {run::Mode::cpu},
         .tasks = {{.name = "cheap", .count = 500, .cpu_ns = {.total = 1}, .slowest = {{}}},
                   {.name = "dear", .count = 1, .cpu_ns = {.total = 9}, .slowest = {{}}}},
         .states = {{.key = "phase", .value = "load"}, {.key = "phase", .value = "save", .cpu_ns = 5}}},
        folder / "run/run.json");
  }

  std::string ask(const Arguments& arguments, const std::string& query) const {
    const auto file = folder.write("out.json", report(arguments + Arguments{"--json", "run"}));
    return output_of({"jq", "-cj", query, file});
  }
};

TEST_F(JsonTables, NodesHaveSamplesErrorsAndKernelTime) {
  // Four fifths of 100 samples: the binomial's 4, and one more sample in quadrature.
  EXPECT_EQ(ask({}, R"(.nodes[0] | [.name, .samples, (.error / 1e5 | round), .kernel / 1e7])"),
            R"(["scan",80,412,50])");
  EXPECT_EQ(ask({"--text"}, "[.samples, .error]"), "[100,0]");
}

TEST_F(JsonTables, EachIsCappedAndSaysSo) {
  const Arguments one{"--nodecount=1"};
  EXPECT_EQ(ask(one + Arguments{"--tags"},
                ".tags[1] | [.key, .values[0].value, .values[0].samples, .trimmed_values]"),
            R"(["b","2",70,1])");
  EXPECT_EQ(ask(one + Arguments{"--tasks"}, "[.tasks[].name, .trimmed_tasks]"), R"(["dear",1])");
  EXPECT_EQ(ask(one + Arguments{"--states"}, "[.states[].value, .trimmed_states]"), R"(["save",1])");
  EXPECT_EQ(ask(one + Arguments{"--list=r"},
                "[(.functions | length), .functions[0].cum_samples, .trimmed_functions]"),
            "[1,50,1]");
  EXPECT_EQ(ask(one + Arguments{"--traces"}, "[.traces[].stack, .trimmed_traces]"),
            R"([["scan","render","main"],2])");
  EXPECT_EQ(ask({"--peek=render"}, "[.nodes[].name] | sort"), R"(["main","render","scan"])");
  EXPECT_EQ(ask(one + Arguments{"--summary"},
                "[.trimmed_tasks, .profiles.cpu.nodes[].name, .profiles.cpu.trimmed_nodes]"),
            R"([1,"scan",3])");
  EXPECT_THAT(error_of_report({"--json", "--dot", "run"}), HasSubstr("choose one format"));
}

TEST_F(JsonTables, TheirTextsSayWhatTheyCutToo) {
  EXPECT_THAT(report({"--tags", "--nodecount=1", "run"}), HasSubstr("and 1 more"));
  EXPECT_THAT(report({"--tasks", "run"}), HasSubstr("501 calls in all"));
}

TEST_F(JsonTables, RepeatedFiltersAllApplyInTheUsualOrder) {
  const std::string kept = "[.nodes[].samples] | add";
  EXPECT_EQ(ask({"--tagfocus=a=1", "--tagfocus=b=2"}, kept), "20");
  EXPECT_EQ(ask({"--focus=parse", "--hide=scan", "--focus=scan"}, kept), "30");
  EXPECT_EQ(ask({"--ignore=render", "--ignore=scan"}, kept), "20");
}

TEST(Rounding, KeepsOnlyTheDigitsThatMeanSomething) {
  const auto shown = [](double value, double error, const char* unit) {
    const analysis::Rounded rounded = analysis::round_to_error(value, error, unit);
    return rounded.value + "|" + rounded.margin;
  };
  EXPECT_EQ(shown(52'345'678, 3'700'000, "nanoseconds"), "52 ms|7 ms");
  EXPECT_EQ(shown(52'345'678, 12'000'000, "nanoseconds"), "50 ms|20 ms");
  EXPECT_EQ(shown(15'345'678, 12'000'000, "nanoseconds"), "15 ms|24 ms");
  EXPECT_EQ(shown(1'234'567'890, 1'000, "nanoseconds"), "1.23 s|0.01 s");
  EXPECT_EQ(shown(988'000, 600'000, "nanoseconds"), "1.0 ms|1.2 ms");
  EXPECT_EQ(shown(1536, 0, "bytes"), "1.50 kB|");
  EXPECT_EQ(shown(123'456, 0, "count"), "123,456|");
  EXPECT_EQ(shown(123'456, 2'000, "count"), "123,000|4,000");
  EXPECT_EQ(analysis::round_share(13, 2.7, 30).value, "43%");
}

}  // namespace
}  // namespace pprofkit::test
