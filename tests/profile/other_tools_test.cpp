#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pprofkit/profile/parse.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "base/format.hpp"
#include "profile/example_profiles.hpp"
#include "support/testing.hpp"

// perf script's text, profiles that carry their symbols, and folded stacks with two counts.
namespace pprofkit::profile {
namespace {

using test::Stacks;
using test::stacks_of;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Profile profile_in(const std::string& bytes) {
  return parse_profile(bytes).profile;
}

std::string refusal_of(const std::string& bytes, int folded_counts = 0) {
  return test::error_of([&] { parse_file(bytes, {}, folded_counts); });
}

std::string with_line_ends(const std::string& text, const std::string& end) {
  return base::join(base::split(text, '\n'), end);
}

std::string records_of(const std::vector<std::uint64_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint64_t)};
}

// The second command could be an address, and the first ends in what could be a thread's id.
constexpr const char* call_chains =
    "# ========\n# cmdline : /usr/bin/perf record -g ./db\n# ========\n#\n"
    "io pool 2  71/75 [003]  9.250000:        700 cycles:ppp: \n"
    "\tffffffff81001000 copy_page+0x7 ([kernel.kallsyms])\n"
    "\t            2210 Table::find(int (*)(char), long) const+0x30 (/srv/my (new) db/db)\n"
    "\t            1100 main+0x20 (/srv/my (new) db/db)\n"
    "\n"
    "dd  80/80 [000]  9.750000:        300 cycles:ppp: \n"
    "\t            3300 add+0x4 (inlined)\n"
    "\t            3300 total+0x14 (/bin/dd)\n"
    "\t            9000 [unknown] ([unknown])\n"
    "\n";

TEST(PerfScript, ReadsCallChainsWithTheirPeriodsThreadsAndInlinedCalls) {
  const ParsedProfile parsed = parse_profile(call_chains);
  const Profile& profile = parsed.profile;
  EXPECT_THAT(parsed.warnings, IsEmpty());
  EXPECT_THAT(profile.sample_types, ElementsAre(ValueType{"samples", "count"}, ValueType{"cycles", "count"}));
  EXPECT_EQ(stacks_of(profile, 1), (Stacks{{"main;Table::find(int (*)(char), long) const;copy_page", 700},
                                           {"[unknown];total;add", 300}}));
  EXPECT_EQ(profile.label_text(profile.samples[0].labels, "thread"), "io pool 2");
  EXPECT_EQ(profile.label_text(profile.samples[0].labels, "pid"), "71");
  EXPECT_EQ(profile.label_text(profile.samples[0].labels, "cpu_mode"), "kernel");
  EXPECT_EQ(profile.label_text(profile.samples[1].labels, "cpu_mode"), "");
  EXPECT_EQ(profile.locations[profile.samples[1].stack[0]].lines.size(), 2U);
  EXPECT_EQ(profile.strings[profile.mappings[0].file], "/srv/my (new) db/db");
  EXPECT_EQ(profile.duration_nanos, 500'000'000);
}

TEST(PerfScript, ACallOperatorKeepsItsBrackets) {
  EXPECT_EQ(
      stacks_of(profile_in("db 1 1.0: 1 cycles:\n\t10 operator() (/db)\n\t20 operator()(int) (/db)\n\n")),
      (Stacks{{"operator();operator()", 1}}));
}

TEST(PerfScript, ReadsEveryChoiceOfFields) {
  struct Shape {
    std::string header;
    std::string command;
    std::int64_t value;
  };
  for (const auto& [header, command, value] :
       std::vector<Shape>{{"a b 7  4100  2.500000:         50 task-clock:u: ", "a b 7", 50},
                          {"a b 7  4100 [001]  2.500000: cpu-clock: ", "a b 7", 1},
                          {"a b 7  4100         50 cycles: ", "a b 7", 50},
                          {"a b 7  4100 cycles: ", "a b 7", 1},
                          {"db 41/42 U      2.500000123:         50 ", "db", 50},
                          {"tmux: server  4100  2.500000: ", "tmux: server", 1},
                          {":-1    -1 [002]  2.500000:         50 cpu_core/cycles:P/: ", ":-1", 50},
                          {"  2.500000: ", "", 1},
                          {"db  4100 [001]  2.500000: raw_syscalls:sys_exit: NR 0 = 12", "db", 1}}) {
    for (const char* frame :
         {"           401136 add+0x6 (/db)\n", "\n\t          401136 add+0x6 (/db+0x1136)\n",
          "           401136 add\n", "\n\t          401136 add\n  db.c:12\n ilen: 1 insn: 90\n"}) {
      const Profile profile = profile_in(header + frame);
      EXPECT_EQ(stacks_of(profile, profile.default_column()), (Stacks{{"add", value}})) << header << frame;
      EXPECT_EQ(profile.label_text(profile.samples[0].labels, "thread"), command) << header << frame;
    }
  }
}

