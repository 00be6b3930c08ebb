#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

// Runs shell lines in a folder, where `gnu`, `gnu_for_llvm` and `llvm` each build an output from a subject's
// source, with more arguments for the linker. $api links libpprofkit.so.
void build_with_openmp(const TempFolder& folder, const std::string& lines) {
  const std::string prelude = R"sh(
    subjects=$0 flags="-O2 -g -fPIC -D_GNU_SOURCE -I$1" api="$2/libpprofkit.so -Wl,-rpath,$2"
    build() {
      compiler=$1 runtime=$2 output=$3 source=$4
      shift 4
      $compiler -fopenmp $flags -c "$subjects/$source" -o object.o
      gcc object.o -o "$output" -Wl,--as-needed "$@" "$runtime"
    }
    gnu() { build gcc -lgomp "$@"; }
    gnu_for_llvm() { build gcc -l:libomp.so.5 "$@"; }
    llvm() { build clang-19 -l:libomp.so.5 "$@"; }
  )sh";
  output_of({"sh", "-ec", prelude + lines, subject_source(""), source_dir() / "runtime" / "include",
             build_dir() / "lib"},
            folder.path());
}

run::Task openmp_task(const run::Run& run, const std::string& name) {
  const auto task = std::ranges::find(run.tasks, name, &run::Task::name);
  return task != run.tasks.end() ? *task : throw Error("there is no task " + name);
}

class OpenMp : public ::testing::TestWithParam<std::string> {
 protected:
  OpenMp() { build_with_openmp(folder_, GetParam() + " app openmp.c $api"); }

  const TempFolder folder_;
  const std::string app_ = folder_ / "app";
};

TEST_P(OpenMp, EachConstructWorksForWhoeverStartedIt) {
  const Recorded run({"--mode", "mem", "--heap-interval", "exact"}, {app_, "constructs"},
                     {{"OMP_WAIT_POLICY", "passive"}, {"KMP_TEAMS_THREAD_LIMIT", "4"}});
  ASSERT_EQ(run.result.status, 0) << run.result.errors;
  EXPECT_EQ(run.facts["sum"], 415);
  EXPECT_EQ(run.facts["digits"], 123'456'789);
  const run::Run whole = run.run();
  std::map<std::string, std::int64_t> expected{{"", 4}};
  for (const std::string name : {"fixed", "dynamic", "sections", "after_barrier", "nested", "tasks",
                                 "reductions", "variables", "teams"}) {
    expected[("step=" + name).append(" task=").append(name)] = 4;
    EXPECT_GE(openmp_task(whole, name).allocated_bytes.total, 4 * megabyte) << name;
  }
  EXPECT_EQ(run.megabytes_by_labels(), expected);
  EXPECT_FALSE(run.has_fact("openmp_not_followed"));

  // Without a recorder, and outside a task, a region is passed on as it is.
  EXPECT_THAT(output_of({"env", "OMP_WAIT_POLICY=passive", app_, "constructs"}), HasSubstr("sum 415"));
}

TEST_P(OpenMp, SpinningIsCountedApartFromWork) {
  const Recorded run({"--mode", "cpu"}, {app_, "uneven"}, {{"OMP_WAIT_POLICY", "active"}});
  const run::Run whole = run.run();
  ASSERT_EQ(whole.openmp_regions.size(), 1) << run.result.errors;
  const run::OpenMpRegion& region = whole.openmp_regions[0];
  const std::int64_t work_ns = run.facts["busiest"] + run.facts["other"];
  constexpr double slack = 15 * ms;
  EXPECT_THAT(region.file, HasSubstr("openmp.c"));
  EXPECT_EQ(region.count, 1);
  EXPECT_EQ(region.threads, 2);
  EXPECT_NEAR(region.work_ns, work_ns, slack);
  EXPECT_NEAR(region.busiest_ns, run.facts["busiest"], slack);
  EXPECT_NEAR(region.imbalance_ns, (run.facts["busiest"] - run.facts["other"]) / 2.0, slack);
  // The worker spins on between the program's last look at its clock and its exit.
  EXPECT_GT(region.spin_ns, run.facts["cpu"] - work_ns - 2 * slack);
  EXPECT_GT(region.spin_ns, run.facts["at_barrier"] * 0.9);
  EXPECT_LT(region.spin_ns, whole.totals.process_cpu_ns - work_ns + slack);
  EXPECT_NEAR(openmp_task(whole, "uneven_step").cpu_ns.total, work_ns, 2 * slack);
  EXPECT_THAT(output_of({pprofkit_program(), "report", "--folded", "--focus=^work$", run / "cpu.pprof"}),
              ::testing::AllOf(HasSubstr(";work"),
                               ::testing::Not(ContainsRegex("(pprofkit|openmp_hook)[^\n]*;work"))));

  EXPECT_THAT(run.result.errors, ContainsRegex("spinning +imbalance +region.*\n.* [0-9]+% .*openmp.c:"));
  EXPECT_THAT(output_of({pprofkit_program(), "report", "--summary", "--json", run / ""}),
              HasSubstr("\"spin_ns\":" + std::to_string(region.spin_ns)));
}

// A thread that spins yields, and on a busy machine may get no CPU sample. One that sleeps is always seen.
TEST_P(OpenMp, AWaitingThreadHasALabelThatSaysSoAndNoneOfTheRequests) {
  const Recorded run({"--mode", "wall"}, {app_, "uneven"}, {{"OMP_WAIT_POLICY", "passive"}});
  const std::int64_t waiting_ns = run.sum("wall", {.labels = {{"openmp", "waiting"}}});
  EXPECT_GT(waiting_ns, 0);
  EXPECT_EQ(run.sum("wall", {.labels = {{"openmp", "waiting"}, {"task", ""}, {"step", ""}}}), waiting_ns);
}

