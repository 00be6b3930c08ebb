#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <pprofkit/profile/filter.hpp>
#include <pprofkit/profile/merge.hpp>
#include <pprofkit/profile/parse.hpp>
#include <pprofkit/profile/pprof.hpp>

#include <cstdlib>
#include <sstream>

#include "profile/example_profiles.hpp"
#include "report/formats.hpp"

namespace pprofkit::profile {
namespace {

using test::ExampleSample;

template <typename Property>
void expect_always(Property property) {
  // Set RC_PARAMS to try other seeds.
  setenv("RC_PARAMS", "seed=20240229 max_success=200 max_size=30", 0);
  EXPECT_TRUE(rc::check(property));
}

int any_below(int limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit));
}

// Few names, so that stacks recur, recurse and cancel.
Profile any_profile() {
  const std::vector<std::string> frames{"a", "b", "a+b", "b+c+a", "operator <", "é \"q\""};
  std::vector<ExampleSample> samples(*rc::gen::inRange(0, 40));
  for (ExampleSample& sample : samples) {
    for (int depth = any_below(4); depth >= 0; --depth) {
      sample.stack += frames[any_below(6)] + (depth > 0 ? ";" : "");
    }
    sample.count = any_below(12) - 3;
    for (int labels = any_below(3); labels > 0; --labels) {
      sample.labels["key" + std::to_string(any_below(2))] = frames[any_below(2)];
    }
  }
  return test::cpu_profile(samples);
}

// By stack and labels, whatever their ids.
test::Stacks contents_of(const Profile& profile) {
  test::Stacks contents;
  for (const Sample sample : profile.samples) {
    std::string key = std::string(profile.label_text(sample.labels, "key0")) + "," +
                      std::string(profile.label_text(sample.labels, "key1"));
    for (const LocationId location : sample.stack) {
      key += ";";
      for (const Line& line : profile.locations[location].lines) {
        key += "+" + profile.function_name(line.function) + ":" + std::to_string(line.line);
      }
    }
    contents[key] += sample.values[1];
  }
  std::erase_if(contents, [](const auto& entry) { return entry.second == 0; });
  return contents;
}

Profile plus(const Profile& left, const Profile& right) {
  return merge(std::vector{left, right});
}

TEST(Properties, PprofRoundTripsAndIsStable) {
  expect_always([] {
    const Profile profile = any_profile();
    const Profile copy = decode_pprof(encode_pprof(profile));
    RC_ASSERT(contents_of(copy) == contents_of(profile));
    RC_ASSERT(copy.locations.size() == profile.locations.size());
    RC_ASSERT(encode_pprof(decode_pprof(encode_pprof(copy))) == encode_pprof(copy));
  });
}

TEST(Properties, FoldedStacksRoundTrip) {
  expect_always([] {
    const Profile profile = any_profile();
    test::Stacks expected = test::stacks_of(profile, 1);
    std::erase_if(expected, [](const auto& entry) { return entry.second == 0; });
    RC_PRE(!expected.empty());
    std::ostringstream folded;
    report::write_folded(analysis::make_view(profile, {}), folded);
    RC_ASSERT(test::stacks_of(parse_profile(folded.str()).profile) == expected);
  });
}

TEST(Properties, MergingAddsEachStackInAnyOrder) {
  expect_always([] {
    const std::vector parts{any_profile(), any_profile(), any_profile()};
    test::Stacks expected;
    for (const Profile& part : parts) {
      for (const auto& [key, value] : contents_of(part)) {
        expected[key] += value;
      }
    }
    std::erase_if(expected, [](const auto& entry) { return entry.second == 0; });
    RC_ASSERT(contents_of(merge(parts)) == expected);
    RC_ASSERT(contents_of(plus(parts[2], plus(parts[1], parts[0]))) == expected);
  });
}

TEST(Properties, SubtractingUndoesMerging) {
  expect_always([] {
    const Profile first = any_profile();
    const Profile second = any_profile();
    RC_ASSERT(subtract(first, first).samples.empty());
    RC_ASSERT(contents_of(subtract(plus(first, second), second)) == contents_of(first));
    RC_ASSERT(plus(subtract(first, second), subtract(second, first)).samples.empty());
  });
}

TEST(Properties, FocusAndIgnoreSplitAProfile) {
  expect_always([] {
    const Profile whole = any_profile();
    Profile focused = whole;
    Profile rest = whole;
    apply_filters(focused, {.focus = "^c$"});
    apply_filters(rest, {.ignore = "^c$"});
    RC_ASSERT(focused.samples.size() + rest.samples.size() == whole.samples.size());
    RC_ASSERT(contents_of(plus(focused, rest)) == contents_of(whole));
  });
}

}  // namespace
}  // namespace pprofkit::profile
