#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include <pprofkit/profile/profile.hpp>

#include "export/push/options.hpp"

namespace pprofkit::exports {

// Matches [A-Za-z_][A-Za-z0-9_]*, and does not start with the __ that the server reserves.
std::string legal_label_name(std::string_view name);

// The server makes a series of every distinct set of sample labels. This bounds their number over all the
// profiles that it is given, favouring the labels that cost most. Samples keep their values.
class LabelLimiter {
 public:
  // The server allows 30 labels on a series, and adds up to 10 of its own.
  static constexpr std::size_t max_labels = 20;

  LabelLimiter(const PushOptions& options, Warn warn);

  void apply(profile::Profile& profile);

 private:
  using Labels = std::map<std::string, std::string>;

  struct Key {
    std::string name;  // As uploaded.
    std::set<std::string> values;
  };

  struct LabelSet {
    profile::LabelSetId id;
    Labels labels;
    Labels trace_links;
  };

  Key* admit_key(const std::string& key);
  std::string admit_value(Key& key, std::string_view text);
  Labels admit_series(Labels labels);
  LabelSet admit_labels(const profile::Profile& profile, profile::LabelSetId id);

  std::set<std::string> dropped_;
  std::set<std::string> taken_names_;
  std::size_t max_keys_;
  std::size_t max_values_;
  Warn warn_;
  std::map<std::string, Key> keys_;
  std::set<Labels> series_;
};

}  // namespace pprofkit::exports
