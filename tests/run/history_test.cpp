#include "run/history.hpp"

#include <gmock/gmock.h>

#include "support/testing.hpp"

namespace pprofkit::run {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class History : public testing::Test {
 protected:
  // Run N begins N seconds into 1970.
  void record(int number) {
    const RunFolder staging(folder / "new");
    staging.write({.start_unix_ns = number * std::int64_t{1'000'000'000}},
                  {{info(Mode::cpu).file, std::to_string(number) + std::string(100'000, ' ')}});
    runs.replace_with(staging, Mode::cpu);
  }

  std::vector<int> earlier() const {
    std::vector<int> numbers;
    for (const RunFolder& run : earlier_runs(runs)) {
      numbers.push_back(run.holds(Mode::cpu) ? std::stoi(read_file(run.data_file(Mode::cpu))) : 0);
    }
    return numbers;
  }

  test::TempFolder folder;
  RunFolder runs{folder / "cpu"};
};

TEST_F(History, KeepsTheTenRunsBeforeTheLast) {
  for (int number = 1; number <= 14; ++number) {
    record(number);
  }
  EXPECT_THAT(earlier(), ElementsAre(13, 12, 11, 10, 9, 8, 7, 6, 5, 4));
}

TEST_F(History, GivesUpTheOldestRunsForSpaceButNotOneThatWasRenamed) {
  for (int number = 1; number <= 6; ++number) {
    record(number);
  }
  fs::rename(folder / "cpu/history/19700101T000001.000Z", folder / "cpu/history/before the fix");
  archive_previous_run(runs, {.bytes = 250'000});
  EXPECT_THAT(earlier(), ElementsAre(0, 5, 4, 1));
}

TEST_F(History, KeepsARunWithADamagedRunFile) {
  record(1);
  folder.write("cpu/run.json", "{");
  record(2);
  record(3);
  EXPECT_THAT(earlier(), ElementsAre(2, 1));
}

}  // namespace
}  // namespace pprofkit::run
