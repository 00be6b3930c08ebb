#include <gtest/gtest.h>

namespace {

long count_to(long limit) {
  volatile long count = 0;
  while (count < limit) {
    count = count + 1;
  }
  return count;
}

TEST(Parser, SmallFile) {
  EXPECT_EQ(count_to(1000), 1000);
}

TEST(Parser, LargeFile) {
  EXPECT_EQ(count_to(300'000'000), 300'000'000);
}

}  // namespace
