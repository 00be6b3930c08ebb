#include <pprofkit/profile/parse.hpp>

#include "project.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;

using Fidelity = Project;
WITH_EACH_COMPILER(Fidelity);

TEST_P(Fidelity, TheProgramSeesItsOwnFilesAndLines) {
  const std::string where = R"(printf("%s %d %s\n", __FILE__, __LINE__, __func__);)";
  write("src/near.h", "static void near(void) { " + where + " }\n");
  write("src/unused.h", "");
  write("include/far.h", "\nstatic void far(void) {\n" + where + "\n}\n");
  write("src/main.c", R"(#include <stdio.h>
    #include "near.h"
    #include <far.h>
    #if !__has_include("unused.h")
    #error "a neighbour is missing"
    #endif
    int main(void) { near(); far(); )" +
                          where + "}\n");
  selection = {"--functions", "*"};
  for (const Words& paths : {Words{"src/main.c", "-I./include"},
                             Words{folder / "src/main.c", "-I", folder / "src/../include",
                                   "-fmacro-prefix-map=" + (folder / "src").string() + "=mapped"}}) {
    output_of(cc() + paths + Words{"-o", "normal"}, folder.path());
    build(cc() + paths);
    EXPECT_EQ(output_of({"env", "PPROFKIT_MODE=off", "./app"}, folder.path()),
              output_of({"./normal"}, folder.path()));
    EXPECT_EQ(hits(), (Hits{{"main", 1}, {"near", 1}, {"far", 1}}));
  }
}

TEST_P(Fidelity, ProfilesAndDependenciesNameTheOriginals) {
  write("work.h",
        "#include <stdlib.h>\nstatic void* work(void) {\n  void* volatile p = malloc(99);\n  return p;\n}\n");
  write("main.c", "#include \"work.h\"\nint main(void) { return !work(); }\n");
  selection = {"--functions", "work"};
  const Words compile = cc() + Words{"-MMD", "-MP", "-c", "main.c"};
  output_of(compile, folder.path());
  const std::string normal = read_file(folder / "main.d");
  fs::remove(folder / "main.d");
  ASSERT_EQ(launch(compile).status, 0);
  EXPECT_EQ(read_file(folder / "main.d"), normal);
  EXPECT_EQ(read_file(folder / "main.o").find("/mirror"), std::string::npos);

  build(cc() + Words{"-MMD", "main.c"});
  EXPECT_EQ(read_file(folder / "app.d"), "app: main.c work.h\n");
  record({"--mode", "mem", "--heap-interval", "exact"});
  const profile::Profile heap = profile::parse_profile(read_file(folder / "out/mem.pprof")).profile;
  Texts places;
  for (const profile::Location& location : heap.locations) {
    for (const profile::Line& line : location.lines) {
      if (heap.function_name(line.function) == "work") {
        const fs::path file = heap.strings[heap.functions[line.function].file];
        places.insert(fs::weakly_canonical(file).string() + ":" + std::to_string(line.line));
      }
    }
  }
  EXPECT_EQ(places, Texts{fs::canonical(folder / "work.h").string() + ":3"});
}

TEST_P(Fidelity, ACompileErrorReadsAsInTheNormalBuild) {
  selection = {"--functions", "get"};
  for (const char* source : {"int get(void) { return missing; }\n", "int get(int unused) { return 0; }\n",
                             "#include \"missing.h\"\n"}) {
    write("a.c", source);
    const Words command = cc() + Words{"-c", "a.c"};
    const auto normal = run(command, folder.path());
    const auto instrumented = launch(command);
    EXPECT_NE(instrumented.status, 0);
    EXPECT_EQ(instrumented.status, normal.status);
    EXPECT_EQ(instrumented.errors, normal.errors);
  }
}

TEST_P(Fidelity, AWarningThatOnlyTheProbeCausesIsNoError) {
  write("main.c", "int get(void) { return 0; }\nint main(void) { return get(); }\n");
  selection = {"--functions", "get"};
  build(cc() + Words{"-Wframe-larger-than=32", "main.c"});
  EXPECT_EQ(hits(), (Hits{{"get", 1}}));
}

TEST_P(Fidelity, TheCompilerGetsEveryFlag) {
  write("main.cpp", R"(
    static_assert(sizeof(TEXT) == 4 && char(-1) > 0, "a flag is missing");
    int get() { return 0; }
    int main() { return get(); })");
  write("inner flags.rsp", "-funsigned-char main.cpp\r\n");
  write("flags.rsp", R"('-DTEXT="a b"' "@inner flags.rsp")");
  selection = {"--functions", "get"};
  Words flags{"@flags.rsp", "-flto"};
  if (is_clang()) {
    flags = {"@flags.rsp",
             "-Xclang",
             "-fno-pch-timestamp",
             "-Weverything",
             "-Wno-c++98-compat-pedantic",
             "-Wno-newline-eof",
             "-Wno-missing-prototypes"};
  } else {
    flags =
        flags + Words{"-fno-gnu-unique", "-fipa-pta", "-Wlogical-op", "--param", "max-inline-insns-auto=9"};
#ifdef __x86_64__
    flags = flags + Words{"-mtune=intel", "-mindirect-branch=keep"};
#endif
  }
  build(cxx() + flags);
  EXPECT_EQ(hits(), (Hits{{"get", 1}}));
}

