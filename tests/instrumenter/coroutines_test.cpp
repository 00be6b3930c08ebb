#include <pprofkit/profile/parse.hpp>

#include "base/format.hpp"
#include "project.hpp"
#include "trace/reader.hpp"

namespace pprofkit::test {
namespace {

// Each place allocates another number of megabytes, so the heap profile tells exactly what was charged to
// what.
class Coroutines : public Project {
 protected:
  void build_program(const std::string& name, const Words& flags = {}) const {
    const std::filesystem::path programs = source_dir() / "tests/instrumenter/programs";
    write("coroutines.hpp", read_file(programs / "coroutines.hpp"));
    write("main.cpp", read_file(programs / name));
    build(cxx() + Words{"-std=c++20", "-pthread", "-isystem", build_dir() / "include", "main.cpp"} + flags);
  }

  // By "key=value key=value". It leaves the run in `recorded`.
  Hits megabytes() {
    recorded = record({"--mode", "mem,trace", "--heap-interval", "exact"});
    const profile::Profile heap = profile::parse_profile(read_file(folder / "out/mem.pprof")).profile;
    Hits result;
    for (const profile::Sample sample : heap.samples) {
      Words labels;
      for (const char* key : {"on", "scope", "task", "user"}) {
        if (const std::string_view value = heap.label_text(sample.labels, key); !value.empty()) {
          labels.push_back(key + ("=" + std::string(value)));
        }
      }
      if (sample.values[1] >= 1'000'000 * sample.values[0]) {
        result[base::join(labels, " ")] += sample.values[1] / 1'000'000;
      }
    }
    for (const run::Fact& fact : recorded.facts) {
      EXPECT_NE(fact.key, "context_misused");
    }
    return result;
  }

  Hits metered_megabytes() const {
    Hits result;
    for (const run::Task& task : recorded.tasks) {
      result[task.name] = task.allocated_bytes.total / 1'000'000;
    }
    return result;
  }

  run::Run recorded;
};

TEST_P(Coroutines, TakeTheirContextAlongAndPassItToThoseThatTheyAwait) {
  selection = {"--functions", "serve", "--tasks", "serve", "--label", "serve", "user", "user"};
  build_program("following.cpp");
  EXPECT_TRUE(skipped().empty());
  EXPECT_EQ(megabytes(), (Hits{{"scope=serve task=serve user=ann", 1 + 2 + 4 + 8 + 16 + 32},
                               {"scope=serve task=serve user=bob", 1 + 2 + 4 + 8 + 16 + 32},
                               {"scope=serve task=serve user=gone", 1 + 2},
                               {"on=worker", 64},
                               {"task=held", 3 + 3},
                               {"user=stranger", 5},
                               {"on=generator task=one", 7},
                               {"on=generator task=two", 7},
                               {"task=two", 9},
                               {"", 128}}));
  EXPECT_EQ(metered_megabytes(), (Hits{{"serve", 63 + 63 + 3}, {"held", 6}, {"one", 7}, {"two", 7 + 9}}));
  for (const run::Probe& probe : recorded.probes) {
    EXPECT_EQ(probe.hits, probe.name == "main" ? 1 : 3) << probe.name;
  }
  const std::string scopes = output_of({pprofkit_program(), "report", "--scopes", folder / "out"});
  EXPECT_TRUE(contains(scopes, "\n      3  "));
  EXPECT_TRUE(contains(scopes, "suspends: the times are of"));
  // A scope has a slice wherever it ran, and none lies in that of another call.
  const trace::Trace trace = trace::read_trace(folder / "out/trace.pftrace");
  ASSERT_EQ(trace.threads.size(), 2U);
  for (const trace::Thread& thread : trace.threads) {
    EXPECT_GT(thread.slices.size(), 1U);
    for (const trace::Slice& slice : thread.slices) {
      EXPECT_LE(slice.depth, 1U);
    }
  }
}

// The program prints each copy, move and destruction.
TEST_P(Coroutines, BehaveAsTheyDoUnedited) {
  build_program("fidelity.cpp");
  EXPECT_EQ(
      skipped(),
      (std::map<std::string, std::string>{{"in_macro", "it is a coroutine that suspends inside a macro"}}));
  const base::ProcessResult plain =
      run(cxx() + Words{"-std=c++20", "main.cpp", "-o", "plain"}, folder.path());
  ASSERT_EQ(plain.status, 0) << plain.errors;
  const std::string expected = output_of({folder / "plain"});
  EXPECT_TRUE(contains(expected, "the end"));
  EXPECT_EQ(run({"env", "PPROFKIT_MODE=off", "./app"}, folder.path()).output, expected);
}

TEST_P(Coroutines, ThatCannotBeRewrittenGetNoProbeAtAll) {
  selection = {"--functions", "job_*"};
  build_program("rejected.cpp");
  const auto reasons = skipped();
  ASSERT_EQ(reasons.size(), 1U);
  EXPECT_TRUE(contains(reasons.at("job_pinned"), "suspensions do not compile"));
  EXPECT_EQ(megabytes(), (Hits{{"scope=job_plain", 1}, {"", 2}}));
}

class AsioCoroutines : public Coroutines {};

TEST_P(AsioCoroutines, AreFollowedOnAPoolOfThreads) {
  selection = {"--tasks", "handle", "--label", "handle", "user", "user"};
  build_program("asio.cpp", {"-O0", "-g0"});
  EXPECT_TRUE(skipped().empty());
  EXPECT_EQ(megabytes(), (Hits{{"task=handle user=1", 5 * (1 + 2 + 4)},
                               {"task=handle user=2", 5 * 2 * (1 + 2 + 4)},
                               {"", 2 * 5 * 3}}));
  EXPECT_EQ(metered_megabytes(), (Hits{{"handle", 5 * 3 * (1 + 2 + 4)}}));
}

WITH_EACH_COMPILER(Coroutines);
WITH_EACH_COMPILER(AsioCoroutines);

}  // namespace
}  // namespace pprofkit::test
