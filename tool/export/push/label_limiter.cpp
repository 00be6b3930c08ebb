#include "export/push/label_limiter.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>
#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/text.hpp>

namespace pprofkit::exports {
namespace {

constexpr std::size_t longest_name = 1000;
constexpr std::size_t longest_value = 2048;

// Each set becomes a series for each of our eight sample types, and a tenant may have 5,000 series.
constexpr std::size_t max_full_sets = 400;
constexpr std::size_t max_sets = 600;
constexpr std::size_t max_traced_sets = 100;

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && std::ranges::all_of(text, [](unsigned char c) { return std::isxdigit(c); });
}

// The label sets that samples use, costliest first.
std::vector<profile::LabelSetId> sets_by_cost(const profile::Profile& profile) {
  const std::size_t column = profile.default_column();
  std::map<profile::LabelSetId, std::int64_t> costs;
  for (const profile::Sample sample : profile.samples) {
    costs[sample.labels] += sample.values[column];
  }
  std::vector<profile::LabelSetId> sets(costs.size());
  std::ranges::transform(costs, sets.begin(), [](const auto& cost) { return cost.first; });
  std::ranges::stable_sort(sets, std::greater(), [&](profile::LabelSetId id) { return costs[id]; });
  return sets;
}

}  // namespace

std::string legal_label_name(std::string_view name) {
  std::string legal(name.substr(0, longest_name));
  std::ranges::replace_if(legal, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; }, '_');
  while (legal.starts_with("__")) {
    legal.erase(0, 1);
  }
  return legal.empty() || std::isdigit(legal[0]) != 0 ? "_" + legal : legal;
}

bool is_trace_link(std::string_view key, std::string_view text) {
  return key == "trace_id" ? is_hex(text, 32) : (key == "span_id" || key == "profile_id") && is_hex(text, 16);
}

LabelLimiter::LabelLimiter(const PushOptions& options, Warn warn, Route route)
    : dropped_(options.dropped_labels),
      taken_names_{"service_name", "pyroscope_spy"},
      max_keys_(max_labels - std::min(max_labels, options.labels.size())),
      max_values_(options.max_label_values),
      all_trace_ids_(options.all_trace_ids),
      route_(route),
      profiles_(route == Route::upload ? "uploads" : "scrapes"),
      warn_(std::move(warn)) {
  for (const auto& [name, value] : options.labels) {
    taken_names_.insert(name);
  }
}

LabelLimiter::Key* LabelLimiter::admit_key(const std::string& key) {
  if (const auto known = keys_.find(key); known != keys_.end()) {
    return &known->second;
  }
  if (keys_.size() >= max_keys_) {
    warn_(
        fmt::format("{} keep only {} label keys, as the server allows no more; leave out those you do not "
                    "need with the drop-label option",
                    profiles_, max_keys_));
    return nullptr;
  }
  const std::string legal = legal_label_name(key);
  std::string name = legal;
  for (int copy = 2; !taken_names_.insert(name).second; ++copy) {
    name = legal_label_name(fmt::format("{}_{}", legal.substr(0, longest_name - 4), copy));
  }
  return &(keys_[key] = {.name = name});
}

std::string LabelLimiter::admit_value(Key& key, std::string_view text) {
  std::string value(truncate_utf8(make_valid_utf8(text), longest_value));
  if (key.values.size() < max_values_) {
    key.values.insert(value);
  } else if (!key.values.contains(value)) {
    warn_(fmt::format("the label '{}' has more than {} values, so {} merge the rest as (other)", key.name,
                      max_values_, profiles_));
    return "(other)";
  }
  return value;
}

LabelLimiter::Labels LabelLimiter::admit_series(Labels labels) {
  const auto fits = [&] {
    return series_.size() < (labels.size() == 1 ? max_sets : max_full_sets) || labels.empty() ||
           series_.contains(labels);
  };
  // Which label is the most varied can change.
  Labels* remembered = nullptr;
  if (route_ == Route::scrape && !fits()) {
    const auto [entry, is_new] = reduced_.try_emplace(labels);
    if (!is_new) {
      return entry->second;
    }
    remembered = &entry->second;
  }
  while (!fits()) {
    warn_(fmt::format(
        "the labels have too many combinations, so some samples in {} lose their most varied labels",
        profiles_));
    const auto variety = [&](const auto& key) {
      return labels.contains(key.second.name) ? key.second.values.size() + 1 : 0;
    };
    labels.erase(std::ranges::max_element(keys_, {}, variety)->second.name);
  }
  if (remembered != nullptr) {
    *remembered = labels;
  }
  return *series_.insert(std::move(labels)).first;
}

// Before release 2.1, the server makes a series of each trace_id, though not of a span_id.
bool LabelLimiter::admit_trace(Labels labels, const std::string& trace_id) {
  labels["trace_id"] = trace_id;
  if (all_trace_ids_ || series_.contains(labels)) {
    return true;
  }
  if (traced_series_ < std::min(max_traced_sets, max_values_) && series_.size() < max_full_sets &&
      labels.size() <= max_keys_) {
    ++traced_series_;
    series_.insert(std::move(labels));
    return true;
  }
  warn_(
      fmt::format("{} leave out further values of trace_id, since Pyroscope before 2.1 makes a series of "
                  "each. With a later release, keep them with the all-trace-ids option",
                  profiles_));
  return false;
}

LabelLimiter::LabelSet LabelLimiter::admit_labels(const profile::Profile& profile, profile::LabelSetId id) {
  LabelSet set{.id = id};
  for (const profile::Label& label : profile.label_sets[id]) {
    const std::string& key = profile.strings[label.key];
    const std::string& text = profile.strings[label.text];
    if (dropped_.contains(key) || (label.is_numeric() && route_ == Route::upload)) {
      continue;
    }
    if (label.is_numeric()) {
      set.numbers.push_back(label);
    } else if (is_trace_link(key, text)) {
      set.trace_links.emplace(key, text);
    } else if (Key* admitted = admit_key(key)) {
      set.labels.emplace(admitted->name, admit_value(*admitted, text));
    }
  }
  return set;
}

void LabelLimiter::apply(profile::Profile& profile) {
  // Which label is the most varied is known only after all values have been seen.
  std::vector<LabelSet> sets;
  for (const profile::LabelSetId id : sets_by_cost(profile)) {
    sets.push_back(admit_labels(profile, id));
  }
  // Traces get only the room that the other labels leave.
  for (LabelSet& set : sets) {
    set.labels = admit_series(std::move(set.labels));
  }
  profile::Builder builder(profile);
  std::vector<profile::LabelSetId> replacements(profile.label_sets.size());
  for (LabelSet& set : sets) {
    if (const auto trace = set.trace_links.find("trace_id");
        trace != set.trace_links.end() && !admit_trace(set.labels, trace->second)) {
      set.trace_links.erase(trace);
    }
    set.labels.merge(set.trace_links);
    std::vector<profile::Label> labels = std::move(set.numbers);
    for (const auto& [name, value] : set.labels) {
      labels.push_back(builder.text_label(name, value));
    }
    replacements[set.id] = builder.add_labels(labels);
  }
  for (std::size_t index = 0; index < profile.samples.size(); ++index) {
    profile.samples.set_labels(index, replacements[profile.samples[index].labels]);
  }
}

}  // namespace pprofkit::exports
