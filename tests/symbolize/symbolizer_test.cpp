#include "symbolize/symbolizer.hpp"

#include <fstream>

#include <gmock/gmock.h>
#include <pprofkit/profile/builder.hpp>

#include "base/format.hpp"
#include "support/testing.hpp"

namespace pprofkit::symbolize {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Symbolize : public testing::Test {
 protected:
  void run(const std::string& command) const { test::output_of(base::split(command, ' '), folder_.path()); }

  void build(const std::string& compiler_and_flags) const {
    fs::copy_file(test::source_dir() / "tests/symbolize/programs/caller.cpp", source_,
                  fs::copy_options::skip_existing);
    run(compiler_and_flags + " -O2 caller.cpp -o caller");
  }

  // Runs the program and keeps the addresses it prints, as a recorder would.
  void record() {
    profile::Builder builder(profile_);
    const std::vector<std::string> lines = base::split(test::output_of({program_}), '\n');
    for (const std::string& line : lines) {
      const std::vector<std::string> words = base::split(line, ' ');
      if (line.ends_with(program_.string()) && words[1] == "r-xp") {
        const std::vector<std::string> range = base::split(words[0], '-');
        builder.add_mapping(hex(range[0]), hex(range[1]), hex(words[2]), program_.string(),
                            ElfFile(program_).build_id());
      } else if (line.starts_with("at ")) {
        places_[words[1]] = {builder.add_address(0, hex(words[3])), std::stoi(words[2])};
      }
    }
    ASSERT_EQ(profile_.mappings.size(), 1U);
  }

  std::vector<std::string> names_at(const std::string& place) const {
    std::vector<std::string> names;
    for (const profile::Line& line : profile_.locations[places_.at(place).first].lines) {
      names.push_back(profile_.function_name(line.function));
    }
    return names;
  }

  void expect_full_detail() const {
    EXPECT_THAT(names_at("inlined"), ElementsAre("shop::Cart::add", "shop::checkout"));
    EXPECT_THAT(names_at("local"), ElementsAre("shop::(anonymous namespace)::audit",
                                               "shop::refund::{lambda#1}::operator()", "shop::refund"));
    EXPECT_THAT(names_at("hidden"), ElementsAre("hidden"));
    const profile::Line lambda = profile_.locations[places_.at("local").first].lines.at(1);
    EXPECT_EQ(profile_.functions[lambda.function].start_line, lambda.line);
    for (const auto& [name, place] : places_) {
      const profile::Line line = profile_.locations[place.first].lines.at(0);
      const profile::Function& function = profile_.functions[line.function];
      EXPECT_EQ(line.line, place.second) << name;
      EXPECT_EQ(function.start_line, place.second - 1) << name;
      EXPECT_EQ(profile_.strings[function.file], source_) << name;
    }
  }

  void move_debug_info_to(const std::string& file) const {
    make_folder((folder_ / file).parent_path());
    run("objcopy --only-keep-debug caller " + file);
    run("strip caller");
  }

  static std::uint64_t hex(const std::string& text) { return std::stoull(text, nullptr, 16); }

