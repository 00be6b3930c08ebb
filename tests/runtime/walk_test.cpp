// The runtime's walk beside libgcc's, at random instructions of optimised code.

#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

// What compare_walks and the command printed.
Facts compare_walks(const TempFolder& folder, const std::string& command) {
  const base::ProcessResult result =
      run({"sh", "-c", "LD_PRELOAD=$0 " + command, subject("libcompare_walks.so"), subject("reload"),
           subject_source("varied_frames.c")},
          folder.path());
  EXPECT_EQ(result.status, 0) << result.errors;
  const Facts facts = read_facts(result.output + result.errors);
  EXPECT_EQ(facts["different"], 0) << result.errors;
  return facts;
}

class Walk : public ::testing::TestWithParam<const char*> {};

TEST_P(Walk, EqualsLibgccsThroughSignalsAndReloadedPlugins) {
  const TempFolder folder;
  for (const std::string size : {"256", "384"}) {
    output_of(
        {"sh", "-c", GetParam() + std::string(" -shared -fPIC -Wl,-z,lazy -DFRAME_SIZE=$1 \"$0\" -o $1.so"),
         subject_source("varied_frames.c"), size},
        folder.path());
  }
  // With LD_BIND_NOT, each call of a library's function goes through the loader.
  for (const std::string environment : {"", "LD_BIND_NOT=1"}) {
    const Facts facts = compare_walks(folder, environment + " \"$1\" 3000 256.so 384.so");
    EXPECT_GE(facts["equal"], 3000);
    EXPECT_GT(facts["frames"], 8 * 3000);
    EXPECT_GT(facts["through_signals"], 500);
    EXPECT_GT(facts["same_address"], 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Stacks, Walk,
                         ::testing::Values("gcc -O2", "gcc -O3 -fstack-clash-protection -Wl,--build-id=none",
                                           "gcc -Os -fno-omit-frame-pointer",
                                           "clang-19 -O2 -fstack-clash-protection",
                                           "clang-19 -O3 -fno-omit-frame-pointer -fuse-ld=lld"));

TEST(Stacks, WalkEqualsLibgccsInTheCompilersThemselves) {
  const TempFolder folder;
  for (const std::string compiler : {"gcc", "clang-19"}) {
    const Facts facts =
        compare_walks(folder, "CCACHE_DISABLE=1 " + compiler + " -O3 -g -DFRAME_SIZE=8 -S \"$2\"");
    EXPECT_GT(facts["equal"], 100) << compiler;
  }
}

}  // namespace
}  // namespace pprofkit::test
