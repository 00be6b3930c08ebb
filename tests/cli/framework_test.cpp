#include <set>

#include <gmock/gmock.h>

#include "base/format.hpp"
#include "cli/commands.hpp"
#include "cli/parse.hpp"
#include "support/testing.hpp"

namespace pprofkit::cli {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;

class Parse : public testing::Test {
 protected:
  Request parse(const std::vector<std::string>& arguments) { return parse_arguments(command_, arguments); }
  std::string error_for(const std::vector<std::string>& arguments) {
    return test::error_of([&] { parse(arguments); });
  }

  bool trim_ = true;
  int count_ = 0;
  std::string format_;
  std::vector<std::string> patterns_;
  std::vector<std::string> operands_;
  Command command_{.options = {{.name = "trim", .target = &trim_},
                               {.name = "text", .target = [this] { format_ = "text"; }},
                               {.name = "svg", .target = [this] { format_ = "svg"; }},
                               {.name = "count",
                                .short_name = 'n',
                                .value_name = "N",
                                .environment = "PPROFKIT_TEST_COUNT",
                                .target = &count_},
                               {.name = "focus", .value_name = "PATTERN", .target = &patterns_}},
                   .operands = {.usage = "FILE...", .target = &operands_}};
};

TEST_F(Parse, OptionsTakeOneDashOrTwoInAnyOrder) {
  parse(
      {"a", "-svg", "--text", "-svg=false", "-trim=false", "-n=1", "-n", "2", "-count=-3", "-", "--", "-b"});
  EXPECT_EQ(format_, "text");
  EXPECT_FALSE(trim_);
  EXPECT_EQ(count_, -3);
  EXPECT_THAT(operands_, ElementsAre("a", "-", "-b"));
}

TEST_F(Parse, ValuesArriveAsTyped) {
  const std::vector<std::string> values{"[a,b]", "",   "-text",   "--help",      "a=b",
                                        "{}",    "%%", "\"x y\"", "[[:alpha:]]", "++"};
  for (const std::string& value : values) {
    patterns_.clear();
    parse({"-focus=" + value, "--focus", value, "[c]"});
    EXPECT_THAT(patterns_, ElementsAre(value, value));
    EXPECT_THAT(operands_, ElementsAre("[c]"));
  }
}

TEST_F(Parse, AProgramKeepsItsOwnOptions) {
  command_.operands.is_command = true;
  EXPECT_EQ(parse({"-n", "1", "app", "-n", "2", "--", "--help"}), Request::run);
  EXPECT_EQ(count_, 1);
  EXPECT_THAT(operands_, ElementsAre("app", "-n", "2", "--", "--help"));
}

TEST_F(Parse, TheCommandLineBeatsTheEnvironment) {
  ::setenv("PPROFKIT_TEST_COUNT", "7", 1);
  parse({});
  EXPECT_EQ(count_, 7);
  ::setenv("PPROFKIT_TEST_COUNT", "many", 1);
  parse({"-n", "8"});
  EXPECT_EQ(count_, 8);
  EXPECT_EQ(error_for({}), "PPROFKIT_TEST_COUNT: expected a whole number, not 'many'");
  ::unsetenv("PPROFKIT_TEST_COUNT");
}

TEST_F(Parse, MistakesAreNamed) {
  EXPECT_EQ(error_for({"--focsu=a"}), "unknown option '--focsu'; did you mean '--focus'?");
  EXPECT_EQ(error_for({"-n"}), "-n needs a value: N");
  EXPECT_EQ(error_for({"-n", "99999999999"}), "--count: '99999999999' is out of range");
  EXPECT_EQ(error_for({"-trim=maybe"}), "--trim: expected true or false, not 'maybe'");
  command_.operands.at_least = command_.operands.at_most = 1;
  EXPECT_EQ(error_for({}), "missing FILE...");
  EXPECT_EQ(error_for({"a", "b"}), "unexpected argument 'b'");
}

TEST(Program, EveryCommandIsInTheHelpAndTheManual) {
  const std::string overview = test::run_pprofkit({"--help"}).output;
  const std::string manual = test::run_pprofkit({"help", "--man"}).output;
  for (const Command& command : all_commands()) {
    EXPECT_EQ(overview.find("\n  " + command.name + " ") == std::string::npos, command.hidden)
        << command.name;
    EXPECT_EQ(manual.find(".SS \\&pprofkit " + command.name) == std::string::npos, command.hidden)
        << command.name;
    const std::string help = test::run_pprofkit({command.name, "-h"}).output;
    std::set<std::string> names;
    for (const Option& option : command.options) {
      EXPECT_TRUE(names.insert(option.name).second) << option.name;
      EXPECT_TRUE(option.hidden ||
                  (!option.help.empty() && help.find("--" + option.name) != std::string::npos))
          << option.name;
    }
  }
}

TEST(Program, ErrorsGoToStandardErrorWithStatusTwo) {
  const base::ProcessResult result = test::run_pprofkit({"hepl"});
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(result.output, "");
  EXPECT_EQ(result.errors,
            "pprofkit: unknown command 'hepl'; did you mean 'help'?\nSee 'pprofkit --help'.\n");
  EXPECT_EQ(test::run_pprofkit({}).status, 2);
  EXPECT_THAT(test::run_pprofkit({"--version"}).output, MatchesRegex("pprofkit [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST(Program, AClosedPipeIsQuietAndAFullDiskIsNot) {
  const test::TempFolder folder;
  const auto errors_of = [&](const std::string& script) {
    return test::run({"sh", "-c", script, test::pprofkit_program()}, folder.path()).errors;
  };
  const std::string into_closed_pipe = "exec 3<>pipe 4>pipe 3<&-; \"$0\" help --man >&4";
  EXPECT_EQ(errors_of("mkfifo pipe; " + into_closed_pipe), "");
  EXPECT_EQ(errors_of("trap '' PIPE; " + into_closed_pipe), "");
  EXPECT_THAT(errors_of("\"$0\" help >/dev/full"), HasSubstr("standard output: No space left"));
}

TEST(Program, GroffReadsTheManualWithoutWarnings) {
  const auto result = test::run(
      {"groff", "-man", "-Tascii", "-P-cbou", "-ww", test::build_dir() / "share/man/man1/pprofkit.1"});
  EXPECT_EQ(result.errors, "");
  EXPECT_THAT(result.output, HasSubstr("pprofkit help --man | man -l -"));
}

TEST(Completion, Bash) {
  const auto complete = [](const std::string& words) {
    return test::output_of(
        {"bash", "-c",
         "source \"$0\"; COMP_WORDS=(pprofkit " + words +
             "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _pprofkit; echo \"${COMPREPLY[*]}\"",
         test::build_dir() / "share/bash-completion/completions/pprofkit"});
  };
  EXPECT_EQ(complete("pu"), "push\n");
  EXPECT_EQ(complete("push --ur"), "--url\n");
  EXPECT_EQ(complete("push --api = in"), "ingest\n");
  EXPECT_EQ(complete("help pu"), "push\n");
}

TEST(Completion, Fish) {
  EXPECT_THAT(
      test::output_of({"fish", "--no-config", "-c",
                       "source $argv[1]; complete -C 'pprofkit pu'; complete -C 'pprofkit push --api in'",
                       test::build_dir() / "share/fish/vendor_completions.d/pprofkit.fish"}),
      AllOf(HasSubstr("push\tUpload"), HasSubstr("\ningest")));
}

TEST(Completion, Zsh) {
  // Completion works only in a line editor, so this types into one.
  const std::string script = R"(zmodload zsh/zpty
    zpty shell zsh -f
    zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D; pprofkit() { print \"<\$*>\"; exit }"
    zpty -w shell $'pprofkit pu\t--ap\tin\t'
    zpty -r shell)";
  EXPECT_THAT(test::output_of({"zsh", "-fc", script, "zsh", test::build_dir() / "share/zsh/site-functions"}),
              HasSubstr("<push --api=ingest>"));
}

}  // namespace
}  // namespace pprofkit::cli
