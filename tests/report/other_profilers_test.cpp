#include "report/reference.hpp"

// Profiles that gperftools and jemalloc write of a program built here.
namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::int64_t megabyte = 1 << 20;

class OtherProfilers : public ReportTest {
 protected:
  void build(const Arguments& compiler = {"g++"}) const {
    output_of(
        compiler + Arguments{"-g", "-O1", source_dir() / "tests/report/programs/server.cpp", "-o", "server"},
        folder.path());
  }

  void run_server(const std::string& library, const std::string& variable, const std::string& value) const {
    const auto result = base::run_process({.arguments = {folder / "server"},
                                           .environment = {{"LD_PRELOAD", library},
                                                           {variable, value},
                                                           {"CPUPROFILE_FREQUENCY", "250"},
                                                           {"TCMALLOC_STACKTRACE_METHOD", "libgcc"}},
                                           .directory = folder.path()});
    ASSERT_EQ(result.status, 0) << result.errors;
  }

  void profile_cpu() const { run_server("libprofiler.so.0", "CPUPROFILE", "ts.prof"); }
  void profile_heap() const { run_server("libtcmalloc.so.4", "HEAPPROFILE", "ts"); }
};

class GperftoolsBuild : public OtherProfilers, public testing::WithParamInterface<Arguments> {};

TEST_P(GperftoolsBuild, CpuProfileGetsNamesAndLines) {
  build(GetParam());
  profile_cpu();
  EXPECT_EQ(try_report({"--text", "server", "ts.prof"}).errors, "");
  EXPECT_THAT(report({"--folded", "server", "ts.prof"}),
              AllOf(HasSubstr("main;HttpSM::main_handler;burn "), HasSubstr("main;housekeeping;burn ")));
  EXPECT_THAT(report({"--list=main_handler", "ts.prof"}),
              testing::ContainsRegex("[0-9]ms +[0-9]+:  burn<200>"));
  EXPECT_THAT(report({"--full_names", "ts.prof"}), HasSubstr("burn<200>()"));
}

INSTANTIATE_TEST_SUITE_P(, GperftoolsBuild,
                         testing::Values(Arguments{"g++", "-fPIE", "-pie"},
                                         Arguments{"g++", "-fno-PIE", "-no-pie"},
                                         Arguments{"g++", "-gsplit-dwarf"},
                                         Arguments{"clang++-19", "-fuse-ld=lld"}));

TEST_F(OtherProfilers, AFocusedGraphOfAMovedBinaryIsDrawn) {
  build();
  profile_cpu();
  fs::rename(folder / "server", folder / "moved");
  EXPECT_THAT(report({"--pdf", "--focus=HttpSM::main_handler", "moved", "ts.prof"}),
              testing::StartsWith("%PDF"));
  EXPECT_THAT(report({"--dot", "--focus=HttpSM::main_handler", "moved", "ts.prof"}),
              AllOf(HasSubstr("burn"), Not(HasSubstr("housekeeping"))));
}

TEST_F(OtherProfilers, ARebuiltOrDeletedBinaryIsNamedInAWarning) {
  build();
  profile_cpu();
  fs::rename(folder / "server", folder / "original");
  const base::ProcessResult deleted = try_report({"ts.prof"});
  EXPECT_THAT(deleted.errors, HasSubstr("/server"));
  EXPECT_THAT(deleted.output, HasSubstr("[server]"));

  build({"g++", "-falign-functions=512"});
  EXPECT_THAT(try_report({"ts.prof"}).errors, HasSubstr("/server is not the file that ran"));
  fs::rename(folder / "server", folder / "rebuilt");
  EXPECT_THAT(try_report({"rebuilt", "ts.prof"}).errors, HasSubstr("rebuilt is newer than the profile"));
  EXPECT_EQ(try_report({"original", "ts.prof"}).errors, "");
}

