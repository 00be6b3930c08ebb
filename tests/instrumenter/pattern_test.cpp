#include <gtest/gtest.h>

#include "compiler/command_line.hpp"
#include "select/paths.hpp"
#include "select/pattern.hpp"
#include "select/vocabulary.hpp"

namespace pprofkit::instrument {
namespace {

bool name_fits(std::string_view pattern, const std::string& name) {
  return matches(pattern, {.aliases = {{name}}}, {});
}

bool file_fits(std::string_view pattern, const std::string& file) {
  return matches(pattern, {.file = file}, {"/no/src/shop", "/no/vendor"});
}

bool may_define(std::string_view source, std::string_view pattern) {
  Vocabulary vocabulary;
  VocabularyScanner(vocabulary).scan_line(source);
  return vocabulary.may_match(pattern, {});
}

TEST(Pattern, LeavesOutWholeQualifiersOnly) {
  EXPECT_TRUE(name_fits("Server::handle", "app::Server::handle"));
  EXPECT_FALSE(name_fits("Server::handle", "app::WebServer::handle"));
  EXPECT_FALSE(name_fits("Server::handle", "Server::handle_all"));
  EXPECT_TRUE(name_fits("::handle", "handle"));
  EXPECT_FALSE(name_fits("::handle", "Server::handle"));
}

TEST(Pattern, HasOnlyStarAndQuestionMarkAsWildcards) {
  EXPECT_TRUE(name_fits("db::*", "db::Table::get"));
  EXPECT_TRUE(name_fits("parse_?", "parse_a"));
  EXPECT_TRUE(name_fits("operator[]", "Row::operator[]"));
  EXPECT_TRUE(name_fits("operator\\*", "Row::operator*"));
  EXPECT_FALSE(name_fits("operator\\*", "Row::operator+"));
}

TEST(Pattern, ReadsWhatOtherToolsAddToAName) {
  for (const char* name :
       {"db::get[abi:cxx11]", "db::get.cold", "db::get() [clone .isra.0]", "db::get() (.cold)",
        "_ZN2db3getEv.part.0", "non-virtual thunk to db::get", "db::get (inline)", "db::get@engine.core",
        "get._omp_fn.0", "get.1", "db::(anonymous namespace)::get", "std::vector<int> db::get<a::b>()"}) {
    EXPECT_TRUE(name_fits(name, "db::get")) << name;
    EXPECT_FALSE(name_fits(name, "db::put")) << name;
    EXPECT_TRUE(may_define("namespace db { int get() {} }", name)) << name;
  }
}

TEST(Pattern, AMistakeChoosesNothing) {
  for (const char* pattern :
       {"put get", "get.cpp", "get(", "get<", "*<<", "*<=>", "(", "()", "operator ", "get(,)"}) {
    EXPECT_FALSE(name_fits(pattern, "get")) << pattern;
  }
}

TEST(Pattern, IgnoresTheFoldersAboveTheProject) {
  EXPECT_TRUE(file_fits("file:src/*", "/no/src/shop/src/net/a.c"));
  EXPECT_FALSE(file_fits("file:src/*", "/no/src/shop/tests/a.c"));
  EXPECT_TRUE(file_fits("file:a.c", "/no/src/shop/tests/a.c"));
  EXPECT_FALSE(file_fits("file:a.c", "/no/src/shop/tests/data.c"));
  EXPECT_FALSE(file_fits("file:./a.c", "/no/src/shop/tests/a.c"));
  EXPECT_TRUE(file_fits("file:vendor/*.h", "/no/vendor/z.h"));
  EXPECT_TRUE(file_fits("file:../../vendor/*", "/no/vendor/z.h"));
  EXPECT_TRUE(file_fits("file:/no/src/*.c", "/no/src/shop/a.c"));
}

TEST(Pattern, NeverTakesSystemHeadersForTheProjects) {
  EXPECT_TRUE(is_project_file("/a.c", {"/"}));
  EXPECT_FALSE(is_project_file("/usr/include/stdio.h", {"/"}));
  EXPECT_FALSE(is_project_file("/shop2/a.c", {"/shop"}));
}

TEST(Vocabulary, TellsDefinitionsFromOtherUses) {
  EXPECT_TRUE(may_define("int get(const char* end = \";\") {}", "get"));
  EXPECT_TRUE(may_define("int get(a, b) int a; int b; { return a; }", "get"));
  EXPECT_TRUE(may_define("struct Db { int get(); }; int Db::get() try {} catch (...) {}", "Db::g*"));
  EXPECT_TRUE(may_define("struct Db { Db() = default; };", "Db::Db"));
  EXPECT_FALSE(may_define("int get(); int put() { return get(); }", "get"));
  EXPECT_FALSE(may_define("int get() {}", "Db::get"));
}

TEST(CommandLine, FindsTheCompilerBehindLaunchers) {
  const CommandLine command(
      {{"env", "-u", "X", "CC=gcc", "ccache", "/x/arm-linux-g++-12", "-c", "a.c"}, "/"});
  EXPECT_EQ(command.compiler.size(), 6U);
  ASSERT_EQ(command.sources().size(), 1U);
  EXPECT_EQ(command.sources().front().flag, "c++");
}

TEST(CommandLine, DoesNotTakeAnOptionsValueForASource) {
  const CommandLine command({{"mycompiler", "-include", "b.c", "-MT", "c.c", "-c", "src/a.c"}, "/"});
  ASSERT_EQ(command.sources().size(), 1U);
  EXPECT_EQ(command.output_for(command.sources().front()), "a.o");
}

}  // namespace
}  // namespace pprofkit::instrument