TEST(PerfScript, NeverAddsOneEventToAnother) {
  const ParsedProfile parsed = parse_profile(
      "db 1 1.0: 9 page-faults/period=9/: 10 grow (/db)\n"
      "db 1 1.1: 500 cpu-clock:u: 20 scan (/db)\n"
      "db 1 1.2: 3 branches:u: 20 scan (/db)\n"
      "db 1 1.3: 4 branches:k: 30 trap (/db)\n"
      "db 1 1.4: 700 cpu-clock:u: 20 scan (/db)\n");
  const Profile& profile = parsed.profile;
  const auto total_of = [&](const char* type) { return profile.total(profile.find_column(type).value()); };
  EXPECT_EQ(profile.sample_types[profile.default_column()], (ValueType{"cpu", "nanoseconds"}));
  EXPECT_EQ(total_of("cpu"), 1200);
  EXPECT_EQ(total_of("cpu_samples"), 2);
  EXPECT_EQ(total_of("page-faults"), 9);
  EXPECT_EQ(total_of("branches:u"), 3);
  EXPECT_EQ(total_of("branches:k"), 4);
  EXPECT_THAT(parsed.warnings, ElementsAre(HasSubstr("page-faults, cpu, branches:u, branches:k")));
}

TEST(PerfScript, KeepsSourceLines) {
  const Profile profile = profile_in(
      "db 1 1.0: cycles:\n\t10 add+0x1\n  add sum.h:3 (inlined)\n\t10 total+0x9 (/db)\n  db.c:40\n"
      "\t20 [unknown] (/libz.so)\n  libz.so[20]\n");
  const std::vector<Line>& lines = profile.locations[profile.samples[0].stack[0]].lines;
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_EQ(profile.strings[profile.functions[lines[0].function].file], "add sum.h");
  EXPECT_EQ(lines[1].line, 40);
  EXPECT_EQ(profile.samples[0].stack.size(), 2U);
}

TEST(PerfScript, FindsAddressesWhetherChainsHoldThemOrOffsets) {
  const std::string map =
      "db 5/5 1.0: PERF_RECORD_MMAP2 5/5: [0x7000(0x1000) @ 0x1000 fe:00 9 0]: r-xp /db\n";
  for (const char* chain :
       {"\t1010 scan (/db)\n\t1200 main (/db)\n", "\t7010 scan (/db)\n\t7200 main (/db)\n"}) {
    // The process is a fork of the one that mapped the file.
    const Profile profile = profile_in(map + "db 6/6 1.1: cycles:\n" + chain);
    EXPECT_EQ(profile.locations[profile.samples[0].stack[0]].address, 0x7010U);
    EXPECT_EQ(profile.locations[profile.samples[0].stack[1]].address, 0x71ffU);
    EXPECT_EQ(profile.mappings.at(0).offset, 0x1000U);
  }
  EXPECT_EQ(profile_in("db 6 1.1: cycles:\n\t1010 scan (/db)\n").locations.at(0).address, 0U);
}

