#include "symbolize/perf_maps.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include <gtest/gtest.h>

#include "support/testing.hpp"

namespace pprofkit::symbolize {
namespace {

TEST(PerfMap, ALaterLineReplacesWhatItOverlaps) {
  PerfMap map;
  map.add("1000 100 old code\n0x1040 0x10 Interpreter::run(int)\n");
  EXPECT_EQ(map.name_at(0xfff), "");
  EXPECT_EQ(map.name_at(0x103f), "old code");
  EXPECT_EQ(map.name_at(0x1040), "Interpreter::run(int)");
  EXPECT_EQ(map.name_at(0x1050), "old code");
  EXPECT_EQ(map.name_at(0x1100), "");
}

TEST(PerfMap, OddLinesArePassedOver) {
  PerfMap map;
  map.add(
      "\xef\xbb\xbf"
      "10 10 first\r\n\r\nnonsense\n10 0 empty\n10 10\n18 ffffffffffffffff wraps\n1z 10 bad\n20\t10\tlast");
  EXPECT_EQ(map.name_at(0x1f), "first");
  EXPECT_EQ(map.name_at(0x20), "last");
}

class OwnPerfMap : public testing::Test {
 protected:
  ~OwnPerfMap() override { ::unlink(path_.c_str()); }

  std::string name_at(std::uint64_t address) {
    maps_.expire();
    return maps_.name_at(::getpid(), address);
  }

  const std::filesystem::path path_ = "/tmp/perf-" + std::to_string(::getpid()) + ".map";
  PerfMaps maps_;
};

TEST_F(OwnPerfMap, IsFollowedAsItGrowsAndAfterItIsRemoved) {
  std::ofstream file(path_);
  file << "10 10 first\n" << std::flush;
  EXPECT_EQ(name_at(0x10), "first");
  file << "20 10 _ZN3jit4loopEv\n" << std::flush;
  std::filesystem::remove(path_);
  EXPECT_EQ(name_at(0x20), "jit::loop");
}

TEST_F(OwnPerfMap, IsReadAgainIfItIsWrittenAnewOrALineWasUnfinished) {
  std::ofstream(path_) << "10 10 first\n20 10 sec";
  EXPECT_EQ(name_at(0x10), "first");
  std::ofstream(path_, std::ios::app) << "ond\n";
  EXPECT_EQ(name_at(0x20), "second");
  std::ofstream(path_) << "30 10 third\n40 10 a longer fourth\n";
  EXPECT_EQ(name_at(0x30), "third");
}

TEST_F(OwnPerfMap, OneFromAnEarlierProcessOrNotAPlainFileIsNotRead) {
  std::ofstream(path_) << "10 10 stale\n";
  std::filesystem::last_write_time(path_, std::filesystem::last_write_time(path_) - std::chrono::hours(24));
  EXPECT_EQ(name_at(0x10), "");

  const test::TempFolder folder;
  std::filesystem::remove(path_);
  std::filesystem::create_symlink(folder.write("other", "10 10 linked\n"), path_);
  EXPECT_EQ(name_at(0x10), "");

  std::filesystem::remove(path_);
  ASSERT_EQ(::mkfifo(path_.c_str(), 0600), 0);
  EXPECT_EQ(name_at(0x10), "");
}

}  // namespace
}  // namespace pprofkit::symbolize
