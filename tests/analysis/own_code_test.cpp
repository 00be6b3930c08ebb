#include "analysis/own_code.hpp"

#include <gtest/gtest.h>

namespace pprofkit::analysis {
namespace {

TEST(OwnCode, TheLanguageIsNeverOwnWhereverItLies) {
  const OwnCode project({.project_roots = {"/"}});
  for (const Code& code :
       std::initializer_list<Code>{{"min", "/src/.env/include/c++/14/bits/stl_algo.h", "/build/app"},
                                   {"void std::sort<int*>(int*, int*)", "", "/build/app"},
                                   {"__exp1", "/build/glibc-Xy12/math/e_exp.c", "/opt/sysroot/libm.so.6"},
                                   {"__GI___nanosleep", "./posix/nanosleep.c", ""},
                                   {"je_malloc", "/src/jemalloc.c", "/opt/libjemalloc.so.2"},
                                   {"[linux-vdso.so.1]", "", "linux-vdso.so.1"},
                                   {"runtime.mallocgc", "/home/a/sdk/src/runtime/malloc.go", "/build/app"},
                                   {"net/http.(*conn).serve", "net/http/server.go", "/build/app"},
                                   {"aeshashbody", "/opt/go/src/runtime/asm_amd64.s", "/build/app"}}) {
    EXPECT_TRUE(is_standard(code)) << code.function;
    EXPECT_FALSE(project.contains(code)) << code.function;
    EXPECT_FALSE(OwnCode().contains(code)) << code.function;
  }
}

TEST(OwnCode, TheProjectsRootsDecideWhereTheSourceIsKnown) {
  const OwnCode project({.project_roots = {"/src/build/../app"}});
  EXPECT_TRUE(project.contains({"parse", "/src/app/parse.cpp", "/usr/lib/libapp.so"}));
  EXPECT_TRUE(project.contains({"parse", "./parse.cpp", "/build/app"}));
  EXPECT_TRUE(project.contains({"parse", "", "/build/app"}));
  EXPECT_FALSE(project.contains({"parse", "/src/app/../apple/parse.cpp", "/build/app"}));
  EXPECT_FALSE(project.contains({"fmt::format", "/home/a/.conan2/p/fmt/core.h", "/build/app"}));
  EXPECT_FALSE(project.contains({"[libz.so.1]", "", "/lib/x86_64-linux-gnu/libz.so.1"}));
}

TEST(OwnCode, WithoutRootsItIsTheProgramAndWhatTheSystemDoesNotHold) {
  const OwnCode server({.processes = {{.executable = "/usr/lib/postgresql/15/bin/postgres"}}});
  EXPECT_TRUE(server.contains({"ExecScan", "", "/usr/lib/postgresql/15/bin/postgres"}));
  EXPECT_TRUE(server.contains({"parse", "/src/parse.cpp", "/build/libparse.so"}));
  EXPECT_TRUE(server.contains({"main.handle", "/src/main.go", ""}));
  EXPECT_TRUE(server.contains({"parse", "", ""}));
  EXPECT_FALSE(server.contains({"deflate", "", "/usr/lib/x86_64-linux-gnu/libz.so.1"}));
  EXPECT_FALSE(server.contains({"boost::split", "/usr/include/boost/split.hpp", "/build/app"}));
  EXPECT_FALSE(server.contains({"example.com/x.Run", "/home/a/go/pkg/mod/example.com/x@v1.2.0/x.go", ""}));
  EXPECT_FALSE(server.contains({"[not sampled]", "", ""}));
}

}  // namespace
}  // namespace pprofkit::analysis