TEST(PerfScript, SaysWhatIsMissingOrWrong) {
  const std::string sample = "db 1 1.0: cycles:\n\t10 scan (/db)\n";
  EXPECT_THAT(parse_profile(sample + "db 1 1.1: PERF_RECORD_LOST lost 31\n").warnings,
              ElementsAre(HasSubstr("lost 31 records")));
  EXPECT_THAT(parse_profile("db 1 [000] 1.0: sched:sched_wakeup: pid=7 prio=120\n").warnings,
              ElementsAre(HasSubstr("without a function: 1")));
  EXPECT_THAT(refusal_of(sample + "\t20 ma"), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of(sample + "Warning: oops\n" + sample), HasSubstr("line 3"));
  EXPECT_THAT(refusal_of("db 1\n\t10 scan (/db)\n"), HasSubstr("neither a time nor an event"));
  EXPECT_THAT(refusal_of("db 1 1.0: PERF_RECORD_COMM: db:1/1\n"), HasSubstr("no samples"));

  std::string deep = sample;
  std::string events;
  for (int count = 0; count < 100'000; ++count) {
    deep += "\t10 scan (/db)\n";
    events += count < 200 ? "db 1 1.0: r" + std::to_string(count) + ": 10 scan (/db)\n" : "";
  }
  EXPECT_THAT(refusal_of(deep), HasSubstr("100000 frames"));
  EXPECT_THAT(refusal_of(events), HasSubstr("128 events"));
}

TEST(PerfScript, DoesNotClaimFoldedStacksOrProse) {
  EXPECT_THAT(refusal_of("step 3 failed: no such file\n"), HasSubstr("not a profile"));
  EXPECT_EQ(stacks_of(profile_in("thread 12 phase: load;read 3\n")),
            (Stacks{{"thread 12 phase: load;read", 3}}));
  EXPECT_EQ(stacks_of(profile_in("main;step 1.5: solve 3\n")), (Stacks{{"main;step 1.5: solve", 3}}));
}

constexpr const char* symbol_section =
    "--- symbol\nbinary=/srv/db\n"
    "0x0000000000000a10 Rows::operator--()--step(int)<0000000000000a00>\n"
    "0x0000000000000b20 main\n0x0000000000000c30 __restore_rt\n---\n";

std::string heap_behind_symbols() {
  return std::string(symbol_section) +
         "--- heap\nheap profile: 2: 64 [2: 64] @ heapprofile\n2: 64 [2: 64] @ 0xa10 0xb21\n";
}

// 0x0a is also a line's end.
std::string cpu_records() {
  return records_of({0, 3, 0, 1000, 0, 10, 3, 0xa10, 0xc31, 0xb21, 0, 1, 0});
}

TEST(Symbolized, ACpuProfileGetsItsNamesAndKeepsACallerThatAllShare) {
  const ParsedProfile parsed = parse_profile(std::string(symbol_section) + "--- profile\n" + cpu_records());
  EXPECT_EQ(stacks_of(parsed.profile, 1), (Stacks{{"main;Rows::operator--();step", 10'000'000}}));
  EXPECT_THAT(parsed.warnings, IsEmpty());
}

TEST(Symbolized, HeapAndContentionProfilesGetTheirNames) {
  const Stacks expected{{"main;Rows::operator--();step", 64}};
  for (const std::string& text :
       {heap_behind_symbols(),
        std::string(symbol_section) +
            "--- heap\nheap_v2/1\nt*: 2: 64 [0: 0]\n@ 0xa10 0xb21\nt*: 2: 64 [0: 0]\n",
        std::string(symbol_section) +
            "--- contention\n--- contention:\n64 2 @ 0xa11 0xb21\n--- Memory map: ---\n"}) {
    const ParsedProfile parsed = parse_profile(text);
    EXPECT_EQ(stacks_of(parsed.profile, 1), expected) << text;
    EXPECT_THAT(parsed.warnings, IsEmpty());
  }
}

TEST(Symbolized, WhatPprofRewroteHasNoUnitAndSaysSo) {
  const std::string bytes =
      std::string(symbol_section) + "--- profile\n" + records_of({0, 3, 0, 1, 0, 7, 2, 0xd00, 0xb20});
  const ParsedProfile parsed = parse_profile(bytes + "\r\n");
  EXPECT_THAT(parsed.profile.sample_types, ElementsAre(ValueType{"samples", "count"}));
  EXPECT_EQ(stacks_of(parsed.profile), (Stacks{{"main;d00", 7}}));
  EXPECT_THAT(parsed.warnings,
              ElementsAre(HasSubstr("did not save the unit"), HasSubstr("have no names: 1")));
  EXPECT_THAT(refusal_of(bytes.substr(0, bytes.size() - 3)), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of(bytes.substr(0, 40)), HasSubstr("cut short in its symbols"));
  EXPECT_THAT(refusal_of(symbol_section), HasSubstr("cut short after its symbols"));
}

