// What a recording keeps when things go wrong, and what it says of the rest.

#include <csignal>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "record/place_table.hpp"
#include "run/continuous.hpp"
#include "runtime/recorded.hpp"
#include "trace/reader.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

std::int64_t events_in(const fs::path& file, trace::EventKind kind) {
  return std::ranges::count(trace::read_trace(file).events, kind, &trace::Event::kind);
}

TEST(Losses, FloodOfEventsCostsNoHeapSampleTaskOrState) {
  const Recorded run({"--mode", "mem,trace", "--heap-interval", "2000"}, {subject("burdens"), "flood"});
  EXPECT_TRUE(run.has_fact("timeline_events_dropped"));
  EXPECT_FALSE(run.has_fact("heap_samples_dropped"));
  EXPECT_NEAR(run.sum("alloc_space"), 20 * megabyte, 4 * run.run().totals.allocated_bytes_error);
  EXPECT_EQ(run.run().tasks.at(0).count, 20'000);
  EXPECT_EQ(run.run().states.at(0).entries, 10'000);
  EXPECT_GE(events_in(run / "trace.pftrace", trace::EventKind::state), 20'000);
}

TEST(Losses, HeapTotalSaysThatSamplesAreMissing) {
  const Recorded run({"--mode", "mem", "--heap-interval", "2"},
                     {subject("burdens"), "stacks", "24000", "500", "stall"});
  EXPECT_LT(run.sum("alloc_space"), 25 * megabyte);
  EXPECT_THAT(run.result.errors,
              ContainsRegex("Heap   at least [0-9.]+ MB allocated[^\n]*\n +warning: heap samples dropped"));
  EXPECT_THAT(run_pprofkit({"report", run / ""}).errors, HasSubstr("heap samples dropped"));
}

TEST(Losses, RareStacksAreMergedInBoundedMemory) {
  const Recorded run({"--mode", "mem", "--heap-interval", "exact"},
                     {subject("burdens"), "stacks", "60000", "400"});
  EXPECT_TRUE(run.has_fact("stacks_merged"));
  EXPECT_EQ(run.sum("alloc_space", {.under = "(anonymous namespace)::descend"}), 61 * megabyte);
  EXPECT_EQ(run.sum("alloc_space", {.under = "main"}), 61 * megabyte);
  EXPECT_GT(run.sum("alloc_space", {.under = "[rare stacks]"}), 30 * megabyte);
  EXPECT_EQ(run.sum("alloc_space", {.labels = {{"phase", "late"}}}), megabyte);
  EXPECT_LT(run.sum("alloc_space", {.under = "[rare stacks]", .labels = {{"phase", "late"}}}), megabyte / 50);
}

TEST(Losses, EverNewLabelValuesCostOnlyThemselves) {
  constexpr profile::Label other{.key = 1, .text = 2};
  constexpr profile::Label tenant{.key = 3, .text = 4};
  record::PlaceTable table(1 << 20, 0, other);
  const std::vector<shared::Frame> stack(30, 7);
  const auto add = [&](profile::StringId request) {
    return table.add(stack, std::array{tenant, profile::Label{.key = 5, .text = request}});
  };
  profile::LabelSetId greatest = 0;
  for (profile::StringId request = 10; request < 100'000; ++request) {
    greatest = std::max(greatest, add(request).labels);
  }
  EXPECT_LT(greatest, 2000);
  EXPECT_EQ(table.stacks_merged, 0);
  EXPECT_GT(table.labels_merged, 98'000);
  EXPECT_THAT(table.labels(add(200'000).labels),
              ::testing::ElementsAre(tenant, profile::Label{.key = 5, .text = other.text}));
  for (int again = 0; again < 10; ++again) {
    add(200'000);
  }
  EXPECT_EQ(table.labels(add(200'000).labels)[1].text, 200'000);
}

TEST(Losses, KilledRecorderLeavesItsLastCheckpoint) {
  const TempFolder folder;
  const std::vector<std::string> options{"--mode", "cpu,mem,wall,trace", "--heap-interval", "exact"};
  base::Process recorder(
      {.arguments = record_command(folder.path(), options, {subject("burdens"), "outlive"})});
  wait_until_ready(recorder);
  const std::int64_t ready_ns = std::chrono::steady_clock::now().time_since_epoch().count();
  const RunFolder run(folder.path());
  ASSERT_TRUE(eventually([&] {
    return fs::exists(run / "run.json") && run.run().start_ns + run.run().duration_ns > ready_ns + 500 * ms;
  }));
  recorder.signal(SIGKILL);
  const std::int64_t work = read_facts(recorder.wait().output).at("work");

  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), work, run.cpu_tolerance());
  EXPECT_GE(run.sum("alloc_space"), megabyte);
  EXPECT_EQ(run.run().tasks.at(0).count, 1);
  EXPECT_TRUE(run.has_fact("incomplete"));
  EXPECT_THAT(run_pprofkit({"report", folder.path()}).errors, HasSubstr("incomplete"));
  EXPECT_EQ(run.slices(), "working@0");
  EXPECT_THAT(run_pprofkit({"report", run / "trace.pftrace"}).output, HasSubstr("work"));

  folder.write(".pprofkit-" + std::to_string(recorder.pid()) + "-0.tmp", "half a file");
  const fs::path in_use = folder.write(".pprofkit-" + std::to_string(getpid()) + "-0.tmp", "");
  output_of(record_command(folder.path(), options, {"true"}));
  EXPECT_FALSE(run.has_fact("incomplete"));
  EXPECT_TRUE(fs::remove(in_use));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.path())) {
    EXPECT_THAT(entry.path().filename().string(), Not(::testing::StartsWith(".")));
  }
}

TEST(Losses, FullDiskKeepsTheTraceSoFar) {
  const TempFolder folder;
  const char* script = R"(
    mkdir disk && mount -t tmpfs -o size=1m none disk
    TMPDIR=disk "$0" record --mode cpu,trace --no-throttle -o disk "$1" getters 100000
    echo "status $?"
    cp -r disk run)";
  const base::ProcessResult result =
      run({"unshare", "-Urm", "sh", "-c", script, pprofkit_program(), subject("labels")}, folder.path());
  const RunFolder run(folder / "run");
  EXPECT_THAT(result.output, HasSubstr("status 2"));
  EXPECT_THAT(result.errors, ContainsRegex("the trace ends early: [^\n]*No space left"));
  EXPECT_TRUE(run.has_fact("trace_not_written"));
  const std::int64_t slices = std::ssize(trace::read_trace(run / "trace.pftrace").threads.at(0).slices);
  EXPECT_GT(slices, 10'000);
  EXPECT_EQ(trace_query(run / "trace.pftrace", "select count(*) as n from slice where category is null"),
            "n\n" + std::to_string(slices) + "\n");
}

TEST(Losses, IntervalsThatCouldNotBeWrittenAreNamedAsAGap) {
  const TempFolder folder;
  const auto point_at = [&](const char* target) {
    fs::create_symlink(target, folder / "next");
    fs::rename(folder / "next", folder / "link");
  };
  const auto file_count = [&] { return run::list_interval_files(folder / "run").size(); };
  make_folder(folder / "run");
  point_at("run");
  base::Process recorder(
      {.arguments = record_command(folder / "link", {"--every", "0.1"}, {"sleep", "1000"})});
  ASSERT_TRUE(eventually([&] { return file_count() > 0; }));
  point_at("/dev/null");
  ASSERT_TRUE(eventually([&] { return recorder.errors().find("recording goes on") != std::string::npos; }));
  point_at("run");
  recorder.signal(SIGTERM);
  recorder.wait();
  EXPECT_TRUE(RunFolder(folder / "run").has_fact("intervals_not_written"));
  EXPECT_THAT(run_pprofkit({"report", folder / "run"}).errors,
              ContainsRegex("the interval files have a gap of [^\n]* from 2"));
}

class LostPlugin : public ::testing::TestWithParam<std::tuple<bool, bool>> {};

TEST_P(LostPlugin, KeepsItsOwnNames) {
  const auto [has_build_id, is_replaced] = GetParam();
  const TempFolder folder;
  const std::string section = has_build_id ? ".absent" : ".note.gnu.build-id";
  output_of({"objcopy", "-R", section, subject("libplugin_a.so"), folder / "plugin.so"});
  output_of({"objcopy", "-R", ".note.gnu.build-id", subject("libplugin_static.so"), folder / "new.so"});
  std::vector<std::string> command{subject("burdens"), "plugin", folder / "plugin.so"};
  if (is_replaced) {
    command.push_back(folder / "new.so");
  }
  Recorded run({"--mode", "cpu,wall"}, command);
  ASSERT_EQ(run.facts.at("gone"), 0);
  EXPECT_NEAR(run.sum("cpu", {.under = "plugin_a_work"}), run.facts.at("first"), run.cpu_tolerance());
  EXPECT_NEAR(run.sum("cpu", {.under = "plugin_static_work"}), is_replaced ? run.facts.at("second") : 0,
              run.cpu_tolerance());
  const std::int64_t asleep = run.sum("wall", {.under = "plugin_sleep"});
  EXPECT_GT(asleep, 0);
  EXPECT_EQ(run.sum("wall", {.under = "main", .labels = {{"wait", "sleep"}}}),
            run.sum("wall", {.labels = {{"wait", "sleep"}}}));
  EXPECT_FALSE(run.has_fact("names_missing"));
}

INSTANTIATE_TEST_SUITE_P(Losses, LostPlugin, ::testing::Combine(::testing::Bool(), ::testing::Bool()));

}  // namespace
}  // namespace pprofkit::test
