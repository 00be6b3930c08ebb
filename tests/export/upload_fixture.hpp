#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "base/threads.hpp"
#include "export/stand_in.hpp"
#include "support/testing.hpp"

namespace pprofkit::test {

inline profile::Profile empty_cpu_profile() {
  return {.sample_types = {{"samples", "count"}, {"cpu", "nanoseconds"}},
          .period_type = {"cpu", "nanoseconds"},
          .period = 4'000'000,
          .time_nanos = base::unix_now_ns()};
}

// The stack is leaf first.
inline void add_cpu(profile::Builder& builder, const std::vector<std::string>& names, std::int64_t cpu,
                    const std::map<std::string, std::string>& labels = {}) {
  std::vector<profile::LocationId> stack(names.size());
  std::ranges::transform(names, stack.begin(),
                         [&](const std::string& name) { return builder.add_frame(name); });
  std::vector<profile::Label> set(labels.size());
  std::ranges::transform(labels, set.begin(),
                         [&](const auto& label) { return builder.text_label(label.first, label.second); });
  builder.add_sample(stack, std::array<std::int64_t, 2>{1, cpu}, builder.add_labels(set));
}

inline profile::Profile cpu_profile(std::int64_t cpu, const std::map<std::string, std::string>& labels = {}) {
  profile::Profile profile = empty_cpu_profile();
  profile::Builder builder(profile);
  add_cpu(builder, {"work", "main"}, cpu, labels);
  return profile;
}

// The last column of what the server holds, by the value of one label.
inline std::map<std::string, std::int64_t> totals_by(const StandIn& server, const std::string& key) {
  std::map<std::string, std::int64_t> totals;
  for (const StandIn::Received& received : server.received()) {
    for (const profile::Sample sample : received.profile.samples) {
      totals[std::string(received.profile.label_text(sample.labels, key))] += sample.values.back();
    }
  }
  return totals;
}

}  // namespace pprofkit::test
