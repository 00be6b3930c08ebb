#include "run/run.hpp"

#include <sstream>

#include <gmock/gmock.h>

#include "analysis/histogram.hpp"
#include "report/summary.hpp"
#include "run/continuous.hpp"
#include "run/sum_of_runs.hpp"
#include "support/testing.hpp"

namespace pprofkit::run {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Run sample_run() {
  return {.command = {"app", "a\"\n"},
          .modes = {Mode::cpu, Mode::trace},
          .start_unix_ns = 1'798'183'980'000'000'001,
          .duration_ns = 2'000'000'000,
          .exit_code = 3,
          .totals = {.process_cpu_ns = 1'510'000'000,
                     .cpu_ns = 1'500'000'000,
                     .cpu_samples = 375,
                     .slices = 1000,
                     .threads = 2},
          .tasks = {{.name = "Put",
                     .count = 1,
                     .cpu_ns = {.total = 10, .standard_deviation = 0.5, .histogram = {{16, 1}}}},
                    {.name = "Get",
                     .count = 2,
                     .cpu_ns = {.total = 3000, .p50 = 1000, .p99 = 2000, .max = 2000},
                     .slowest = {{.id = UINT64_MAX, .wall_ns = 5000, .labels = {{"tenant", "a"}}}}}},
          .states = {{.key = "conn", .value = "parse\x1b", .entries = 4, .cpu_ns = 40, .cycles = 0}},
          .probes = {{.kind = "scope",
                      .name = "db::size",
                      .file = "/src/db.h",
                      .line = 7,
                      .hits = 5000,
                      .slices = 1000,
                      .dropped = 4000,
                      .throttled = true}},
          .skipped = {{"square", "math.h", 3, "it is constexpr"}},
          .facts = {{.key = "rough", .harm = "shares", .affects = {"cpu"}, .text = "the shares are rough"}},
          .warnings = {"libx.so is gone"}};
}

Run read_text(const std::string& text) {
  const test::TempFolder folder;
  return read_run(folder.write("run.json", text));
}

TEST(RunJson, ReadsBackWhatItWrites) {
  const std::string json = to_json(sample_run());
  const run::Run read = read_text(json);
  EXPECT_EQ(to_json(read), json);
  EXPECT_EQ(read.start_unix_ns, 1'798'183'980'000'000'001);
  EXPECT_EQ(read.tasks.at(1).slowest.at(0).id, UINT64_MAX);
  EXPECT_EQ(read.states.at(0).cycles, 0);
  EXPECT_FALSE(read.states.at(0).instructions);
}

TEST(RunJson, InvalidUtf8IsRepaired) {
  const run::Run read = read_text(to_json({.workload = "a\xff", .drops = {{"\xfe", 1}}}));
  EXPECT_EQ(read.workload, "a\ufffd");
  EXPECT_EQ(read.drops.at("\ufffd"), 1);
}

TEST(RunJson, UnknownMembersAndModesAreIgnored) {
  const run::Run read = read_text(
      "\xef\xbb\xbf{\"format_version\": 1,\r\n"
      R"("new": [{}], "modes": ["gpu", "mem"], "totals": {"new": 1, "threads": 2}})");
  EXPECT_THAT(read.modes, ElementsAre(Mode::mem));
  EXPECT_EQ(read.totals.threads, 2);
}

TEST(RunJson, BadFilesAreRefusedWithTheirNameAndTheCause) {
  const auto error_for = [](const std::string& text) { return test::error_of([&] { read_text(text); }); };
  EXPECT_THAT(error_for(R"({"format_version": 2, "totals": 0})"),
              AllOf(HasSubstr("run.json: it has format version 2"), HasSubstr("Upgrade")));
  EXPECT_THAT(error_for("{}"), HasSubstr("not a run.json"));
  EXPECT_THAT(error_for(R"({"format_version": 1, "exit_code": 4294967296})"),
              HasSubstr("'exit_code' is not a whole"));
  EXPECT_THAT(error_for(R"({"format_version": 1, "tasks": [{"name": 1}]})"), HasSubstr("'name' is not text"));
  EXPECT_THAT(error_for(std::string(100'000, '[')), HasSubstr("nested too deeply"));
  EXPECT_THAT(error_for(to_json(sample_run()).substr(0, 200)), HasSubstr("not valid JSON"));
}

TEST(RunSummary, ShowsEveryPartCostliestFirst) {
  std::ostringstream out;
  report::print_summary(sample_run(), out);
  EXPECT_EQ(out.str(), R"(Run    2.00 s, 2 threads, exit status 3
CPU    1.50 s in 375 samples; the kernel counted 1.51 s
       warning: the shares are rough
Trace  1,000 slices
Tasks
  count  cpu total  cpu p50  cpu p99  cpu max  wall p50  wall p99  wall max  task
      2    3.00 us  1.00 us  2.00 us  2.00 us         0         0         0  Get
      1      10 ns        0        0        0         0         0         0  Put
States
  entries    cpu  wall  cycles  state
        4  40 ns     0       0  conn=parse\x1b
Probes
   hits  slices  dropped  kind   name      at
  5,000   1,000    4,000  scope  db::size  db.h:7
Throttled db::size: it is hot and tiny, so 4,000 of its 5,000 slices were dropped.
  To remove the cost, add to profiling_add: EXCLUDE "db::size"
  To keep every slice, set PPROFKIT_NO_THROTTLE=1 or pass --no-throttle.
Skipped square (math.h:3): it is constexpr
warning: libx.so is gone
)");
}

TEST(RunSummary, TablesSayWhatTheyLeaveOut) {
  std::ostringstream out;
  report::print_tasks(sample_run(), out, 1);
  report::print_slowest_tasks(sample_run(), out);
  EXPECT_THAT(out.str(), AllOf(HasSubstr("Get\n  and 1 more"), HasSubstr("Get tenant=a")));
}

class Intervals : public testing::Test {
 protected:
  static constexpr std::int64_t second = 1'000'000'000;

  void add(Mode mode, std::int64_t seconds) const {
    folder_.write(interval_file_name(mode, seconds * second), std::string(100, 'x'));
  }

  std::vector<std::int64_t> seconds_kept() const {
    std::vector<std::int64_t> seconds;
    for (const IntervalFile& file : list_interval_files(folder_.path())) {
      seconds.push_back(file.start_unix_ns / second);
    }
    return seconds;
  }

  test::TempFolder folder_;
};

TEST_F(Intervals, NamesHoldTheModeAndTheStart) {
  IntervalFolder(folder_.path(), {}).add(Mode::wall, {.time_nanos = 1'798'183'980'007'999'999});
  const IntervalFile file = list_interval_files(folder_.path(), Mode::wall).at(0);
  EXPECT_EQ(file.path, folder_ / "wall-20261225T073300.007Z.pprof");
  EXPECT_EQ(file.start_unix_ns, 1'798'183'980'007'000'000);
}

TEST_F(Intervals, PruningTakesTheOldestButNeverAModesLast) {
  add(Mode::mem, 1);
  for (int start = 2; start <= 6; ++start) {
    add(Mode::cpu, start);
  }
  IntervalFolder(folder_.path(), {.max_bytes = 400}).prune(7 * second);
  EXPECT_THAT(seconds_kept(), ElementsAre(1, 4, 5, 6));
  IntervalFolder(folder_.path(), {.max_age = 2s}).prune(7 * second);
  EXPECT_THAT(seconds_kept(), ElementsAre(1, 5, 6));
}

TEST_F(Intervals, PruningTouchesNoOtherFile) {
  const std::vector<std::string> others{"cpu.pprof",
                                        "cpu-old.pprof",
                                        "cpu-19700101T000001.000Z.pprof.bak",
                                        "cpu-19700231T000001.000Z.pprof",
                                        "gpu-19700101T000001.000Z.pprof",
                                        "cpu-19700101T000001.000Z.pprof/inside",
                                        "cpu"};
  for (const std::string& name : others) {
    folder_.write(name, "mine");
  }
  add(Mode::cpu, 8);
  add(Mode::cpu, 9);
  EXPECT_FALSE(IntervalFolder(folder_.path(), {.max_bytes = 1, .max_age = 1ns}).prune(10 * second));
  EXPECT_THAT(seconds_kept(), ElementsAre(9));
  for (const std::string& name : others) {
    EXPECT_EQ(read_file(folder_ / name), "mine");
  }
}

TEST(SumOfRuns, HasTheFiguresOfOneRunWithAllTheCalls) {
  analysis::Histogram all;
  std::vector<run::Run> runs;
  for (const auto& [count, step] : {std::pair(900, 7), std::pair(300, 400), std::pair(2, 90'000)}) {
    analysis::Histogram own;
    for (std::int64_t call = 1; call <= count; ++call) {
      own.add(call * step);
      all.add(call * step);
    }
    // The machine restarts too, and with it the clock.
    runs.push_back({.start_unix_ns = 1000 * std::ssize(runs),
                    .start_ns = 50,
                    .tasks = {{.name = "Get",
                               .count = count,
                               .wall_ns = own.distribution(),
                               .slowest = {{.start_ns = 60, .wall_ns = own.distribution().max}}}}});
  }
  const Task sum = sum_of_runs(runs).tasks.at(0);
  const Distribution truth = all.distribution();
  EXPECT_EQ(sum.count, 1202);
  EXPECT_EQ(sum.wall_ns.total, truth.total);
  EXPECT_EQ(sum.wall_ns.max, truth.max);
  EXPECT_NEAR(sum.wall_ns.standard_deviation, truth.standard_deviation, 1e-3);
  EXPECT_NEAR(static_cast<double>(sum.wall_ns.p50) / static_cast<double>(truth.p50), 1, 0.25);
  EXPECT_NEAR(static_cast<double>(sum.wall_ns.p99) / static_cast<double>(truth.p99), 1, 0.25);
  EXPECT_EQ(sum.slowest.at(0).start_ns, 2060);
}

}  // namespace
}  // namespace pprofkit::run
