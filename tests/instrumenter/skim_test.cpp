#include "launch/skim.hpp"

#include <algorithm>

#include "compiler/preprocess.hpp"
#include "project.hpp"
#include "select/paths.hpp"

namespace pprofkit::test {
namespace {

class Skim : public testing::Test {
 protected:
  instrument::CommandLine command_for(const std::string& source, const Words& flags) {
    folder_.write("a.cpp", source);
    folder_.write("include/near.h", "#include \"far.h\"\ninline int near() { return 1; }\n");
    folder_.write("include/far.h", "#pragma once\ninline int far() { return 1; }\n");
    library_.write("library.h", "#define ENTRY int entry()\n");
    return instrument::CommandLine(
        {Words{"g++", "-Iinclude", "-I", library_.path(), "-c", "a.cpp"} + flags, folder_.path()});
  }

  std::optional<instrument::Vocabulary> skim(const std::string& source, const Words& flags = {}) {
    return instrument::skim(command_for(source, flags), roots_);
  }

  // The real preprocessor is the judge: the function `name` must be a head, and none of its words missing.
  testing::AssertionResult finds(const std::string& name, const std::string& source,
                                 const Words& flags = {}) {
    const instrument::CommandLine command = command_for(source, flags);
    const auto skimmed = instrument::skim(command, roots_);
    const auto exact = preprocess(command, roots_, instrument::Dependencies::skip).vocabulary;
    if (!skimmed || !exact.heads.contains(name)) {
      return testing::AssertionFailure() << (skimmed ? "the preprocessor does not find it" : "it gave up");
    }
    return testing::AssertionResult(skimmed->heads.contains(name) &&
                                    std::ranges::includes(skimmed->words, exact.words) &&
                                    std::ranges::includes(skimmed->files, exact.files));
  }

 private:
  TempFolder folder_;
  TempFolder library_;
  Words roots_{instrument::canonical_path(folder_.path())};
};

TEST_F(Skim, FindsWhatThePreprocessorFinds) {
  EXPECT_TRUE(finds("far", "#include <stddef.h>\n#include <cstddef>\n  #  include <near.h> // why\n"));
  EXPECT_TRUE(finds("far", "", {"-include", "near.h"}));
  EXPECT_TRUE(finds("far", "\xEF\xBB\xBF#include \"near.h\"\r\n"));
  EXPECT_TRUE(finds("joined", "int joi\\\r\nned() { return 0; }\n"));
  EXPECT_TRUE(finds("f", "int f() /* ; \n */ // ;\n { return 0; }\n"));
  EXPECT_TRUE(finds("f", "auto a = \"/*\"; int b = 1'0; char c = '\"'; int f() { return 0; } /* */\n"));
  EXPECT_TRUE(finds("named", "#define NAME named\nint NAME() { return 0; }\n"));
  EXPECT_TRUE(finds("named", "int NAME() { return 0; }\n", {"-DNAME=named"}));
  EXPECT_TRUE(finds("made", "#define MAKE(name) int name() { return 0; }\nMAKE(made);\n"));
  EXPECT_TRUE(finds("f", "#if 1\nint f()\n#else\nint g();\nint h()\n#endif\n{ return 0; }\n"));
  EXPECT_TRUE(finds("f", "int f()\n#if 0\n;\n#else\n{ return 0; }\n#endif\n"));
}

TEST_F(Skim, TellsADefinitionFromAUse) {
  const auto vocabulary = skim("#define LIMIT 4\nint used();\nint f() {\n  return used(); // gone() {\n}\n");
  ASSERT_TRUE(vocabulary);
  EXPECT_TRUE(vocabulary->may_match("f", {}));
  EXPECT_FALSE(vocabulary->may_match("used", {}));
  EXPECT_FALSE(vocabulary->may_match("gone", {}));
}

TEST_F(Skim, GivesUpWhereNamesMayComeFromElsewhere) {
  EXPECT_FALSE(skim("#define NAME(x) do_##x\nint NAME(it)() { return 0; }\n"));
  EXPECT_FALSE(skim("#include <library.h>\nENTRY { return 0; }\n"));
  EXPECT_FALSE(skim("#include <gtest/gtest.h>\n"));
  EXPECT_FALSE(skim("#define HEADER \"near.h\"\n#include HEADER\n"));
  EXPECT_FALSE(skim("auto text = R\"(\" /*)\";\nint f() { return 0; }\n"));
  EXPECT_FALSE(skim("__attribute__((annotate(\"pprofkit\"))) int f() { return 0; }\n"));
  EXPECT_FALSE(skim("int NAME() { return 0; }\n", {"-Wp,-DNAME=named"}));
}

}  // namespace
}  // namespace pprofkit::test
