// Names in real recordings, and what the gate makes of those that an earlier release gave.

#include <pprofkit/profile/pprof.hpp>

#include "run/run.hpp"
#include "symbolize/fixture.hpp"

namespace pprofkit::symbolize {
namespace {

using testing::ContainsRegex;

class RecordedNames : public Symbolize {
 protected:
  base::ProcessResult pprofkit(const std::string& words) const {
    return test::run_pprofkit(base::split(words, ' '), folder_.path());
  }

  void copy_program(const std::string& name) const {
    fs::copy_file(test::source_dir() / "tests/symbolize/programs" / name, folder_ / name);
  }

  void record_library(const std::string& flags, const std::string& output) const {
    run("gcc -fPIC -shared -s library.c -o libparts.so " + flags);
    folder_.write("host.c", "void library_work(void);\nint main(void) { library_work(); }\n");
    run("gcc -g host.c -o host -L. -lparts -Wl,-rpath,$ORIGIN");
    ASSERT_EQ(pprofkit("record --mode mem --heap-interval exact -o " + output + " -- env ./host").status, 0);
  }

  struct Call {
    std::string name;
    std::string symbol;
  };

  // Each place is one address, with its innermost inlined call first. Its binary is nowhere to be found.
  void save(const std::string& file, const std::vector<std::pair<std::vector<Call>, std::int64_t>>& places,
            const std::vector<std::string>& comments = {}, const std::string& binary = "/nowhere/app") const {
    profile::Profile profile{.sample_types = {{"samples", "count"}}, .comments = comments};
    profile::Builder builder(profile);
    const auto mapping =
        binary.empty() ? profile::no_mapping : builder.add_mapping(0, 1 << 20, 0, binary, "0a");
    for (const auto& [calls, samples] : places) {
      profile::Location location{.mapping = mapping, .address = 16 + profile.locations.size()};
      for (const Call& call : calls) {
        location.lines.push_back(
            {builder.add_function(call.name, call.symbol, calls.size() > 1 ? "a.cpp" : "")});
      }
      builder.add_sample(std::vector{builder.add_location(location)}, std::vector{samples});
    }
    folder_.write(file, profile::encode_pprof(profile));
  }

  base::ProcessResult check() const { return pprofkit("check --by function --base old new"); }

  static constexpr std::int64_t many = 100'000;
};

TEST_F(RecordedNames, AStrippedLibraryHasARowForEachFunctionAndIsTheOneWarnedOf) {
  copy_program("library.c");
  record_library("-O1", "out");
  const base::ProcessResult result = pprofkit("report --folded --alloc_space out");
  EXPECT_THAT(result.output, AllOf(ContainsRegex(R"(main;library_work;libparts.so\+0x[0-9a-f]+ 100000)"),
                                   ContainsRegex(R"(main;library_work;libparts.so\+0x[0-9a-f]+ 300000)")));
  EXPECT_THAT(result.errors, AllOf(HasSubstr("libparts.so is stripped"), Not(HasSubstr("host is")),
                                   Not(HasSubstr("env is"))));
}

TEST_F(RecordedNames, AStrippedLibraryWhoseCodeHasMovedPassesTheGate) {
  copy_program("library.c");
  record_library("-O1", "old");
  record_library("-O1 -falign-functions=512", "new");
  ASSERT_NE(pprofkit("report --folded old").output, pprofkit("report --folded new").output);
  const base::ProcessResult result = check();
  EXPECT_EQ(result.status, 0) << result.output << result.errors;
}

TEST_F(RecordedNames, GeneratedCodeIsNamedByTheMapOfItsOwnProcess) {
  copy_program("generated.c");
  run("gcc -O1 generated.c -o generated");
  const base::ProcessResult recording = pprofkit("record --mode cpu -o out -- ./generated");
  for (const std::string& map : base::split(base::trim(recording.output), '\n')) {
    fs::remove(map);
  }
  EXPECT_THAT(pprofkit("report --text out").output,
              AllOf(HasSubstr("%  parent loop\n"), HasSubstr("%  JS:*child <a.js>:1\n")));
  EXPECT_THAT(pprofkit("report --disasm parent out").errors, HasSubstr("generated code"));
}

TEST_F(RecordedNames, AnOldSpellingStaysInReportsAndPassesTheGate) {
  const std::string legacy = "_ZN4bank4post17h0123456789abcdefE";
  const std::string v0 = "_RNvCs9_4bank4open";
  save("old", {{{{"bank::post::h0123456789abcdef", legacy}}, many}, {{{v0, v0}}, many}});
  save("new", {{{{"bank::post", legacy}}, many}, {{{"bank::open", v0}}, many}});
  EXPECT_EQ(check().status, 0) << check().output;
  save("new", {{{{"bank::post", legacy}}, 2 * many}, {{{"bank::open", v0}}, many}});
  EXPECT_THAT(check().output, ContainsRegex("regression.*\\+100.*bank::post\n"));

  save("out/cpu.pprof", {{{{"bank::post::h0123456789abcdef", legacy}}, 1}, {{{v0, v0}}, 2}});
  run::write_run({.modes = {run::Mode::cpu}}, folder_ / "out/run.json");
  EXPECT_THAT(pprofkit("report --folded out").output,
              AllOf(HasSubstr("bank::post::h0123456789abcdef 1"), HasSubstr(v0 + " 2")));
}

TEST_F(RecordedNames, AnInlinedFunctionThatHasGainedItsScopesPassesTheGate) {
  const Call host{"main", "main"};
  save("old", {{{{"add", "add"}, host}, many}});
  save("new", {{{{"Cart::add", "Cart::add"}, host}, many}});
  EXPECT_EQ(check().status, 0) << check().output;
  save("new", {{{{"Cart::add", "Cart::add"}, host}, 2 * many}});
  EXPECT_EQ(check().status, 1);
}

TEST_F(RecordedNames, NamesThatTheBaselineCouldNotHaveDoNotFailTheGate) {
  const Call host{"store", "store"};
  const std::vector<std::string> extra{extra_names_comment("app")};
  save("old", {{{host}, many}, {{}, many / 5}});
  save("new", {{{{"Sum::add", "_ZN3Sum3addEv"}, host}, many}, {{{"local", "local"}}, many / 5}}, extra);
  EXPECT_EQ(check().status, 0) << check().output;
  EXPECT_THAT(check().errors, HasSubstr("Record the baseline again"));

  // With the same means of naming on both sides, a new name is a new function.
  save("old", {{{host}, many}, {{}, many / 5}}, extra);
  EXPECT_THAT(check().output, ContainsRegex("regression.*Sum::add"));

  save("old", {{{}, many}}, {}, "");
  save("new", {{{{"generated", ""}}, many}}, {extra_names_comment("")}, "");
  EXPECT_EQ(check().status, 0) << check().output << check().errors;
  save("new", {{{{"generated", ""}}, 2 * many}}, {extra_names_comment("")}, "");
  EXPECT_EQ(check().status, 1);
}

}  // namespace
}  // namespace pprofkit::symbolize