INSTANTIATE_TEST_SUITE_P(Built, OpenMp, ::testing::Values("gnu", "gnu_for_llvm", "llvm"),
                         [](const auto& each) { return each.param; });

TEST(OpenMpRuntimes, ThatComeByDlopenEachKeepTheirCallers) {
  const TempFolder folder;
  build_with_openmp(folder, R"sh(
    gcc -DHOST $flags "$subjects/openmp_plugin.c" -o host
    gnu gnu.so openmp_plugin.c -shared
    llvm llvm.so openmp_plugin.c -shared
    gnu_for_llvm mixed.so openmp_plugin.c -shared
    gcc -shared -x c /dev/null -o outer.so -Wl,--no-as-needed -l:libomp.so.5 -x none "$PWD/gnu.so"
  )sh");
  const auto expect_right = [&](const std::vector<std::string>& steps, int regions) {
    std::vector<std::string> command{folder / "host"};
    for (const std::string& step : steps) {
      command.push_back(step[0] + (folder / step.substr(2)).string() + ".so");
    }
    const Recorded run({"--mode", "cpu"}, command, {{"OMP_WAIT_POLICY", "passive"}});
    SCOPED_TRACE(::testing::PrintToString(steps) + run.result.errors);
    EXPECT_EQ(run.facts["seems_to_have_openmp"], 0);
    EXPECT_EQ(run.facts["iterations"], 100 * regions);
    EXPECT_THAT(run.run().openmp_regions,
                ::testing::AllOf(::testing::SizeIs(regions),
                                 ::testing::Each(::testing::Field(&run::OpenMpRegion::threads, 4))));
    return run.facts["errors_kept"];
  };
  const std::int64_t dlerrors_kept = expect_right({"r gnu"}, 1);
  EXPECT_EQ(dlerrors_kept, 1);
  expect_right({"r llvm", "r gnu", "r mixed"}, 3);
  expect_right({"g gnu", "r mixed"}, 1);
  // gcc's code is bound to its own runtime before the other becomes global, and to the other after.
  expect_right({"n gnu", "g llvm", "r gnu"}, 1);
  expect_right({"l gnu", "g llvm", "r gnu"}, 1);
  // The library that brings it has the other runtime earlier in its scope.
  expect_right({"l outer", "r gnu"}, 1);
}

TEST(OpenMpRuntimes, NameAVersionThatHidesNoVariableOfTheProgram) {
  const TempFolder folder;
  build_with_openmp(folder, R"sh(
    echo 'int VERSION = 7; int main(void) { return VERSION; }' | gcc -shared -fPIC -x c - -o version.so
    gcc "$PWD/version.so" -o app
  )sh");
  EXPECT_EQ(Recorded({}, {folder / "app"}).result.status, 7);
}

TEST(OpenMpRuntimes, KeepAToolOfTheProgramsOwn) {
  const TempFolder folder;
  build_with_openmp(folder, R"sh(
    llvm app openmp.c $api
    gcc -shared $flags "$subjects/ompt_tool.c" -o tool.so
  )sh");
  const Recorded run({"--mode", "cpu"}, {folder / "app", "uneven"},
                     {{"OMP_TOOL_LIBRARIES", folder / "tool.so"}});
  EXPECT_EQ(run.facts["regions_told"], 1);
  EXPECT_EQ(run.run().openmp_regions.size(), 1);
}

TEST(OpenMpRuntimes, ThatAreNotFollowedAreSaidToBeAndInheritNothing) {
  const TempFolder folder;
  // Its calls name no version, so they pass the hooks by.
  build_with_openmp(folder, R"sh(
    gcc -fopenmp $flags -c "$subjects/openmp.c" -o object.o
    gcc -shared object.o -o work.so $api
    gcc -o app "$PWD/work.so" -Wl,--no-as-needed -lgomp
  )sh");
  const Recorded run({"--mode", "cpu"}, {folder / "app", "uneven"}, {{"OMP_WAIT_POLICY", "passive"}});
  EXPECT_TRUE(run.has_fact("openmp_not_followed")) << run.result.errors;
  EXPECT_NEAR(openmp_task(run.run(), "uneven_step").cpu_ns.total, run.facts["other"],
              run.facts["at_barrier"] + 50 * ms);
}

TEST(Pools, OfTbbInheritNothingAndFollowBoundJobs) {
  const Recorded run({"--mode", "mem", "--heap-interval", "exact"}, {subject("pools"), "tbb_jobs"});
  EXPECT_THAT(run.megabytes_by_labels(), UnorderedElementsAre(Pair("", 1), Pair("task=second", 2)));
  EXPECT_TRUE(run.has_fact("tbb_not_followed"));
}

TEST(Pools, ThatOutliveTheTaskThatStartedThemAreFlagged) {
  const Recorded run({"--mode", "cpu"}, {subject("pools"), "lazy_pool"});
  std::vector<run::Fact> facts = run.run().facts;
  std::erase_if(facts, [](const run::Fact& fact) { return fact.key != "thread_outlives_task"; });
  ASSERT_EQ(facts.size(), 1) << run.result.errors;
  EXPECT_EQ(facts[0].detail, "lazy");
  EXPECT_EQ(facts[0].count, 1);
  EXPECT_THAT(run.result.errors, HasSubstr("pprofkit::Adoption{pprofkit::Context{}}, and wrap each job in"));
}

}  // namespace
}  // namespace pprofkit::test