TEST(Symbolized, BinaryRecordsSurviveAChangeOfLineEnds) {
  const std::string text = std::string(symbol_section) + "--- profile\n";
  const std::string expected = encode_pprof(profile_in(text + cpu_records()));
  for (const std::string& saved : {"\xef\xbb\xbf\n" + with_line_ends(text, "\r\n\r\n") + cpu_records(),
                                   with_line_ends(text + cpu_records(), "\r\n")}) {
    EXPECT_EQ(encode_pprof(profile_in(saved)), expected);
  }
}

TEST(Differential, HoldsTheProfilesBeforeAndAfter) {
  const ParsedFile parsed = parse_file("run;shard 2 4 0\nrun;scan\t0\t7\n");
  EXPECT_EQ(stacks_of(parsed.base.value()), (Stacks{{"run;shard 2", 4}, {"run;scan", 0}}));
  EXPECT_EQ(stacks_of(parsed.profile), (Stacks{{"run;shard 2", 0}, {"run;scan", 7}}));
  EXPECT_THAT(parsed.warnings, ElementsAre(HasSubstr("--folded_counts=1")));
}

TEST(Differential, IsNotAssumedOfNamesThatEndInANumber) {
  // These files show that the number belongs to the name.
  for (const char* text : {"run;shard 2 4\nrun;scan 7\n", "run;shard 2 4\nrun;shard 2;part 1 7\n",
                           "run;agent 007 4\n", "run; 12 4\n", "12 4\n"}) {
    const ParsedFile parsed = parse_file(text);
    EXPECT_FALSE(parsed.base) << text;
    EXPECT_THAT(parsed.warnings, IsEmpty()) << text;
  }
  // These only suggest it.
  for (const char* text : {"run;shard 1 4\nrun;shard 2 7\n", "a 1 4\nb 2 7\nc 3\n"}) {
    const ParsedFile parsed = parse_file(text);
    EXPECT_FALSE(parsed.base) << text;
    EXPECT_THAT(parsed.warnings, ElementsAre(HasSubstr("--folded_counts=2"))) << text;
  }
}

TEST(Differential, TheOptionSettlesIt) {
  const ParsedFile one = parse_file("run;shard 2 4\n", {}, 1);
  EXPECT_EQ(stacks_of(one.profile), (Stacks{{"run;shard 2", 4}}));
  EXPECT_THAT(one.warnings, IsEmpty());
  EXPECT_EQ(parse_file("a 1 4\na 2 7\n", {}, 2).base.value().total(0), 3);
  EXPECT_THAT(refusal_of("a 1 4\nb 7\n", 2), HasSubstr("line 2"));
}

TEST(OtherTools, FilesReadTheSameHoweverTheyWereSaved) {
  const auto digest = [](const std::string& bytes) {
    const ParsedFile parsed = parse_file(bytes);
    return encode_pprof(parsed.profile) + (parsed.base ? encode_pprof(*parsed.base) : "");
  };
  for (const std::string& clean :
       {std::string(call_chains), heap_behind_symbols(), std::string("a;b 1 2\nc 3 4\n")}) {
    std::string bare;
    for (const std::string& line : base::split(clean, '\n')) {
      bare += line.empty() ? "" : std::string(base::trim(line)) + "\n";
    }
    for (const std::string& saved :
         {with_line_ends(clean, "\r\n"), "\xef\xbb\xbf" + clean, "\n" + with_line_ends(clean, "\n\n"),
          with_line_ends(clean, "\n\t"), bare}) {
      EXPECT_EQ(digest(saved), digest(clean)) << saved;
    }
  }
}

}  // namespace
}  // namespace pprofkit::profile
