#include "symbolize/symbolizer.hpp"

#include <fstream>
#include <set>

#include <fmt/core.h>

#include "symbolize/fixture.hpp"

namespace pprofkit::symbolize {
namespace {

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
  EXPECT_THAT(names_at("hidden"), ElementsAre(testing::StartsWith("caller+0x")));
}

TEST_F(Symbolize, AStrippedFunctionIsNamedByItsStartUntilItsDebugFileComes) {
  build("g++ -g -Wl,--build-id=0xabcdef01");
  move_debug_info_to("later/.build-id/ab/cdef01.debug");
  record();
  symbolizer_.symbolize(profile_);
  for (const auto& [place, symbol] :
       {std::pair("hidden", "_ZL6hiddenv"), std::pair("exported", "exported")}) {
    ASSERT_THAT(names_at(place), ElementsAre(testing::MatchesRegex(R"(caller\+0x[0-9a-f]+)")));
    const std::string address = base::split(names_at(place)[0], '+')[1];
    EXPECT_THAT(output_of("nm later/.build-id/ab/cdef01.debug"),
                testing::ContainsRegex(fmt::format("{:016x} [tT] {}\n", hex(address), symbol)));
    EXPECT_THAT(output_of("addr2line -f -e later/.build-id/ab/cdef01.debug " + address), HasSubstr(place));
  }
  EXPECT_THAT(Symbolizer({.debug_files = {folder_ / "later"}}).symbolize(profile_), IsEmpty());
  expect_full_detail();
}

TEST_F(Symbolize, InlinedFunctionsKeepTheirScopesWithOnlyLineTables) {
  for (const char* compiler : {"g++ -g1", "clang++-19 -g1"}) {
    build(compiler);
    record();
    Symbolizer().symbolize(profile_);
    EXPECT_THAT(names_at("inlined"), ElementsAre("shop::Cart::add", "shop::checkout")) << compiler;
    EXPECT_THAT(names_at("local"), ElementsAre("shop::(anonymous namespace)::audit",
                                               "shop::refund::{lambda#1}::operator()", "shop::refund"))
        << compiler;
  }
}

TEST_F(Symbolize, ASourceThatChangedAfterTheBuildGivesNoScopes) {
  build("clang++-19 -g1");
  fs::last_write_time(source_, fs::last_write_time(program_) + std::chrono::seconds(1));
  record();
  symbolizer_.symbolize(profile_);
  EXPECT_THAT(names_at("inlined"), ElementsAre("add", "shop::checkout"));
}

TEST_F(Symbolize, EveryPartOfACoroutineReadsAsTheCoroutine) {
  fs::copy_file(test::source_dir() / "tests/symbolize/programs/coroutines.cpp", folder_ / "coroutines.cpp");
  for (const std::string compiler : {"g++ -g", "g++", "clang++-19 -g", "clang++-19"}) {
    run(compiler + " -std=c++20 -O1 -w -fPIC -shared coroutines.cpp -o coroutines.so");
    Binary binary(folder_ / "coroutines.so", {});
    std::set<std::string> names;
    for (const std::string& line : base::split(output_of("nm --defined-only coroutines.so"), '\n')) {
      if (line.ends_with(".actor") || line.ends_with(".resume") || line.ends_with(".destroy")) {
        const std::span<const Frame> frames = binary.frames(hex(line));
        names.emplace(frames.empty() ? line : frames.back().name);
      }
    }
    std::set<std::string> wanted{"shop::serve", "shop::Box::get", "shop::serve::{lambda#1}::operator()"};
    if (compiler.starts_with("clang")) {
      wanted.insert("with_c_linkage");
    }
    EXPECT_EQ(names, wanted) << compiler;
  }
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
  EXPECT_THAT(names_at("hidden"), ElementsAre(testing::StartsWith("caller+0x")));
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
