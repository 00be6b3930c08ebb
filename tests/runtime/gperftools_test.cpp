// record --engine gperftools

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::HasSubstr;

// gperftools counts whole periods, and on a busy machine it misses some.
double gperftools_tolerance(const Recorded& run, const std::string& work) {
  return run.cpu_tolerance() + static_cast<double>(run.facts[work]) / 10;
}

TEST(Gperftools, BothEnginesAgreeOnTheCpu) {
  for (const std::string engine : {"pprofkit", "gperftools"}) {
    const Recorded run({"--engine", engine}, {subject("engines")});
    EXPECT_EQ(run.run().engine, engine);
    for (const char* work : {"light", "heavy"}) {
      EXPECT_NEAR(run.sum("cpu", {.under = work}), run.facts[work], gperftools_tolerance(run, work))
          << engine;
    }
    EXPECT_THAT(go_pprof({"-top", run / "cpu.pprof"}), HasSubstr("heavy"));
    EXPECT_THAT(run.result.errors, ::testing::Not(HasSubstr("PROFILE:")));
  }
}

TEST(Gperftools, BothEnginesAgreeOnTheHeap) {
  for (const std::string engine : {"pprofkit", "gperftools"}) {
    const Recorded run({"--engine", engine, "--mode", "mem", "--heap-interval", "exact"},
                       {subject("engines")});
    EXPECT_EQ(run.sum("alloc_objects", {.in = "allocate"}), 200) << engine;
    EXPECT_EQ(run.sum("alloc_space", {.in = "allocate"}), 2 * megabyte) << engine;
    EXPECT_EQ(run.sum("inuse_space", {.in = "allocate"}), 600'000) << engine;
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(run / ""), {}), engine == "pprofkit" ? 3 : 2)
        << engine;
  }
}

TEST(Gperftools, KeepsTheProfileAndTheStatusOfASuddenEnd) {
  for (const std::string how : {"exit", "_exit"}) {
    const Recorded run({"--engine", "gperftools"}, {subject("processes"), "end", how});
    EXPECT_EQ(run.result.status, how == "exit" ? 3 : 4);
    EXPECT_NEAR(run.sum("cpu", {.under = "work"}), run.facts["work"], gperftools_tolerance(run, "work"))
        << how;
  }
}

TEST(Gperftools, KeepsTheProfileOfAProgramThatIsTerminated) {
  const Recorded run({"--engine", "gperftools", "--duration", "1s"}, {"md5sum", "/dev/zero"});
  EXPECT_EQ(run.run().exit_signal, SIGTERM);
  EXPECT_FALSE(run.has_fact("gperftools_unfinished"));
  EXPECT_GT(run.sum("samples"), 0);
}

TEST(Gperftools, SaysThatACrashCostTheProfile) {
  const Recorded run({"--engine", "gperftools"}, {subject("processes"), "end", "segfault"});
  EXPECT_EQ(run.run().exit_signal, SIGSEGV);
  EXPECT_TRUE(run.has_fact("gperftools_unfinished"));
}

TEST(Gperftools, CountsTheWorkBeforeAForkOnce) {
  const Recorded run({"--engine", "gperftools"}, {subject("processes"), "fork"});
  for (const char* work : {"first_work", "parent_work", "child_work"}) {
    EXPECT_NEAR(run.sum("cpu", {.under = work}), run.facts[work], gperftools_tolerance(run, work)) << work;
  }
}

TEST(Gperftools, RefusesWhatItLacksBeforeTheProgramRuns) {
  const std::map<std::string, std::string> reasons{{"--mode=trace", "has no trace mode"},
                                                   {"--mode=wall", "has no wall mode"},
                                                   {"--mode=cpu,mem", "one mode at a time"},
                                                   {"--every=1s", "cannot serve"}};
  for (const auto& [option, reason] : reasons) {
    const Recorded run({"--engine", "gperftools", option}, {subject("processes"), "hello"});
    EXPECT_EQ(run.result.status, 2);
    EXPECT_THAT(run.result.errors, HasSubstr(reason));
    EXPECT_EQ(run.result.output, "");
  }
}

}  // namespace
}  // namespace pprofkit::test
