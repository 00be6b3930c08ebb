// What the page computes again under a filter. shared_cases_test.js holds it to the same values.

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <pprofkit/profile/builder.hpp>

#include "analysis/histogram.hpp"
#include "base/format.hpp"
#include "load/sums.hpp"
#include "support/testing.hpp"

namespace pprofkit::analysis {
namespace {

using nlohmann::json;

json cases(const char* name) {
  json all = json::parse(read_file(test::source_dir() / "tests/analysis/shared_cases.json")).at(name);
  EXPECT_FALSE(all.empty());
  return all;
}

TEST(SharedCases, Units) {
  for (const json& each : cases("durations")) {
    EXPECT_EQ(base::format_duration(each[0]), each[1].get<std::string>());
  }
  for (const json& each : cases("sizes")) {
    EXPECT_EQ(base::format_bytes(each[0]), each[1].get<std::string>());
  }
}

TEST(SharedCases, Distributions) {
  for (const json& each : cases("distributions")) {
    Histogram histogram;
    for (const std::int64_t value : each["values"]) {
      histogram.add(value);
    }
    const run::Distribution result = histogram.distribution();
    json found{{"values", each["values"]},
               {"total", result.total},
               {"p50", result.p50},
               {"p99", result.p99},
               {"max", result.max}};
    for (const run::Bucket& bucket : result.histogram) {
      if (bucket.count > 0) {
        found["buckets"].push_back({bucket.upper, bucket.count});
      }
    }
    EXPECT_EQ(found.dump(), each.dump());
  }
}

TEST(SharedCases, SumsOfIntervals) {
  for (const json& each : cases("intervals")) {
    load::Sum sum;
    load::IntervalSum intervals(sum);
    for (const std::int64_t value : each["values"]) {
      profile::Profile interval{.sample_types = {{each["type"], "count"}}};
      profile::Builder builder(interval);
      builder.add_sample(std::array{builder.add_frame("main")}, std::array{value});
      intervals.add(interval);
    }
    intervals.finish();
    EXPECT_EQ(sum.finish().total(0), each["sum"].get<std::int64_t>()) << each.dump();
  }
}

}  // namespace
}  // namespace pprofkit::analysis
