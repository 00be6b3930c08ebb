#include <csignal>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/format.hpp"
#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

// Runs a shell line in which $0 is the source, and which leaves ./small.
std::string build_small(const TempFolder& folder, const std::string& line) {
  output_of({"sh", "-ec", line, subject_source("small.c")}, folder.path());
  return folder / "small";
}

class Linked : public ::testing::TestWithParam<const char*> {};

TEST_P(Linked, HasTheRightNamesAndLines) {
  const TempFolder folder;
  Recorded run({"--mode", "cpu,mem"}, {"setarch", "-R", build_small(folder, GetParam())});
  ASSERT_EQ(run.result.status, 0) << run.result.errors;
  EXPECT_NEAR(run.sum("cpu", {.under = "inlined_caller"}), run.facts["work"], run.cpu_tolerance());
  EXPECT_EQ(run.sum("alloc_space", {.under = "main", .in = "small_work"}), megabyte);
  EXPECT_THAT(output_of({pprofkit_program(), "report", "--text", "--lines", run / "mem.pprof"}),
              HasSubstr("small.c:12"));
}

INSTANTIATE_TEST_SUITE_P(
    Program, Linked,
    ::testing::Values("gcc -O2 -g -flto -ffunction-sections -Wl,--as-needed,--gc-sections \"$0\" -o small",
                      "gcc -O2 -g -no-pie -fno-pie \"$0\" -o small",
                      "clang-19 -O2 -g -flto=thin -fuse-ld=lld \"$0\" -o small",
                      "gcc -O2 -g -Wl,--build-id=none \"$0\" -o small",
                      "gcc -O2 -g \"$0\" -o small; objcopy --only-keep-debug small small.debug; strip small; "
                      "objcopy --add-gnu-debuglink=small.debug small",
                      "gcc -O2 -g -fsanitize=address \"$0\" -o small",
                      "clang-19 -O2 -g -fsanitize=address \"$0\" -o small"));

TEST(Program, ThatIsStaticIsNamedAsUnsupported) {
  const TempFolder folder;
  const Recorded run({}, {build_small(folder, "gcc -O2 -static \"$0\" -o small")});
  EXPECT_TRUE(run.facts.contains("work"));
  EXPECT_EQ(run.result.status, 2);
  EXPECT_THAT(run.result.errors, HasSubstr("small: it is statically linked"));
  EXPECT_FALSE(fs::exists(run / "cpu.pprof"));
  EXPECT_THAT(Recorded({}, {"sh", "-c", "\"$0\"; \"$0\"; true", folder / "small"}).warnings(),
              HasSubstr("static"));
}

TEST(Program, ThatIsDeletedWhileItRunsKeepsItsNames) {
  const TempFolder folder;
  fs::copy_file(subject("processes"), folder / "app");
  base::Process recorder({.arguments = record_command(folder / "run", {}, {folder / "app", "end", "wait"})});
  const int program = wait_until_ready(recorder);
  ASSERT_TRUE(eventually([&] {
    return read_file("/proc/" + std::to_string(recorder.pid()) + "/maps").find(folder / "app") !=
           std::string::npos;
  }));
  fs::remove(folder / "app");
  kill(program, SIGKILL);
  recorder.wait();
  EXPECT_GT(RunFolder(folder / "run").sum("cpu", {.under = "work"}), 0);
}

TEST(Runtime, LeavesTheProgramsDlerrorAlone) {
  EXPECT_EQ(Recorded({"--mode", "cpu,mem"}, {subject("threads"), "failed_dlopen"}).facts["error_kept"], 1);
}

TEST(Runtime, IsPreloadedFromAPathWithSpaces) {
  const TempFolder copy;
  const TempFolder folder;
  copy_for_anyone(copy, subject("processes"));
  fs::copy(copy.path(), folder / "a prefix", fs::copy_options::recursive);
  output_of({folder / "a prefix/bin/pprofkit", "record", subject("processes"), "run_others"}, folder.path());
  EXPECT_GT(RunFolder(folder.path()).sum("cpu", {.under = "child_work"}), 200 * ms);
}

