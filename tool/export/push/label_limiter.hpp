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

// A span's or a trace's ID, which the server links to traces.
bool is_trace_link(std::string_view key, std::string_view text);

// The server makes a series of every distinct set of sample labels. This bounds their number over all the
// profiles that it is given, favouring the labels that cost most. Samples keep their values, and a set of
// labels becomes the same set in each profile.
class LabelLimiter {
 public:
  // The server allows 30 labels on a series, and adds up to 10 of its own.
  static constexpr std::size_t max_labels = 20;

  // A scrape keeps numeric labels, which the server ignores, for its other readers.
  enum class Route : std::uint8_t { upload, scrape };

  LabelLimiter(const PushOptions& options, Warn warn, Route route = Route::upload);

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
    std::vector<profile::Label> numbers;
  };

  Key* admit_key(const std::string& key);
  std::string admit_value(Key& key, std::string_view text);
  Labels admit_series(Labels labels);
  bool admit_trace(Labels labels, const std::string& trace_id);
  LabelSet admit_labels(const profile::Profile& profile, profile::LabelSetId id);

  std::set<std::string> dropped_;
  std::set<std::string> taken_names_;
  std::size_t max_keys_;
  std::size_t max_values_;
  bool all_trace_ids_;
  Route route_;
  const char* profiles_;  // In messages.
  Warn warn_;
  std::map<std::string, Key> keys_;
  std::set<Labels> series_;
  std::size_t traced_series_ = 0;
  std::map<Labels, Labels> reduced_;  // Only for scrapes, where successive profiles are subtracted.
};

}  // namespace pprofkit::exports