TEST_F(OtherProfilers, GperftoolsHeapProfileIsChargedToTheCallersOfMalloc) {
  build();
  profile_heap();
  const Top in_use = top({"--unit=B", "server", "ts.0001.heap"});
  EXPECT_EQ(in_use.rows.at("HttpSM::main_handler").flat, 30 * megabyte);
  EXPECT_EQ(in_use.rows.at("housekeeping").flat, 9 * megabyte);
  EXPECT_EQ(top({"--unit=B", "--alloc_space", "ts.0001.heap"}).rows.at("housekeeping").flat, 10 * megabyte);
}

TEST_F(OtherProfilers, GperftoolsGrowthAndSampledHeapProfilesAreRead) {
  output_of(
      {"g++", "-g", source_dir() / "tests/report/programs/growth.cpp", "-l:libtcmalloc.so.4", "-o", "growth"},
      folder.path());
  folder.write("grown", output_of({folder / "growth"}));
  folder.write("sampled", output_of({"env", "TCMALLOC_SAMPLE_PARAMETER=65536", folder / "growth", "sample"}));
  for (const char* name : {"grown", "sampled"}) {
    EXPECT_EQ(top({"--unit=B", name}).rows.at("hoard").cum, 64 * megabyte) << name;
  }
}

TEST_F(OtherProfilers, JemallocHeapProfileIsChargedToTheCallersOfMalloc) {
  build();
  // At this interval an object of a megabyte is certain to be sampled.
  run_server("libjemalloc.so.2", "MALLOC_CONF", "prof:true,prof_final:true,prof_prefix:je,lg_prof_sample:10");
  for (const auto& entry : fs::directory_iterator(folder.path())) {
    if (entry.path().extension() == ".heap") {
      const Top in_use = top({"--unit=B", entry.path()});
      EXPECT_EQ(in_use.rows.at("HttpSM::main_handler").flat, 30 * megabyte);
      EXPECT_EQ(in_use.rows.at("housekeeping").flat, 9 * megabyte);
      return;
    }
  }
  FAIL() << "jemalloc is missing, or was built without profiling";
}

// The pprof in the go command names few C++ functions, so it gets both the bare addresses and our names.
TEST_F(OtherProfilers, GperftoolsProfilesHaveTheValuesOfGoPprof) {
  build({"g++", "-gdwarf-4"});
  profile_cpu();
  profile_heap();
  for (const char* name : {"ts.prof", "ts.0001.heap"}) {
    expect_same_as_go_pprof({"-symbolize=none", folder / name});
    report({"--proto", "-o", "symbolized", name});
    expect_same_as_go_pprof({folder / "symbolized"});
  }
  expect_same_top_as_go_pprof({"-unit=ns", "-show=^burn$", folder / "server", folder / "ts.prof"});
}

TEST_F(OtherProfilers, WhatGperftoolsOwnPprofSavesWithItsSymbolsNeedsNoBinary) {
  build();
  profile_cpu();
  profile_heap();
  const Top cpu = top({"--sample_index=samples", "server", "ts.prof"});
  for (const std::string name : {"ts.prof", "ts.0001.heap"}) {
    folder.write(name + ".raw", output_of({"google-pprof", "--raw", "server", name}, folder.path()));
  }
  fs::remove(folder / "server");
  const Top saved = top({"ts.prof.raw"});
  for (const char* name : {"HttpSM::main_handler", "housekeeping"}) {
    EXPECT_EQ(saved.rows.at(name).cum, cpu.rows.at(name).cum) << name;
  }
  EXPECT_GT(saved.rows.at("burn").flat, 0);
  EXPECT_EQ(top({"ts.0001.heap.raw"}).rows.at("HttpSM::main_handler").flat, 30 * megabyte);
}

TEST_F(OtherProfilers, GperftoolsOwnPprofCountsTheSameSamples) {
  build();
  profile_cpu();
  const std::string theirs = output_of({"google-pprof", "--text", "server", "ts.prof"}, folder.path());
  const Top ours = top({"--sample_index=samples", "server", "ts.prof"});
  for (const std::string name : {"HttpSM::main_handler", "housekeeping"}) {
    EXPECT_THAT(theirs, testing::ContainsRegex("% +" + std::to_string(ours.rows.at(name).cum) +
                                               " +[0-9.]+% " + name));
  }
}

}  // namespace
}  // namespace pprofkit::test
