#include <gtest/gtest.h>

#include "support/testing.hpp"
#include "targets.hpp"

namespace pprofkit::fuzz {
namespace {

// The corpus holds the seeds, and every input with which a fuzzer found a bug.
void replay(const char* name, void (*target)(std::string_view)) {
  int files = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(test::source_dir() / "tests/fuzz/corpus" / name)) {
    const std::string bytes = read_file(entry.path());
    for (std::size_t length = 0; length <= bytes.size(); ++length) {
      ASSERT_NO_THROW(target(std::string_view(bytes).substr(0, length)))
          << entry.path() << " cut to " << length;
    }
    ++files;
  }
  EXPECT_GT(files, 0);
}

TEST(FuzzCorpus, Pprof) {
  replay("pprof", pprof);
}

TEST(FuzzCorpus, GperftoolsCpu) {
  replay("gperftools_cpu", gperftools_cpu);
}

TEST(FuzzCorpus, Text) {
  replay("text", text);
}

TEST(FuzzCorpus, PerfScript) {
  replay("perf_script", perf_script);
}

TEST(FuzzCorpus, Symbolized) {
  replay("symbolized", symbolized);
}

TEST(FuzzCorpus, Trace) {
  replay("trace", trace);
}

TEST(FuzzCorpus, Arguments) {
  replay("arguments", arguments);
}

}  // namespace
}  // namespace pprofkit::fuzz
