#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pprofkit/profile/gzip.hpp>
#include <pprofkit/profile/parse.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "profile/example_profiles.hpp"
#include "support/testing.hpp"

namespace pprofkit::profile {
namespace {

using test::Stacks;
using test::stacks_of;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* memory_map =
    "7000-8000 r-xp 00001000 08:01 12 /lib/libjemalloc.so.2\n"
    "0800-1000 r--p 00000000 08:01 34 /opt/my app/server\n"
    "1000-2000 r-xp 00000800 08:01 34 /opt/my app/server (deleted)\n";

std::string heap_text() {
  return std::string(
             "heap profile: 3: 300 [ 5: 900] @ heapprofile\n"
             "  2: 200 [ 3: 600] @ 0x1011 0x1101\n"
             "  1: 100 [ 2: 300] @ 0x1021 0x1101\n\nMAPPED_LIBRARIES:\n") +
         memory_map;
}

std::string jemalloc_text() {
  return std::string(
             "heap_v2/524288\n  t*: 1: 9216 [0: 0]\n  t0: 1: 9216 [0: 0]\n"
             "@ 0x7010 0x7021 0x1011 0x1101\n  t*: 1: 9216 [0: 0]\n  t0: 1: 9216 [0: 0]\n"
             "\nMAPPED_LIBRARIES:\n") +
         memory_map;
}

std::string contention_text() {
  return std::string(
             "--- contention:\ncycles/second = 2000000000\nsampling period = 100\nms since reset = 5\n"
             "4000 2 @ 0x1011 0x1101\n--- Memory map: ---\n") +
         memory_map;
}

std::string words(const std::vector<std::uint64_t>& values, int width = 8, bool big_endian = false) {
  std::string bytes;
  for (const std::uint64_t value : values) {
    for (int byte = 0; byte < width; ++byte) {
      bytes += static_cast<char>(value >> 8 * (big_endian ? width - 1 - byte : byte));
    }
  }
  return bytes;
}

std::string cpu_file(const std::vector<std::uint64_t>& records, int width = 8, bool big_endian = false) {
  return words({0, 3, 0, 4000, 0}, width, big_endian) + words(records, width, big_endian) +
         words({0, 1, 0}, width, big_endian) + memory_map;
}

Profile parse(const std::string& bytes) {
  return parse_profile(bytes).profile;
}

std::string parsing_error(const std::string& bytes) {
  return test::error_of([&] { parse(bytes); });
}

std::string replaced(const std::string& text, char letter, const std::string& with) {
  return base::join(base::split(text, letter), with);
}

TEST(GperftoolsCpu, ReadsEveryWordSizeAndByteOrder) {
  for (const int width : {4, 8}) {
    for (const bool big_endian : {false, true}) {
      const Profile profile =
          parse(cpu_file({5, 2, 0x1010, 0x1101, 2, 3, 0x1020, 0x1020, 0x1201}, width, big_endian));
      EXPECT_EQ(stacks_of(profile, 1), (Stacks{{"1100;1010", 20'000'000}, {"1200;1020", 8'000'000}}));
    }
  }
}

TEST(GperftoolsCpu, ACallerThatAllShareIsTakenForASignalHandlerUnlessKept) {
  const std::string file = cpu_file({1, 5, 0x1010, 0xa1, 0xb1, 0xc1, 0xd1, 1, 4, 0x1020, 0xa1, 0xb1, 0xc1});
  EXPECT_EQ(stacks_of(parse(file)), (Stacks{{"d0;c0;1010", 1}, {"c0;1020", 1}}));
  EXPECT_EQ(stacks_of(parse_profile(file, {.keep_callers = true}).profile),
            (Stacks{{"d0;c0;b0;a0;1010", 1}, {"c0;b0;a0;1020", 1}}));
}

TEST(GperftoolsCpu, NoCutBeforeTheMemoryMapPassesInSilence) {
  const std::string file = cpu_file({5, 2, 0x1010, 0x1101, 2, 1, 0x1020});
  const std::size_t map_start = file.find(memory_map);
  for (std::size_t length = 1; length < map_start; ++length) {
    const bool is_between_records = length == std::size_t{9} * 8 || length == std::size_t{12} * 8;
    const std::string cut = file.substr(0, length);
    EXPECT_THAT(is_between_records ? parse_profile(cut).warnings.at(0) : parsing_error(cut),
                HasSubstr("cut short"))
        << length;
  }
  EXPECT_THAT(parsing_error(file.substr(0, map_start + 20)), HasSubstr("cut short in its memory map"));
  EXPECT_THAT(parsing_error(cpu_file({1, UINT64_MAX})), HasSubstr("100000 frames in one stack"));
}

TEST(MemoryMap, PutsTheProgramFirstAndKeepsSpacesInItsPath) {
  const ParsedProfile parsed = parse_profile(cpu_file({1, 3, 0x1010, 0x7011, 0x9999, 1, 1, 0x1010}));
  const Profile& profile = parsed.profile;
  std::vector<std::string> files;
  files.reserve(profile.locations.size());
  for (const Location& location : profile.locations) {
    files.push_back(std::to_string(location.mapping) +
                    profile.strings[profile.mappings[location.mapping].file]);
  }
  EXPECT_THAT(files, ElementsAre("0/opt/my app/server", "1/lib/libjemalloc.so.2", "2"));
  EXPECT_EQ(profile.mappings[0].offset, 0x800);
  EXPECT_EQ(parsed.inodes.at("/opt/my app/server"), 34);
}

TEST(MemoryMap, ReadsShortLinesAndVariables) {
  const Profile profile = parse(
      "heap profile: 1: 8 [1: 8] @ growthz\n1: 8 [1: 8] @ 0x1011\n"
      "--- Memory map: ---\nbuild=/src\n 0x1000-0x2000: $build/app (@30) abcdef\n");
  ASSERT_EQ(profile.mappings.size(), 1);
  EXPECT_EQ(profile.strings[profile.mappings[0].file], "/src/app");
  EXPECT_EQ(profile.strings[profile.mappings[0].build_id], "abcdef");
  EXPECT_EQ(profile.mappings[0].offset, 0x30);
}

TEST(GperftoolsHeap, HasFourTypesAndTheObjectSize) {
  const Profile profile = parse(heap_text());
  EXPECT_EQ(stacks_of(profile, *profile.find_column("alloc_space")),
            (Stacks{{"1100;1010", 600}, {"1100;1020", 300}}));
  EXPECT_EQ(stacks_of(profile, *profile.find_column("inuse_objects")),
            (Stacks{{"1100;1010", 2}, {"1100;1020", 1}}));
  EXPECT_EQ(profile.label_sets[profile.samples[0].labels][0].number, 100);
}

TEST(GperftoolsHeap, UndoesSampling) {
  for (const std::string kind : {"heap_v2/524288", "heapz_v2/524288", "heap/1048576"}) {
    const Profile profile =
        parse("heap profile: 1: 9216 [1: 9216] @ " + kind + "\n1: 9216 [1: 9216] @ 0x11\n");
    EXPECT_THAT(profile.samples[0].values, ElementsAre(57, 528909)) << kind;
  }
}

TEST(JemallocHeap, CountsEachStackOnceWithoutTheAllocatorsFrames) {
  const Profile profile = parse(jemalloc_text());
  EXPECT_EQ(stacks_of(profile, *profile.find_column("inuse_space")), (Stacks{{"1100;1010", 528909}}));
}

TEST(HeapProfiles, NoCutBeforeTheMemoryMapPassesInSilence) {
  for (const std::string& text : {heap_text(), jemalloc_text()}) {
    for (std::size_t length = 1; length < text.find("MAPPED_LIBRARIES:") + 16; ++length) {
      std::vector<std::string> messages;
      const std::string error =
          test::error_of([&] { messages = parse_profile(text.substr(0, length)).warnings; });
      EXPECT_THAT(messages.empty() ? error : messages[0], HasSubstr("cut short")) << text.substr(0, length);
    }
  }
}

TEST(Contention, ScalesByThePeriodAndTheClock) {
  const Profile profile = parse(contention_text());
  EXPECT_THAT(profile.samples[0].values, ElementsAre(200, 200'000));
  EXPECT_EQ(profile.duration_nanos, 5'000'000);
}

TEST(ThreadDumps, CountEqualThreads) {
  EXPECT_EQ(
      stacks_of(parse("--- threadz 1 ---\n--- Thread 1 (name: a/1) stack: ---\n PC: 0x10: f\n 0x21: main\n"
                      "--- Thread 2 (name: b/2) stack: ---\n [same as previous thread]\n")),
      (Stacks{{"20;10", 2}}));
  EXPECT_EQ(stacks_of(parse("goroutine profile: total 3\n3 @ 0x11 0x21\n#\t0x10\tf\n")),
            (Stacks{{"20;10", 3}}));
}

TEST(Folded, SplitsAtTheLastSpaceAndAddsUpRepeats) {
  EXPECT_EQ(stacks_of(parse("# made by hand\nmain;operator new 2 5\nmain 1\nmain;operator new 2\t2.0\n")),
            (Stacks{{"main;operator new 2", 7}, {"main", 1}}));
  EXPECT_THAT(parse_profile("main 1.6\n").warnings, ElementsAre(HasSubstr("rounded")));
}

TEST(TextProfiles, ABadLineIsNamed) {
  EXPECT_THAT(parsing_error("a;b 1\r\n\r\na;c\r\na 2\r\n"), HasSubstr("line 3: expected a folded stack"));
  EXPECT_THAT(parsing_error("heap profile: 1: 8 [1: 8] @ heapprofile\n0: 8 [0: 0] @ 0x1\n"),
              HasSubstr("line 2"));
  EXPECT_THAT(parsing_error("a 99999999999999999999\n"), HasSubstr("64 bits"));
  EXPECT_THAT(parsing_error(replaced(std::string(100'001, ';'), ';', "f;") + " 1"),
              HasSubstr("100000 frames"));
}

TEST(TextProfiles, ReadTheSameHoweverTheyWereSaved) {
  for (const std::string& clean :
       {heap_text(), jemalloc_text(), contention_text(), std::string("a;b c 2\na 1\n")}) {
    std::string utf16 = "\xff\xfe";
    for (const char letter : clean) {
      utf16 += {letter, '\0'};
    }
    const std::string expected = encode_pprof(parse(clean));
    for (const std::string& saved :
         {replaced(clean, '\n', "\r\n"), replaced(clean, '\n', "\r"), replaced(clean, '\n', " \t\n\n  "),
          "\xef\xbb\xbf" + clean, "\n\n" + clean, clean.substr(0, clean.size() - 1), clean + "\x1a", utf16,
          gzip(clean), gzip(gzip("\xef\xbb\xbf" + replaced(clean, '\n', "\r\n")))}) {
      EXPECT_EQ(encode_pprof(parse(saved)), expected) << saved;
    }
  }
}

TEST(OtherFiles, AreRefusedForWhatTheyAre) {
  EXPECT_THAT(parsing_error(""), HasSubstr("empty"));
  EXPECT_THAT(parsing_error(" \r\n"), HasSubstr("only blank lines"));
  EXPECT_THAT(parsing_error(read_file("/proc/self/exe")), HasSubstr("it is a program"));
  EXPECT_THAT(parsing_error("{\"traceEvents\":[]}"), HasSubstr("it is JSON"));
  EXPECT_THAT(parsing_error("Dear reader,\nhello\n"), HasSubstr("not a profile"));
  EXPECT_THAT(parsing_error(std::string(4096, '\0')), HasSubstr("not a profile"));
}

}  // namespace
}  // namespace pprofkit::profile