TEST(Runtime, ExportsOnlyItsApiAndWhatItStandsBeforeAndNeedsNoCppLibrary) {
  const std::string library = build_dir() / "lib" / "libpprofkit.so";
  // The first is called by every library as it loads, and an older C library lacks the others.
  std::string theirs = "\n__gmon_start__\nfree_sized\nfree_aligned_sized\nPPROFKIT_PRIVATE\n";
  for (const std::string name : {"libc.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1",
                                 "libomp.so.5", "libboost_context.so"}) {
    const std::string path(base::trim(output_of({"gcc", "-print-file-name=" + name})));
    theirs += output_of({"nm", "-Dj", "--defined-only", "--without-symbol-versions", path});
  }
  for (const std::string& name : base::split(
           base::trim(output_of({"nm", "-Dj", "--defined-only", "--without-symbol-versions", library})),
           '\n')) {
    EXPECT_TRUE(name.starts_with("pprofkit_") || theirs.find("\n" + name + "\n") != std::string::npos)
        << name;
  }
  EXPECT_THAT(output_of({"readelf", "-d", library}),
              ::testing::Not(::testing::ContainsRegex("stdc|libgcc|unwind|profiler")));
  // Its hooks run before any constructor could.
  EXPECT_THAT(output_of({"nm", library}), ::testing::Not(HasSubstr("_GLOBAL__sub_I")));
}

class Headers : public ::testing::TestWithParam<std::tuple<const char*, bool>> {};

TEST_P(Headers, CompileStrictlyLiveAndToNothing) {
  const auto [compiler, live] = GetParam();
  const bool is_c = std::string(compiler).find("c89") != std::string::npos;
  const TempFolder folder;
  const fs::path source = folder.write(is_c ? "main.c" : "main.cpp", is_c ? R"(
    #include <pprofkit/pprofkit.h>
    #include <pprofkit/probe.h>
    PPROFKIT_PROFILE int main(void) {
      pprofkit_task task;
      int valid;
      pprofkit_task_begin(&task, "request");
      pprofkit_set_state("conn", "open");
      valid = pprofkit_task_cost(&task).valid;
      pprofkit_task_end(&task);
      return valid;
    }
)"
                                                                          : R"(
    #include <pprofkit/pprofkit.hpp>
    #include <string>
    PPROFKIT_PROFILE int main() {
      const std::string name = "acme";
      pprofkit::Profiler profiler{};
      pprofkit::Label text{"tenant", name}, number{"size", name.size()}, zero{"zero", 0};
      pprofkit::Region region{"decode"};
      pprofkit::Task task{"GetUser"};
      pprofkit::set_state("conn", name);
      pprofkit::set_state("conn", 0);
      pprofkit::set_state("conn", nullptr);
      pprofkit::counter("queue", name.size());
      pprofkit::log("cache miss");
      return pprofkit::bind([&](int factor) mutable { return task.cost().valid ? factor : 0; })(1);
    }
  )");
  const std::string library =
      live ? " \"$2\"/lib/libpprofkit.so -Wl,-rpath,\"$2\"/lib" : " -DPPROFKIT_DISABLED";
  output_of({"sh", "-c",
             std::string(compiler) +
                 " -O1 -Wall -Wextra -Wshadow -Wconversion -pedantic -Werror \"$0\" -I\"$1\"" + library,
             source, source_dir() / "runtime" / "include", build_dir()},
            folder.path());
  EXPECT_EQ(run({folder / "a.out"}, folder.path()).status, live ? 1 : 0);
}

INSTANTIATE_TEST_SUITE_P(Runtime, Headers,
                         ::testing::Combine(::testing::Values("gcc -std=c89", "clang-19 -std=c89",
                                                              "g++ -std=c++11",
                                                              "clang++-19 -std=c++11 -Wold-style-cast"),
                                            ::testing::Bool()));

}  // namespace
}  // namespace pprofkit::test
