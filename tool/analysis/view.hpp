#pragma once

#include <pprofkit/profile/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/options.hpp"
#include "analysis/quantity.hpp"

namespace pprofkit::analysis {

// A filtered profile, ready for any format to write.
struct View {
  profile::Profile profile;
  Options options;
  std::size_t column = 0;
  std::int64_t total = 0;  // What percentages are of.
  std::vector<std::string> warnings;

  const profile::ValueType& type() const { return profile.sample_types[column]; }
  // In the unit that the options ask for. `smallest` is the least value that the report shows, if it knows.
  QuantityFormat quantity_format(std::optional<std::int64_t> smallest = std::nullopt) const;
  // "File: ...", "Type: ..." and so on, each printable.
  std::vector<std::string> heading(const QuantityFormat& format) const;
};

// Throws Error for a sample type that the profile lacks, or a pattern that is not valid.
View make_view(profile::Profile profile, Options options);

std::size_t select_column(const profile::Profile& profile, const std::string& sample_index);

// A label's text, or its number with its unit.
std::string label_value(const profile::Profile& profile, const profile::Label& label,
                        std::string_view unit = {});

// 2021-07-16 13:10:30 UTC
std::string format_time(std::int64_t unix_ns);

}  // namespace pprofkit::analysis