  test::TempFolder folder_;
  fs::path source_ = folder_ / "caller.cpp";
  fs::path program_ = folder_ / "caller";
  profile::Profile profile_;
  std::map<std::string, std::pair<profile::LocationId, int>> places_;
  Symbolizer symbolizer_{{.binaries = {folder_ / "binaries"}, .debug_files = {folder_ / "debug"}}};
};

class SymbolizeBuild : public Symbolize, public testing::WithParamInterface<const char*> {};

TEST_P(SymbolizeBuild, GivesNamesLinesAndInlinedCalls) {
  build(GetParam());
  record();
  EXPECT_THAT(symbolizer_.symbolize(profile_), IsEmpty());
  expect_full_detail();
  EXPECT_TRUE(profile_.mappings[0].has_functions && profile_.mappings[0].has_inline_frames);
}

INSTANTIATE_TEST_SUITE_P(Toolchains, SymbolizeBuild,
                         testing::Values("g++ -g -fPIE -pie", "g++ -g -fno-PIE -no-pie", "g++ -gdwarf-4 -gz",
                                         "g++ -g -gsplit-dwarf", "g++ -g -flto", "g++ -g -static",
                                         "g++ -g -ffunction-sections -Wl,--gc-sections,--build-id=none",
                                         "clang++-19 -g", "clang++-19 -g -no-pie -fuse-ld=lld",
                                         "clang++-19 -g -gsplit-dwarf -fuse-ld=lld"));

TEST_F(Symbolize, KeepsTheMangledNameAsSystemName) {
  build("g++ -g");
  record();
  symbolizer_.symbolize(profile_);
  rename_functions(profile_, NameStyle::mangled);
  EXPECT_THAT(names_at("inlined"), ElementsAre("_ZN4shop4CartIiE3addEi", "_ZN4shop8checkoutEv"));
}

TEST_F(Symbolize, UsesTheSymbolTableWithoutDebugInformation) {
  build("g++");
  record();
  EXPECT_THAT(symbolizer_.symbolize(profile_), IsEmpty());
  EXPECT_THAT(names_at("inlined"), ElementsAre("shop::checkout"));
  EXPECT_FALSE(profile_.mappings[0].has_line_numbers);
}

TEST_F(Symbolize, StrippedCodeIsNotNamedAfterTheNearestExport) {
  build("g++ -rdynamic -fno-toplevel-reorder -s");
  record();
  EXPECT_THAT(symbolizer_.symbolize(profile_), ElementsAre(HasSubstr("caller is stripped")));
  EXPECT_THAT(names_at("exported"), ElementsAre("exported"));
  EXPECT_THAT(names_at("hidden"), IsEmpty());
}

TEST_F(Symbolize, FollowsADebugLinkCheckedByChecksum) {
  build("g++ -g -Wl,--build-id=none");
  move_debug_info_to(".debug/caller.debug");
  run("objcopy --add-gnu-debuglink=.debug/caller.debug caller");
  record();
  EXPECT_THAT(symbolizer_.symbolize(profile_), IsEmpty());
  expect_full_detail();

  folder_.write(".debug/caller.debug", read_file(folder_ / ".debug/caller.debug") + "changed");
  EXPECT_TRUE(Binary(program_, {}).is_stripped());
}

TEST_F(Symbolize, FindsDebugFilesByBuildId) {
  build("g++ -g -Wl,--build-id=0xabcdef01");
  move_debug_info_to("debug/.build-id/ab/cdef01.debug");
  record();
  EXPECT_THAT(symbolizer_.symbolize(profile_), IsEmpty());
  expect_full_detail();
}

TEST_F(Symbolize, RefusesADebugFileOfAnotherBuild) {
  build("g++ -g -Wl,--build-id=0x11111111");
  move_debug_info_to("debug/.build-id/ab/cdef01.debug");
  build("g++ -s -Wl,--build-id=0xabcdef01");
  record();
  EXPECT_THAT(symbolizer_.symbolize(profile_), ElementsAre(HasSubstr("is stripped")));
  EXPECT_THAT(names_at("hidden"), IsEmpty());
}

TEST_F(Symbolize, ARebuiltBinaryGivesAWarningAndNoNames) {
  build("g++ -g -Wl,--build-id=0x11111111");
  record();
  build("g++ -g -Wl,--build-id=0x22222222");
  EXPECT_THAT(symbolizer_.symbolize(profile_),
              ElementsAre(AllOf(HasSubstr(program_), HasSubstr("22222222, not 11111111"))));
  EXPECT_THAT(profile_.functions, IsEmpty());
}

TEST_F(Symbolize, AMovedBinaryIsMissedUntilItIsNamedOrOnTheSearchPath) {
  build("g++ -g");
  record();
  fs::rename(program_, folder_ / "moved");
  EXPECT_THAT(symbolizer_.symbolize(profile_),
              ElementsAre(AllOf(HasSubstr(program_), HasSubstr("No such file"))));

  const profile::Profile unnamed = profile_;
  EXPECT_THAT(symbolizer_.symbolize(profile_, {.main_binary = folder_ / "moved"}), IsEmpty());
  expect_full_detail();

  profile_ = unnamed;
  make_folder(folder_ / "binaries");
  fs::rename(folder_ / "moved", folder_ / "binaries/caller");
  EXPECT_THAT(symbolizer_.symbolize(profile_), IsEmpty());
  expect_full_detail();
}

TEST_F(Symbolize, ABinaryOpenedEarlySurvivesDeletion) {
  build("g++ -g");
  record();
  symbolizer_.binary(program_, ElfFile(program_).build_id());
  fs::remove(program_);
  EXPECT_THAT(symbolizer_.symbolize(profile_), IsEmpty());
  expect_full_detail();
}

TEST_F(Symbolize, ABinaryOverwrittenInPlaceIsNotRead) {
  build("g++ -g");
  record();
  symbolizer_.binary(program_, ElfFile(program_).build_id());
  std::ofstream(program_) << "short";
  EXPECT_THAT(symbolizer_.symbolize(profile_), ElementsAre(HasSubstr("was overwritten")));
}

TEST_F(Symbolize, ADiscardedFunctionDoesNotClaimRealCode) {
  folder_.write("unused.cpp", "void unused() { asm(\".skip 65536\"); }\n");
  build("g++ -g -fPIE -pie -ffunction-sections -Wl,--gc-sections unused.cpp");
  record();
  symbolizer_.symbolize(profile_);
  expect_full_detail();
}

TEST_F(Symbolize, FilesThatAreNotWholeBinariesAreRefusedByName) {
  build("g++ -g");
  const std::string whole = read_file(program_);
  for (const std::size_t size : {0UL, 3UL, 40UL, 64UL, 4096UL, whole.size() - 1}) {
    const fs::path cut = folder_.write("cut", whole.substr(0, size));
    EXPECT_THAT(test::error_of([&] { ElfFile{cut}; }), HasSubstr("cannot read " + cut.string())) << size;
  }
  EXPECT_THAT(test::error_of([&] { ElfFile{folder_.path()}; }), HasSubstr("not a 64-bit"));
}

}  // namespace
}  // namespace pprofkit::symbolize
