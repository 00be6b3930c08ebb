#include "project.hpp"

namespace pprofkit::test {
namespace {

class Command : public testing::Test {
 protected:
  void SetUp() override {
    folder.write("src/db.h",
                 "namespace db {\nconstexpr int hash() { return 0; }\ninline int size() { return 0; }\n}");
    folder.write("src/get.cpp", "#include \"db.h\"\nnamespace db { int get(int key) { return key; } }");
    folder.write("src/main.cpp", "#include \"db.h\"\nint main() {\n}\n");
    folder.write("build/compile_commands.json", R"([
      {"directory": ".", "file": "../src/get.cpp", "command": "g++ -MD \"-DA=b c\" -o get.o -c ../src/get.cpp"},
      {"directory": ".", "file": "../src/main.cpp", "arguments": ["g++", "-c", "../src/main.cpp"]}])");
  }

  base::ProcessResult instrument(const Words& arguments) const {
    return run(Words{instrumenter()} + arguments, folder.path());
  }

  std::string error_from(const Words& arguments) const {
    const auto result = instrument(arguments);
    EXPECT_EQ(result.status, 2);
    return result.errors;
  }

  TempFolder folder;
};

TEST_F(Command, ListsWhatWouldMatchAndWritesNothing) {
  const auto result =
      instrument({"list", "-p", "build", "--functions", "db::*", "--label", "get", "k", "key"});
  const std::string src = canonical(folder / "src");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(result.output, src + "/db.h:3: scope db::size\n" + src + "/get.cpp:2: label k in db::get\n" +
                               src + "/get.cpp:2: scope db::get\n" + src +
                               "/db.h:2: skipped db::hash: it is constexpr\n");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "build"), {}), 1);
}

TEST_F(Command, PrintsADiffThatPatchAccepts) {
  folder.write("edits.diff", instrument({"diff", "-p", "build", "--functions", "db::*"}).output);
  output_of({"patch", "-p0", "-i", "edits.diff"}, folder.path());
  EXPECT_EQ(read_file(folder / "src/main.cpp"),
            "#include \"db.h\"\nint main() { PPROFKIT_START_PROFILER \n}\n");
  EXPECT_TRUE(contains(read_file(folder / "src/get.cpp"), "int get(int key) { PPROFKIT_SCOPE_db__get_"));
  const std::string header = read_file(folder / "src/db.h");
  EXPECT_TRUE(contains(header, "size() { PPROFKIT_SCOPE_db__size_"));
  EXPECT_EQ(header.find("PPROFKIT"), header.rfind("PPROFKIT"));
}

TEST_F(Command, APatternThatMatchesNothingGetsTheNearestNames) {
  const auto error_for = [&](const std::string& pattern) {
    return error_from({"list", "-p", "build", "--functions", "get", "--tasks", pattern});
  };
  EXPECT_TRUE(contains(error_for("db::gte"), "TASKS 'db::gte' matches no function"));
  EXPECT_TRUE(contains(error_for("db::Get"), "are:\n  db::get\n"));
  EXPECT_TRUE(contains(error_for("get(long)"), "are:\n  db::get(int)\n"));
  EXPECT_TRUE(contains(error_for("store::size"), "are:\n  db::size\n"));
  EXPECT_TRUE(
      contains(error_for("file:src/mian.cpp"), "are:\n  " + canonical(folder / "src/main.cpp").string()));
}

TEST_F(Command, AForecastNamesWhatWillGiveNoProbe) {
  const auto forecast = [&](const std::string& pattern) {
    const auto result = instrument({"forecast", "-p", "build", "--functions", pattern});
    EXPECT_EQ(result.status, 0);
    return result.errors;
  };
  for (const char* pattern : {"db::get", "db::size", "db::*", "get(int)", "file:src/*", "*"}) {
    EXPECT_EQ(forecast(pattern), "") << pattern;
  }
  EXPECT_TRUE(contains(forecast("db::hash"), "db.h:2: skipped db::hash: it is constexpr"));
  EXPECT_TRUE(contains(forecast("db::gett"), "are:\n  db::get\n"));
  EXPECT_TRUE(contains(forecast("get(long)"), "are:\n  db::get(int)\n"));
  for (const char* pattern : {"store::get", "prase_*", "file:lib/*"}) {
    EXPECT_TRUE(contains(forecast(pattern), "'" + std::string(pattern) + "' seems to match no function"));
  }
}

TEST_F(Command, GatherChecksOnlyTheNamedWorkload) {
  folder.write("s.json", R"({"version": 1, "workloads": [
    {"name": "read", "functions": ["get"], "exclude": ["put"]}, {"name": "write", "functions": ["put", "size"]}]})");
  const Words common{"--selection", "s.json", "--state", "state"};
  ASSERT_EQ(instrument(common + Words{"--", "g++", "-c", "src/get.cpp", "src/main.cpp"}).status, 0);
  ASSERT_EQ(instrument(common + Words{"gather", "--workload", "read", "-o", "report.json"}).status, 0);
  const std::string report = read_file(folder / "report.json");
  EXPECT_TRUE(contains(report, "db::get"));
  EXPECT_FALSE(contains(report, "db::size"));
  EXPECT_TRUE(contains(report, "EXCLUDE 'put' of workload read removes no probe"));
  EXPECT_TRUE(contains(error_from(common + Words{"gather"}), "FUNCTIONS 'put' of workload write"));
  EXPECT_TRUE(contains(error_from(common + Words{"gather", "--workload", "raed"}), "it has: read, write"));
}

TEST_F(Command, ABadSelectionIsNamed) {
  const auto error_for = [&](const std::string& text) {
    folder.write("s.json", text);
    return error_from({"list", "-p", "build", "--selection", "s.json"});
  };
  EXPECT_TRUE(contains(error_for("{"), "the selection in s.json is not valid: parse error at line 1"));
  EXPECT_TRUE(contains(error_for(R"({"version": 2})"), "reads only \"version\": 1"));
  EXPECT_TRUE(
      contains(error_for(R"({"version": 1, "workloads": [{"function": []}]})"), "unknown key \"function\""));
  EXPECT_TRUE(contains(error_for(R"({"version": 1, "workloads": [{"tasks": "get"}]})"), "must be an array"));
  EXPECT_TRUE(contains(error_from({"list", "--label", "get", "k", "key); exit(1"}), "balanced parentheses"));
  EXPECT_TRUE(contains(error_from({"list", "--functions", ""}), "empty pattern"));
}

TEST_F(Command, MisuseIsExplained) {
  EXPECT_TRUE(contains(error_from({}), "-- COMPILER ARGS"));
  EXPECT_TRUE(contains(error_from({"gcc", "-c", "a.c"}), "goes after --"));
  EXPECT_TRUE(contains(error_from({"list"}), "CMAKE_EXPORT_COMPILE_COMMANDS"));
  EXPECT_TRUE(contains(error_from({"refresh"}), "--state"));
  EXPECT_TRUE(contains(error_from({"--", "no-such-cc", "-c", "a.c"}), "no-such-cc"));
  EXPECT_TRUE(contains(error_from({"--", "g++", "-static", "src/main.cpp"}), "-static"));
}

TEST_F(Command, OtherCompilerCommandsPassThrough) {
  for (const Words& command : {Words{"g++", "--version"}, Words{"g++", "-E", "src/get.cpp"}}) {
    EXPECT_EQ(instrument(Words{"--functions", "get", "--"} + command).output,
              output_of(command, folder.path()));
  }
}

}  // namespace
}  // namespace pprofkit::test
