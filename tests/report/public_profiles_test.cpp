#include <re2/re2.h>

#include "analysis/view.hpp"
#include "report/reference.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;

std::string shared_profile(const std::string& name) {
  return shared_dir() / "profiles" / name;
}

// The folders also hold expected outputs, and formats that pprof does not read.
std::vector<fs::path> profiles_in(const std::string& project) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(shared_profile(project))) {
    const fs::path extension = entry.path().extension();
    if (extension != ".string" && extension != ".json" && extension != ".log" && extension != ".txt") {
      files.push_back(entry.path());
    }
  }
  EXPECT_FALSE(files.empty());
  return files;
}

class PublicProfiles : public ReportTest, public testing::WithParamInterface<const char*> {};

TEST_P(PublicProfiles, HaveTheValuesOfGoPprof) {
  SKIP_WITHOUT_SHARED("profiles");
  for (const fs::path& file : profiles_in(GetParam())) {
    expect_same_as_go_pprof({file});
  }
}

// Elsewhere a file may lie in two binaries and on one stack, which pprof counts twice. In these none does.
TEST_P(PublicProfiles, HaveTheFilesOfGoPprof) {
  SKIP_WITHOUT_SHARED("profiles");
  for (const fs::path& file : profiles_in(GetParam())) {
    const profile::Profile profile = profile::decode_pprof(report({"--proto", file}));
    expect_same_top_as_go_pprof({"-files", exact_unit(profile.sample_types[profile.default_column()]), file});
  }
}

TEST_P(PublicProfiles, HaveTheSameTotalInCallgrindAnnotate) {
  SKIP_WITHOUT_SHARED("profiles");
  for (const fs::path& file : profiles_in(GetParam())) {
    const std::int64_t total =
        analysis::make_view(profile::decode_pprof(report({"--proto", file})), {}).total;
    report({"--callgrind", "-o", "out", file});
    EXPECT_EQ(callgrind_totals(folder / "out"), std::pair(total, total)) << file;
  }
}

TEST_P(PublicProfiles, ReadTheSameInGoPprofOnceWeHaveRewrittenThem) {
  SKIP_WITHOUT_SHARED("profiles");
  for (const fs::path& file : profiles_in(GetParam())) {
    report({"--proto", "-o", "out", file});
    EXPECT_EQ(go_pprof({"-top", folder / "out"}), go_pprof({"-top", file})) << file;
  }
}

INSTANTIATE_TEST_SUITE_P(, PublicProfiles,
                         testing::Values("alloy", "parca", "pprof", "pyroscope", "speedscope"),
                         [](const auto& test) { return test.param; });

// Releases of pprof differ in the layout and in how they write a size, and agree on the rest.
std::string label_costs(std::string tags) {
  RE2::GlobalReplace(&tags, R"(: [\d.]+[kM]?B\n)", ": a size\n");
  RE2::GlobalReplace(&tags, R"((\d)(?:\.0)?[a-zA-Z]*(?: of .*|(?m:$)| \( *[\d.]+%\)))", R"(\1)");
  std::erase(tags, ' ');
  return tags;
}

using PublicSeries = ReportTest;

TEST_F(PublicSeries, MergeAndCompareAsInGoPprof) {
  SKIP_WITHOUT_SHARED("profiles");
  const std::string first = shared_profile("parca/1644509272337470000.pb.gz");
  const std::string last = shared_profile("parca/1644509299337903000.pb.gz");
  for (const Arguments& arguments :
       std::vector<Arguments>{{first},
                              {"-base=" + first},
                              {"-diff_base=" + first},
                              {"-base=" + first, "-normalize"},
                              {"-diff_base=" + first, "-normalize", "-drop_negative"},
                              {"-diff_base=" + first, "-focus=badger"}}) {
    expect_same_top_as_go_pprof(Arguments{"-alloc_space", "-unit=B"} + arguments + Arguments{last});
  }
  expect_same_top_as_go_pprof({"-unit=ns", "-base", shared_profile("alloy/block.before.pprof"),
                               shared_profile("alloy/block.after.pprof")});
}

TEST_F(PublicSeries, LabelsAreShownAndHiddenAsInGoPprof) {
  SKIP_WITHOUT_SHARED("profiles");
  for (const auto& [name, key] :
       std::map<std::string, std::string>{{"parca/profile-with-labels.pb.gz", "thread_name"},
                                          {"pyroscope/cpu-exemplars.pb.gz", "profile_id"},
                                          {"pyroscope/heap.pb", "bytes"}}) {
    ASSERT_THAT(report({"-tags", shared_profile(name)}), testing::HasSubstr(" " + key + ": Total"));
    const profile::Profile profile = profile::read_pprof(shared_profile(name));
    const std::string unit = exact_unit(profile.sample_types[profile.default_column()]);
    for (const Arguments& filters : std::vector<Arguments>{{},
                                                           {"-tagshow=" + key},
                                                           {"-taghide=" + key},
                                                           {"-tagshow=.", "-taghide=" + key.substr(1, 3)},
                                                           {"-tagfocus=" + key + "=.", "-taghide=" + key}}) {
      const Arguments all = Arguments{"-tags", unit} + filters + Arguments{shared_profile(name)};
      EXPECT_EQ(label_costs(report(all)), label_costs(go_pprof(all))) << base::shell_join(all);
    }
  }
}

TEST_F(PublicSeries, LegacyFormatsParseAsTheirAuthorsExpect) {
  SKIP_WITHOUT_SHARED("profiles");
  const auto from_samples = [](const std::string& raw) { return raw.substr(raw.find("Samples:")); };
  for (const std::string name : {"cppbench.contention", "cppbench.cpu", "cppbench.growth", "cppbench.heap",
                                 "cppbench.thread", "go.crc32.cpu", "gobench.heap", "java.cpu"}) {
    EXPECT_EQ(from_samples(report({"--raw", "--symbolize=none", shared_profile("pprof/" + name)})),
              from_samples(read_file(shared_profile("pprof/" + name + ".string"))));
  }
}

using OwnProfile = ReportTest;

TEST_F(OwnProfile, HasTheValuesOfGoPprof) {
  expect_same_as_go_pprof(
      {save("cpu.pprof", cpu_profile({{"main;serve+parse+scan;alloc", 3, {{"tenant", "acme"}}},
                                      {"main;serve+reply;parse+scan", 5, {{"tenant", "globex"}}},
                                      {"main;walk;step+walk;walk;alloc", 7},
                                      {"idle", -2},
                                      {"", 11}}))});
}

}  // namespace
}  // namespace pprofkit::test
