#include "base/format.hpp"
#include "project.hpp"

namespace pprofkit::test {
namespace {

// The parameter is the build tool.
class Rebuild : public Project {
 protected:
  void SetUp() override {
    selection = {"--selection", "selection.json"};
    write("shared.h", "int a(int);\nint b(void);\nstatic inline int shared(void) { return 0; }\n");
    write("a.c", "#include \"shared.h\"\nint a(int n) { return n + shared(); }\n");
    write("b.c", "#include \"shared.h\"\nint b(void) { return a(0) + shared(); }\n");
    write("main.c", "int b(void);\nint main(int n, char** words) { return b(); }\n");
    const std::string cc =
        base::shell_quote(instrumenter()) + " --selection selection.json --state state -- gcc";
    write("Makefile",
          "CC = " + cc + "\nCFLAGS = -MMD\napp: a.o b.o main.o\n\t$(CC) $^ -o $@\n-include *.d\n");
    write("build.ninja", "rule cc\n command = " + cc + " -MD -MT $out -MF $out.d -c -o $out $in\n" +
                             " depfile = $out.d\n deps = gcc\nrule link\n command = " + cc +
                             " $in -o $out\n" +
                             "build a.o: cc a.c\nbuild b.o: cc b.c\nbuild main.o: cc main.c\n" +
                             "build app: link a.o b.o main.o\n");
  }

  // Returns the objects that were compiled.
  Texts rebuild_with(const std::string& workload) const {
    write("selection.json", R"({"version": 1, "workloads": [{)" + workload + "}]}");
    EXPECT_EQ(instrument({"refresh"}).status, 0);
    const std::string log = output_of({"env", "-u", "MAKEFLAGS", GetParam()}, folder.path());
    Texts compiled;
    for (const std::string object : {"a.o", "b.o", "main.o"}) {
      if (log.find("-c -o " + object) != std::string::npos) {
        compiled.insert(object);
      }
    }
    return compiled;
  }
};

INSTANTIATE_TEST_SUITE_P(, Rebuild, testing::Values("make", "ninja"),
                         [](const auto& tool) { return tool.param; });

TEST_P(Rebuild, OnlyWhatAChangeAffectsIsCompiled) {
  EXPECT_EQ(rebuild_with(R"("functions": ["a"])"), (Texts{"a.o", "b.o", "main.o"}));
  EXPECT_EQ(rebuild_with(R"("functions": ["a"])"), Texts{});
  EXPECT_EQ(rebuild_with(R"("functions": ["a", "b"])"), Texts{"b.o"});
  EXPECT_EQ(hits(), (Hits{{"a", 1}, {"b", 1}}));

  EXPECT_EQ(rebuild_with(R"("functions": ["?"])"), Texts{});
  EXPECT_EQ(instrument({"gather"}).status, 0);
  EXPECT_EQ(rebuild_with(R"("functions": ["?"], "exclude": ["a"])"), Texts{"a.o"});
  EXPECT_EQ(hits(), (Hits{{"b", 1}}));
  EXPECT_EQ(rebuild_with(R"("functions": ["shared"])"), (Texts{"a.o", "b.o"}));

  ASSERT_TRUE(eventually([&] {
    write("shared.h", "int a(int);\nint b(void);\n\nstatic inline int shared(void) { return 0; }\n");
    return last_write_time(folder / "shared.h") > last_write_time(folder / "app");
  }));
  EXPECT_EQ(rebuild_with(R"("functions": ["shared"])"), (Texts{"a.o", "b.o"}));
  const run::Run run = record();
  ASSERT_EQ(run.probes.size(), 1U);
  EXPECT_EQ(run.probes.front().line, 4);
  EXPECT_EQ(run.probes.front().hits, 2);
  EXPECT_EQ(rebuild_with(R"("functions": ["shared"])"), Texts{});
}

TEST_P(Rebuild, MainIsNotCompiledAgainWhenItsFileComesToBeParsed) {
  rebuild_with("");
  EXPECT_EQ(rebuild_with(R"("functions": ["words"])"), Texts{});
}

TEST_P(Rebuild, ABadLabelStaysAnErrorUntilItIsFixed) {
  const std::string bad = R"("labels": [{"function": "a", "key": "k", "expression": "m"}])";
  rebuild_with(bad);
  EXPECT_EQ(instrument({"gather"}).status, 2);
  EXPECT_EQ(rebuild_with(bad + R"(, "exclude": ["a"])"), Texts{});
  EXPECT_EQ(instrument({"gather"}).status, 2);
  EXPECT_EQ(rebuild_with(R"("labels": [{"function": "a", "key": "k", "expression": "n"}])"), Texts{"a.o"});
  EXPECT_EQ(instrument({"gather"}).status, 0);
}

TEST_P(Rebuild, AnUnreadablePlanIsCompiledAgain) {
  rebuild_with("");
  for (const auto& entry : std::filesystem::directory_iterator(folder / "state")) {
    if (entry.path().extension() == ".plan") {
      resize_file(entry.path(), entry.file_size() / 2);
    }
  }
  EXPECT_EQ(rebuild_with(""), (Texts{"a.o", "b.o", "main.o"}));
}

}  // namespace
}  // namespace pprofkit::test
