#include <linux/perf_event.h>

#include <pprofkit/profile/gzip.hpp>

#include "base/format.hpp"
#include "report/reports.hpp"

// perf's files and differential folded stacks, as the commands take them.
namespace pprofkit::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

template <typename... Parts>
std::string bytes_of(const Parts&... parts) {
  return (std::string(reinterpret_cast<const char*>(&parts), sizeof parts) + ...);
}

std::string perf_record(std::uint32_t type, std::string body) {
  body.resize((body.size() + 7) / 8 * 8);
  return bytes_of(perf_event_header{type, PERF_RECORD_MISC_USER,
                                    static_cast<std::uint16_t>(sizeof(perf_event_header) + body.size())}) +
         body;
}

// The kernel may refuse perf events, so this writes what `perf record -g -o -` would for a real program.
class PerfData : public ReportTest {
 protected:
  static constexpr std::uint64_t load_address = 0x5500'0000'0000;
  static constexpr std::uint32_t pid = 77;

  void SetUp() override {
    output_of({"gcc", "-g", "-O1", "-fPIE", "-pie", "-fcf-protection=none",
               source_dir() / "tests/report/programs/inlining.c", "-o", "db"},
              folder.path());
    perf_event_attr event{};
    event.type = PERF_TYPE_SOFTWARE;
    event.size = sizeof event;
    event.config = PERF_COUNT_SW_CPU_CLOCK;
    event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
    constexpr std::uint32_t attributes_record = 64;
    data = "PERFILE2" + bytes_of(std::uint64_t{16}) +
           perf_record(attributes_record, bytes_of(event, std::uint64_t{1})) +
           perf_record(PERF_RECORD_COMM, bytes_of(pid, pid) + "db pool 1" + '\0') +
           perf_record(PERF_RECORD_MMAP,
                       bytes_of(pid, pid, load_address, std::uint64_t{1} << 20, std::uint64_t{0}) +
                           (folder / "db").string() + '\0') +
           sample_in("scan", 400) + sample_in("sort", 250) + sample_in("scan", 350);
    folder.write("perf.data", data);
  }

  std::uint64_t address_of(const std::string& function) const {
    const std::string symbols = "\n" + output_of({"nm", "-P", folder / "db"});
    const std::string start = "\n" + function + " T ";
    return load_address + std::stoull(symbols.substr(symbols.find(start) + start.size()), nullptr, 16);
  }

  std::string sample_in(const std::string& function, std::uint64_t period) const {
    const std::uint64_t leaf = address_of(function);
    return perf_record(PERF_RECORD_SAMPLE,
                       bytes_of(leaf, pid, pid, period, std::uint64_t{3}, std::uint64_t{PERF_CONTEXT_USER},
                                leaf, address_of("main") + 4));
  }

  std::string data;
};

TEST_F(PerfData, HasTheFiguresOfPerfReportAsDoesItsText) {
  const std::string theirs = output_of({"perf", "report", "-i", "perf.data", "--stdio", "--no-children", "-g",
                                        "none", "--fields", "period,sym"},
                                       folder.path());
  folder.write("perf.txt", output_of({"perf", "script", "-i", "perf.data"}, folder.path()));
  folder.write("perf.data.gz", profile::gzip(data));
  for (const char* file : {"perf.data", "perf.txt", "perf.data.gz"}) {
    const Top ours = top({"--noinlines", "--unit=ns", file});
    for (const std::string name : {"scan", "sort"}) {
      EXPECT_THAT(theirs,
                  ContainsRegex(" " + std::to_string(ours.rows.at(name).flat) + " +\\[\\.\\] " + name))
          << file;
    }
    EXPECT_EQ(ours.rows.at("main"), (Cost{0, 1000})) << file;
    EXPECT_THAT(report({"--tags", file}), HasSubstr("db pool 1")) << file;
  }
}

