#include <csignal>
#include <sstream>

#include <gmock/gmock.h>
#include <pprofkit/profile/text.hpp>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/table.hpp"
#include "support/testing.hpp"

namespace pprofkit::base {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

std::ptrdiff_t entries_in(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

TEST(AtomicFile, ReplacesTheOldFileOnlyAtCommit) {
  const test::TempFolder folder;
  const fs::path file = folder.write("file", "old");
  fs::permissions(file, fs::perms::owner_all);
  AtomicFile(file).write("abandoned");
  EXPECT_EQ(entries_in(folder.path()), 1);

  AtomicFile output(file);
  output.write("new");
  EXPECT_EQ(read_file(file), "old");
  output.commit();
  EXPECT_EQ(read_file(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
}

TEST(AtomicFile, WritesThroughLinksAndNamesWhatFailed) {
  const test::TempFolder folder;
  fs::create_symlink("target", folder / "link");
  write_file(folder / "link", "text");
  EXPECT_EQ(read_file(folder / "target"), "text");
  EXPECT_EQ(test::error_of([] { write_file("/dev/full", "x"); }),
            "cannot write /dev/full: No space left on device");
  EXPECT_THAT(test::error_of([&] { write_file(folder / "no/file", ""); }),
              HasSubstr("no/file: No such file"));
  EXPECT_THAT(test::error_of([&] { read_file(folder.path()); }), HasSubstr("Is a directory"));
  EXPECT_THAT(test::error_of([] { read_file("/dev/zero", 100); }), HasSubstr("larger than 100 bytes"));
}

TEST(Text, MalformedUtf8IsRepairedAndControlsAreShown) {
  EXPECT_TRUE(is_valid_utf8("aé€😀"));
  for (const char* text :
       {"\xc0\xaf", "\xe0\x80\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82", "\x80"}) {
    EXPECT_FALSE(is_valid_utf8(text));
  }
  EXPECT_EQ(make_valid_utf8("a\xffé\xe2"), "a\ufffdé\ufffd");
  EXPECT_EQ(truncate_utf8("a€b", 3), "a");
  EXPECT_EQ(printable("a\n\x1b[2J\xc2\x9b£"), "a\\n\\x1b[2J\\x9b£");
}

TEST(Format, QuantitiesHaveThreeDigits) {
  EXPECT_EQ(format_duration(999), "999 ns");
  EXPECT_EQ(format_duration(-1'250'000), "-1.25 ms");
  EXPECT_EQ(format_duration(999'999'999), "1.00 s");
  EXPECT_EQ(format_bytes(120 << 20), "120 MB");
  EXPECT_EQ(format_count(-123'456), "-123,456");
  EXPECT_EQ(counted(2000, "process"), "2,000 processes");
}

TEST(Format, DurationsAndSizesAreParsedStrictly) {
  EXPECT_EQ(parse_duration("1.5"), 1500ms);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_bytes("1.5MiB"), 3 << 19);
  EXPECT_EQ(parse_bytes("512k"), 512 << 10);
  for (const char* text : {"", "s", "-1", "1x", "1m30", "nan", "inf", "1e3", "99999999999999999999"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
    EXPECT_FALSE(parse_bytes(text)) << text;
  }
}

TEST(Format, AShellReadsQuotedWordsBackUnchanged) {
  const std::vector<std::string> words{"plain", "", "a b", "it's", "$HOME `id` \\", "*", "~", "a\nb"};
  EXPECT_EQ(test::output_of({"sh", "-c", "printf '%s|' " + shell_join(words)}), join(words, "|") + "|");
}

TEST(Table, AlignsByCharactersAndKeepsRowsOnOneLine) {
  Table table({{"name", Align::left}, {"n"}});
  table.add_row({"é\n", "100"});
  std::ostringstream out;
  table.print(out);
  EXPECT_EQ(out.str(), "name    n\né\\n   100\n");
}

TEST(Process, GetsItsInputFolderAndEnvironment) {
  const test::TempFolder folder;
  const std::string input(1 << 20, 'x');
  const ProcessResult result =
      run_process({.arguments = {"sh", "-c", "cat; echo \"$PWD $A ${HOME-unset}\" >&2; exit 3"},
                   .environment = {{"A", "b"}, {"HOME", std::nullopt}},
                   .directory = folder.path(),
                   .input = input});
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.output, input);
  EXPECT_EQ(result.errors, folder.path().string() + " b unset\n");
}

TEST(Process, CanBeWatchedAndSignalled) {
  Process process({.arguments = {"sh", "-c", "echo ready; exec sleep 600"}});
  ASSERT_TRUE(test::eventually([&] { return process.output() == "ready\n"; }));
  EXPECT_FALSE(process.wait_for(5ms));
  process.signal(SIGTERM);
  EXPECT_EQ(process.wait().status, 128 + SIGTERM);
}

TEST(Process, AMissingProgramOrFolderIsNamed) {
  EXPECT_FALSE(find_program("no-such-program"));
  EXPECT_EQ(find_program("sh").value().filename(), "sh");
  EXPECT_EQ(test::error_of([] { test::run({"no-such-program"}); }),
            "cannot run no-such-program: No such file or directory");
  EXPECT_THAT(test::error_of([] { test::run({"true"}, "/no/folder"); }), HasSubstr("/no/folder"));
}

}  // namespace
}  // namespace pprofkit::base
