#include <utility>

#include <fmt/core.h>

#include "export/scrape_limiter.hpp"
#include "export/stand_in_rules.hpp"
#include "export/upload_fixture.hpp"

namespace pprofkit::test {
namespace {

// What Alloy does with successive answers: it knows a sample by its addresses and labels, and sends its
// growth.
class Scraper {
 public:
  void take(const profile::Profile& answer) {
    const std::string bytes = profile::encode_pprof(answer, profile::Compression::none);
    EXPECT_LT(bytes.size(), 2'000'000U);
    series.merge(check_submission({{}, answer, bytes.size()}, 400));
    std::map<std::string, std::int64_t> counts;
    for (const profile::Sample sample : answer.samples) {
      std::string key;
      for (const profile::LocationId id : sample.stack) {
        key += std::to_string(answer.locations[id].address) + " ";
      }
      for (const char* label : {"user", "method", "span_id", "trace_id"}) {
        key += std::string(answer.label_text(sample.labels, label)) + " ";
      }
      counts[key] += sample.values[1];
    }
    for (const auto& [key, count] : counts) {
      sent += std::max<std::int64_t>(count - std::exchange(last_[key], count), 0);
    }
  }

  std::int64_t sent = 0;
  std::set<LabelMap> series;

 private:
  std::map<std::string, std::int64_t> last_;
};

// Each round adds stacks, and makes others the costliest. The label `method` grows the more varied.
profile::Profile grown_profile(int round, int stacks, std::size_t name_bytes) {
  profile::Profile profile = empty_cpu_profile();
  profile::Builder builder(profile);
  for (int id = 0; id < stacks * round; ++id) {
    std::vector<profile::LocationId> stack;
    for (const int address : {1 + id % 3001, 5000 + id % 17, 6000 + id % 13, 7000}) {
      const auto function = builder.add_function(std::to_string(address) + std::string(name_bytes, 'f'));
      stack.push_back(
          builder.add_location({.address = static_cast<std::uint64_t>(address), .lines = {{function}}}));
    }
    std::int64_t cost = 0;
    for (int past = 1; past <= round; ++past) {
      cost += id % 3 == past % 3 ? 1000 : 1;
    }
    const std::array labels{builder.text_label("user", std::to_string(id % 41)),
                            builder.text_label("method", std::to_string(id % (id < stacks ? 37 : 211))),
                            builder.text_label("span_id", fmt::format("{:016x}", id)),
                            builder.text_label("trace_id", fmt::format("{:032x}", id))};
    builder.add_sample(stack, std::array<std::int64_t, 2>{1, cost}, builder.add_labels(labels));
  }
  return profile;
}

TEST(ScrapeLimiter, AScraperThatTakesDifferencesCountsEverythingOnce) {
  for (const auto& [stacks, name_bytes] : {std::pair(9000, 1), std::pair(1500, 2000)}) {
    std::string warnings;
    exports::ScrapeLimiter limiter(
        {}, [&](const std::string& text) { warnings += text.substr(0, 9) == "a scraped" ? text : ""; });
    Scraper scraper;
    for (int round = 1; round <= 3; ++round) {
      profile::Profile profile = grown_profile(round, stacks, name_bytes);
      const std::int64_t total = profile.total(1);
      limiter.apply(profile, run::Mode::mem, true);
      scraper.take(profile);
      EXPECT_EQ(profile.total(1), total);
      EXPECT_EQ(scraper.sent, total) << "round " << round;
    }
    EXPECT_LE(scraper.series.size(), 2U * 601);
    EXPECT_THAT(warnings, testing::HasSubstr("limits=off"));
  }
}

TEST(ScrapeLimiter, TheCostliestStackStaysWhole) {
  profile::Profile profile = grown_profile(2, 10'000, 1);
  profile::Builder builder(profile);
  add_cpu(builder, {"hot", "a", "b", "c", "d", "e", "f", "g", "h", "main"}, 1'000'000);
  exports::ScrapeLimiter({}, [](const std::string&) {}).apply(profile, run::Mode::cpu, false);
  Scraper().take(profile);
  EXPECT_EQ(profile.samples[0].values[1], 1'000'000);
  EXPECT_EQ(profile.samples[0].stack.size(), 10U);
}

TEST(ScrapeLimiter, ASmallProfileKeepsItsSamplesAndTheirNumericLabels) {
  profile::Profile profile = cpu_profile(5, {{"user", "ann"}});
  profile::Builder builder(profile);
  builder.add_sample({}, std::array<std::int64_t, 2>{1, 7},
                     builder.add_labels(std::array{builder.number_label(profile::interval_label, 64)}));
  exports::ScrapeLimiter({}, [](const std::string& text) {
    FAIL() << text;
  }).apply(profile, run::Mode::lock, true);
  ASSERT_EQ(profile.samples.size(), 2U);
  EXPECT_EQ(profile.label_sets[profile.samples[0].labels][0].number, 64);
  EXPECT_EQ(profile.label_text(profile.samples[1].labels, "user"), "ann");
}

}  // namespace
}  // namespace pprofkit::test