TEST_F(PerfData, GetsLinesAndInlinedCallsFromTheBinary) {
  EXPECT_THAT(report({"--folded", "perf.data"}), HasSubstr("main;scan;bump 750\n"));
  EXPECT_THAT(report({"--list=sort", "--unit=ns", "perf.data"}),
              ContainsRegex("250ns +[0-9]+: +(sink = 2|__attr)"));
  last_write_time(folder / "db", last_write_time(folder / "perf.data") + std::chrono::hours(1));
  EXPECT_THAT(try_report({"perf.data"}).errors, HasSubstr("/db is newer than the profile"));
  std::filesystem::remove(folder / "db");
  EXPECT_THAT(try_report({"perf.data"}).errors, AllOf(HasSubstr("/db"), HasSubstr("no names")));
}

TEST_F(PerfData, SaysIfPerfIsMissingOrCannotReadIt) {
  const base::ProcessResult result =
      base::run_process({.arguments = {pprofkit_program(), "report", folder / "perf.data"},
                         .environment = {{"PATH", folder.path()}}});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("perf.data: "), HasSubstr("Install perf")));
  folder.write("damaged", "PERFILE2" + std::string(200, 'x'));
  EXPECT_THAT(error_of_report({"damaged"}), HasSubstr("damaged: perf script could not read it"));
}

TEST_F(ReportTest, TheErrorOfAnEventsCountRestsOnItsSamples) {
  folder.write("perf.txt",
               "db 1 1.0: 900000 cycles: 10 scan (/db)\ndb 1 1.1: 900000 cycles: 20 sort (/db)\n");
  EXPECT_THAT(report({"--json", "perf.txt"}), HasSubstr("\"total\":1800000,\"samples\":2,"));
}

class TwoCounts : public ReportTest {
 protected:
  void SetUp() override {
    folder.write("before", "run;db::scan(int) 1000\nrun;sort 3000\nrun;log 500\n");
    folder.write("after", "run;db::scan(int) 4000\nrun;sort 3000\n");
    folder.write("both", "run;db::scan(int) 1000 4000\nrun;sort 3000 3000\nrun;log 500 0\n");
  }

  base::ProcessResult command(const Arguments& arguments) const {
    return run_pprofkit(arguments, folder.path());
  }
};

TEST_F(TwoCounts, AreReportedAndCheckedLikeTheTwoProfiles) {
  EXPECT_EQ(top({"both"}).rows.at("db::scan").flat, 3000);
  EXPECT_EQ(report({"both"}), report({"--diff_base", "before", "after"}));
  EXPECT_EQ(report({"--normalize", "both"}), report({"--normalize", "--diff_base", "before", "after"}));
  const base::ProcessResult checked = command({"check", "both"});
  EXPECT_EQ(checked.status, 1);
  EXPECT_EQ(checked.output, command({"check", "--base", "before", "after"}).output);
  EXPECT_THAT(command({"check", "after"}).errors, HasSubstr("missing --base"));
  EXPECT_THAT(try_report({"--folded_counts=1", "both"}).errors, Not(HasSubstr("two counts")));
  EXPECT_EQ(top({"--folded_counts=1", "both"}).rows.at("sort 3000").flat, 3000);
}

TEST_F(TwoCounts, AreRefusedWhereOneProfileIsNeeded) {
  for (const Arguments& arguments : std::vector<Arguments>{{"report", "both", "after"},
                                                           {"report", "--base", "both", "after"},
                                                           {"report", "--base", "before", "both"},
                                                           {"view", "both", "after"},
                                                           {"view", "--base", "both", "after"},
                                                           {"view", "--base", "before", "both"},
                                                           {"check", "--base", "both", "after"},
                                                           {"check", "--base", "before", "both"}}) {
    const base::ProcessResult result = command(arguments);
    EXPECT_EQ(result.status, 2) << base::join(arguments, " ");
    EXPECT_THAT(result.errors, HasSubstr("both has two counts")) << base::join(arguments, " ");
  }
}

}  // namespace
}  // namespace pprofkit::test
