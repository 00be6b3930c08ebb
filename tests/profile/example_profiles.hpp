#pragma once

#include <pprofkit/profile/builder.hpp>

#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "base/format.hpp"

namespace pprofkit::test {

struct ExampleSample {
  // Root first, joined by ';'. "a+b" is one location, where b is inlined into a.
  std::string stack;
  std::int64_t count = 1;
  std::map<std::string, std::string> labels;
};

// The same in every profile, so that equal stacks merge.
inline std::uint64_t address_of(const std::string& frames) {
  std::uint64_t hash = 0;
  for (const unsigned char letter : frames) {
    hash = (hash * 31 + letter) % 4093;
  }
  return 0x1000 + hash;
}

// A CPU profile at 10 ms a sample. The function f starts at line 10 of src/f.c, and its cost is on line 12.
inline profile::Profile cpu_profile(const std::vector<ExampleSample>& samples) {
  constexpr std::int64_t period = 10'000'000;
  profile::Profile profile{.sample_types = {{"samples", "count"}, {"cpu", "nanoseconds"}},
                           .period_type = {"cpu", "nanoseconds"},
                           .period = period};
  profile::Builder builder(profile);
  const profile::MappingId mapping = builder.add_mapping({.start = 0x1000,
                                                          .limit = 0x100000,
                                                          .file = builder.add_string("/bin/program"),
                                                          .has_functions = true});
  for (const ExampleSample& sample : samples) {
    std::vector<profile::LocationId> stack;
    for (const std::string& frames : base::split(sample.stack, ';')) {
      profile::Location location{mapping, address_of(frames)};
      for (const std::string& name : base::split(frames, '+')) {
        location.lines.insert(location.lines.begin(),
                              {builder.add_function(name, "", "src/" + name + ".c", 10), 12});
      }
      stack.insert(stack.begin(), builder.add_location(location));
    }
    std::vector<profile::Label> labels;
    labels.reserve(sample.labels.size());
    for (const auto& [key, text] : sample.labels) {
      labels.push_back(builder.text_label(key, text));
    }
    builder.add_sample(stack, std::vector{sample.count, sample.count * period}, builder.add_labels(labels));
  }
  return profile;
}

using Stacks = std::map<std::string, std::int64_t>;

// Each stack's total, with its frames root first and joined by ';'. A location with no name shows its
// address.
inline Stacks stacks_of(const profile::Profile& profile, std::size_t column = 0) {
  Stacks stacks;
  for (const profile::Sample sample : profile.samples) {
    std::vector<std::string> frames;
    for (const profile::LocationId id : sample.stack) {
      const profile::Location& location = profile.locations[id];
      if (location.lines.empty()) {
        std::ostringstream address;
        address << std::hex << location.address;
        frames.push_back(address.str());
      }
      for (const profile::Line& line : location.lines) {
        frames.push_back(profile.function_name(line.function));
      }
    }
    std::ranges::reverse(frames);
    stacks[base::join(frames, ";")] += sample.values[column];
  }
  return stacks;
}

}  // namespace pprofkit::test
