#include "viewer/shrink.hpp"

#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "viewer/page.hpp"

namespace pprofkit::viewer {
namespace {

using testing::HasSubstr;

// One long slice, then many short ones at uneven times.
trace::Trace busy_trace(std::size_t slices) {
  trace::Trace trace{.threads = {{.slices = {{0, 5'000'000, 0}}}}, .names = {{"long"}, {"short"}}};
  std::mt19937 random;
  std::int64_t time = 5'000'000;
  for (std::size_t i = 1; i < slices; ++i) {
    const std::int64_t begin = time + static_cast<std::int64_t>(random() % 1000);
    time = begin + static_cast<std::int64_t>(random() % 1000);
    trace.threads[0].slices.push_back({begin, time, 1});
  }
  trace.span = trace.threads[0].life = {0, time};
  return trace;
}

// The first stack is the costliest by far.
void add_random_stacks(Document& document, std::size_t count) {
  Tables& tables = *document.tables;
  SampleSet& set =
      document.profiles.emplace_back(SampleSet{.name = "cpu", .types = {{{"cpu", "nanoseconds"}}}});
  std::mt19937 random;
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<FrameId> stack(12);
    std::ranges::generate(stack, [&] { return tables.add_frame({"f" + std::to_string(random() % 500)}, 0); });
    set.rows.push_back({tables.add_stack(stack), tables.add_labels({{"request", std::to_string(i)}})});
    set.values.push_back(i == 0 ? 1'000'000 : 1);
    set.doubts.emplace_back();
  }
}

TEST(ViewerShrinking, MergesShortSlicesKeepsLongOnesAndCountsAll) {
  Document document;
  document.timeline = make_timeline(busy_trace(10'000), *document.tables);
  shrink_timeline(*document.timeline, 500);
  const std::vector<Item>& items =
      document.timeline->processes.at(0).threads.at(0).tracks.at(0).lanes.at(0).items;
  EXPECT_LE(items.size(), 500);
  EXPECT_GT(items.size(), 200);
  EXPECT_EQ(std::tuple(items[0].begin, items[0].end, items[0].count), std::tuple(0, 5'000'000, 1));
  EXPECT_EQ(std::accumulate(items.begin(), items.end(), 0U,
                            [](auto sum, const Item& item) { return sum + item.count; }),
            10'000);
  EXPECT_THAT(shrinking_notes(document), testing::ElementsAre(HasSubstr("merged")));
}

TEST(ViewerShrinking, LeavesAndSaysNothingWithinTheLimit) {
  Document document;
  document.timeline = make_timeline(busy_trace(500), *document.tables);
  shrink_timeline(*document.timeline, 500);
  EXPECT_EQ(size_of(*document.timeline), 500);
  EXPECT_TRUE(shrinking_notes(document).empty());
}

TEST(ViewerShrinking, MergesSmallStacksAndKeepsTheTotal) {
  Document document;
  add_random_stacks(document, 2000);
  const Row costliest = document.profiles[0].rows[0];
  shrink_samples(document, 10);
  const SampleSet& set = document.profiles[0];
  EXPECT_LT(set.rows.size(), 40);
  EXPECT_EQ(std::reduce(set.values.begin(), set.values.end()), 1'001'999);
  EXPECT_EQ(std::tuple(set.rows[0].stack, set.rows[0].labels, set.values[0]),
            std::tuple(costliest.stack, costliest.labels, 1'000'000));
  EXPECT_THAT(shrinking_notes(document), testing::ElementsAre(HasSubstr("10 costliest")));
}

TEST(ViewerShrinking, AReportFitsItsLimit) {
  const auto size_within = [](std::size_t limit) {
    Document document;
    document.timeline = make_timeline(busy_trace(50'000), *document.tables);
    add_random_stacks(document, 10'000);
    return make_report(std::move(document), limit).size();
  };
  const std::size_t limit = empty_page().size() + 100'000;
  EXPECT_GT(size_within(report_size_limit), limit + 100'000);
  EXPECT_LE(size_within(limit), limit);
}

}  // namespace
}  // namespace pprofkit::viewer