TEST_P(Fidelity, OddPathsAndEncodingsMakeNoDifference) {
  write("my shöp/src/main.c",
        "\xEF\xBB\xBF#include \"get.h\"\r\n/* caf\xE9 */\r\nint main(void)\r\n{\r\n  return get() + __LINE__ "
        "- 5;\r\n}\r\n");
  write("my shöp/real/get.h", "#pragma once\r\n/* \xFF\xFE */ static int get(void) { return 0; }");
  fs::create_directory_symlink("my shöp", folder / "link");
  fs::create_directories(folder / "my shöp/include");
  fs::create_symlink("../real/get.h", folder / "my shöp/include/get.h");
  selection = {"--root", "link", "--functions", "file:src/*", "--functions", "get"};
  for (const std::string root : {"link", "my shöp"}) {
    build(cc() + Words{"-I", root + "/include", folder / root / "src/main.c"});
    EXPECT_EQ(hits(), (Hits{{"main", 1}, {"get", 1}}));
  }
}

TEST_P(Fidelity, FilesOutsideTheProjectAreFoundAndLeftAlone) {
  write("vendor/lib.h", "static int vendored(void) { return 0; }\n");
  write("shop/src/main.c", "#include \"../../vendor/lib.h\"\nint main(void) { return vendored(); }\n");
  selection = {"--root", "shop", "--functions", "*"};
  build(cc() + Words{"shop/src/main.c"});
  EXPECT_EQ(hits(), (Hits{{"main", 1}}));
}

TEST_P(Fidelity, PrecompiledHeadersAndAbsoluteIncludesGetProbes) {
  write("src/get.h", "#pragma once\ninline int get() { return 0; }\n");
  write("src/main.cpp", "#include \"get.h\"\nint main() { return get(); }\n");
  write("build/pch.hxx", "#include \"" + (folder / "src/get.h").string() + "\"\n");
  write("build/unity.cpp", "#include \"" + (folder / "src/main.cpp").string() + "\"\n");
  selection = {"--functions", "get"};
  const std::string compiled = is_clang() ? "build/pch.hxx.pch" : "build/pch.hxx.gch";
  ASSERT_EQ(launch(cxx() + Words{"-x", "c++-header", "-c", "build/pch.hxx", "-o", compiled}).status, 0);
  build(cxx() + Words{"-Winvalid-pch", "-include", folder / "build/pch.hxx", "build/unity.cpp"});
  EXPECT_EQ(hits(), (Hits{{"get", 1}}));
}

TEST_P(Fidelity, AHeaderThatEscapesTheMirrorIsReported) {
  write("get.h", "static int get(void) { return 0; }\n");
  write("main.c", "#include HEADER\nint main(void) { return get(); }\n");
  selection = {"--functions", "get"};
  build(cc() + Words{"-DHEADER=\"" + (folder / "get.h").string() + "\"", "main.c"});
  EXPECT_TRUE(contains(skipped()["get"], "cannot be redirected"));
}

TEST_P(Fidelity, TheCompilersOwnHeadersParseFromAMovedPrefix) {
  for (const char* file : {"bin/pprofkit-instrument", "lib/pprofkit/pprofkit-parse"}) {
    fs::create_directories((folder / "moved" / file).parent_path());
    fs::copy_file(build_dir() / file, folder / "moved" / file);
  }
  write("a.cpp", R"(
    #include <cstddef>
    #ifdef __x86_64__
    #include <immintrin.h>
    #endif
    std::size_t get() { return sizeof(std::max_align_t); })");
  write("b.c", "#include <stdatomic.h>\natomic_int count;\nint get(void) { return atomic_load(&count); }\n");
  for (const Words& command : {cxx() + Words{"a.cpp"}, cc() + Words{"b.c"}}) {
    const auto result = run(Words{folder / "moved/bin/pprofkit-instrument", "--functions", "get", "--"} +
                                command + Words{"-c", "-o", "a.o"},
                            folder.path());
    EXPECT_EQ(result.errors, "");
    EXPECT_TRUE(contains(output_of({"nm", "a.o"}, folder.path()), "pprofkit_probe_get"));
  }
}

using GccOnly = Project;
INSTANTIATE_TEST_SUITE_P(, GccOnly, testing::Values("gcc"));

TEST_P(GccOnly, OpenMpKeepsItsPragmas) {
  write("main.c", R"(
    #include <omp.h>
    static int get(void) { return omp_get_thread_num(); }
    int main(void) {
    #pragma omp parallel num_threads(3)
      get();
    })");
  selection = {"--functions", "get"};
  build(cc() + Words{"-fopenmp", "main.c"});
  EXPECT_EQ(hits(), (Hits{{"get", 3}}));
}

}  // namespace
}  // namespace pprofkit::test
