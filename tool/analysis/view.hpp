#pragma once

#include <pprofkit/profile/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/estimate.hpp"
#include "analysis/options.hpp"
#include "analysis/quantity.hpp"

namespace pprofkit::load {
class CodeFiles;
}  // namespace pprofkit::load

namespace pprofkit::analysis {

// A filtered profile, ready for any format to write.
struct View {
  profile::Profile profile;
  Options options;
  std::size_t column = 0;
  std::int64_t total = 0;  // What percentages are of.
  std::vector<std::string> warnings;
  Estimate whole;  // Every sample, before the filters.
  // As it is for time, unless one profile has been taken from another.
  bool is_total_exact = false;
  std::shared_ptr<load::CodeFiles> code_files;  // Only for the report that shows instructions.

  Sampling sampling() const { return {profile, column, options.foretells}; }
  // One standard error.
  double error(const Estimate& part) const;
  double total_error() const;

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

// The values of each key, but for profile::interval_label.
std::map<std::string, std::vector<std::string>> shown_labels(const profile::Profile& profile,
                                                             profile::LabelSetId labels);

// 2021-07-16 13:10:30 UTC
std::string format_time(std::int64_t unix_ns);

}  // namespace pprofkit::analysis
