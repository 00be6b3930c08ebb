#include "export/scrape_limiter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/merge.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "export/push/pieces.hpp"

namespace pprofkit::exports {
namespace {

using profile::detail::mix;

// The rate limiter never passes a profile of over 2 MB.
constexpr std::size_t max_scrape_bytes = 1'900'000;
constexpr std::size_t whole_stack = SIZE_MAX;

enum class KeptLabels : std::uint8_t { all, series, none };

// How much of a sample is kept, while the profile is under this size. The last tier has a single sample.
struct Tier {
  std::size_t frames;  // From the leaf.
  KeptLabels labels;
  std::size_t until_samples;
  std::size_t until_bytes;
};

constexpr std::array tiers{Tier{whole_stack, KeptLabels::all, 10'000, 1'200'000},
                           Tier{whole_stack, KeptLabels::series, 13'000, 1'450'000},
                           Tier{8, KeptLabels::series, 14'000, 1'600'000},
                           Tier{1, KeptLabels::series, 15'300, 1'800'000},
                           Tier{0, KeptLabels::series, max_samples - 1, max_scrape_bytes},
                           Tier{0, KeptLabels::none, SIZE_MAX, SIZE_MAX}};

// Generous sizes in the encoded profile.
constexpr std::size_t bytes_of_row = 24;
constexpr std::size_t bytes_of_line = 14;
constexpr std::size_t bytes_of_label = 12;
constexpr std::size_t bytes_of_value = 7;
constexpr std::size_t bytes_of_frame = 3;

std::vector<std::size_t> costliest_first(const profile::Profile& profile) {
  std::vector<double> totals(profile.sample_types.size(), 1);
  for (const profile::Sample sample : profile.samples) {
    std::ranges::transform(totals, sample.values, totals.begin(), [](double total, std::int64_t value) {
      return total + std::abs(static_cast<double>(value));
    });
  }
  // By its largest share, so that neither much that is in use nor much that was freed is merged.
  std::vector<double> shares;
  for (const profile::Sample sample : profile.samples) {
    double& share = shares.emplace_back();
    for (std::size_t column = 0; column < totals.size(); ++column) {
      share = std::max(share, std::abs(static_cast<double>(sample.values[column])) / totals[column]);
    }
  }
  std::vector<std::size_t> order(shares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) { return shares[index]; });
  return order;
}

bool fits_one_request(const profile::Profile& profile) {
  return profile.samples.size() <= max_samples &&
         profile::encode_pprof(profile, profile::Compression::none).size() <= max_scrape_bytes;
}

}  // namespace

// Copies the samples of one profile, and only the rows that they use. profile::compact would not do: it moves
// the addresses of a file that several processes have loaded, and a scraper knows a stack by its addresses.
class SampleLimiter::Pass {
 public:
  Pass(SampleLimiter& limiter, profile::Profile& source)
      : limiter_(limiter),
        source_(source),
        gap_(profile::Builder(source).add_frame("(other callers)")),
        result_(profile::copy_header(source)),
        copies_(source.locations.size(), unseen),
        location_keys_(source.locations.size()) {
    for (profile::Mapping mapping : source.mappings) {
      mapping.file = copy_text(mapping.file);
      mapping.build_id = copy_text(mapping.build_id);
      result_.mappings.push_back(mapping);
    }
    for (profile::StringId id = 0; id < source.strings.size(); ++id) {
      text_keys_.push_back(std::hash<std::string>()(source.strings[id]));
    }
    std::ranges::transform(source.locations, location_keys_.begin(),
                           [&](const profile::Location& location) { return key_of(location); });
  }

  // Returns whether it kept its whole stack.
  bool add(const profile::Sample& sample) {
    for (std::size_t tier = 0;; ++tier) {
      reduce(sample, tiers.at(tier));
      if (limiter_.admitted_.contains(key_) || admit(tier)) {
        copy_reduced(sample.values);
        return sample.stack.size() <= tiers.at(tier).frames;
      }
    }
  }

  profile::Profile finish() { return std::move(result_); }

 private:
  static constexpr profile::LocationId unseen = UINT32_MAX;

  std::uint64_t key_of(const profile::Function& function) const {
    return mix(mix(mix(mix(1, text_keys_[function.name]), text_keys_[function.system_name]),
                   text_keys_[function.file]),
               function.start_line);
  }

  // Names play a part only where there is no address: they can go missing while the program runs.
  std::uint64_t key_of(const profile::Location& location) const {
    const bool is_mapped = location.mapping != profile::no_mapping;
    const std::uint64_t key =
        mix(mix(2, location.address), is_mapped ? text_keys_[source_.mappings[location.mapping].file] : 0);
    return location.address != 0 || location.lines.empty()
               ? key
               : mix(key, key_of(source_.functions[location.lines[0].function]));
  }

  void reduce(const profile::Sample& sample, const Tier& tier) {
    const auto kept = sample.stack.first(std::min(tier.frames, sample.stack.size()));
    stack_.assign(kept.begin(), kept.end());
    if (kept.size() < sample.stack.size()) {
      stack_.push_back(gap_);
    }
    labels_.clear();
    key_ = 3;
    for (const profile::Label& label : source_.label_sets[sample.labels]) {
      const bool is_of_series =
          !label.is_numeric() && !is_trace_link(source_.strings[label.key], source_.strings[label.text]);
      if (tier.labels == KeptLabels::all || (tier.labels == KeptLabels::series && is_of_series)) {
        labels_.push_back(label);
        // Their order differs between profiles.
        key_ += mix(mix(mix(4, text_keys_[label.key]), text_keys_[label.text]), label.number);
      }
    }
    for (const profile::LocationId id : stack_) {
      key_ = mix(key_, location_keys_[id]);
    }
  }

  // A tier closes for good with the first sample that it has no room for.
  bool admit(std::size_t tier) {
    if (tier < limiter_.first_open_tier_) {
      return false;
    }
    std::unordered_set<std::uint64_t> keys{key_};
    const auto is_new = [&](std::uint64_t key) {
      return !limiter_.admitted_.contains(key) && keys.insert(key).second;
    };
    const auto bytes_of_text = [&](profile::StringId id) {
      return is_new(text_keys_[id]) ? source_.strings[id].size() + 4 : 0;
    };
    std::size_t bytes = limiter_.bytes_ + 8 + bytes_of_value * source_.sample_types.size();
    for (const profile::Label& label : labels_) {
      bytes += bytes_of_label + bytes_of_text(label.key) + bytes_of_text(label.text);
    }
    for (const profile::LocationId id : stack_) {
      bytes += bytes_of_frame;
      if (!is_new(location_keys_[id])) {
        continue;
      }
      bytes += bytes_of_row;
      for (const profile::Line& line : source_.locations[id].lines) {
        const profile::Function& function = source_.functions[line.function];
        bytes += bytes_of_line + (is_new(key_of(function)) ? bytes_of_row : 0) +
                 bytes_of_text(function.name) + bytes_of_text(function.system_name) +
                 bytes_of_text(function.file);
      }
    }
    if (limiter_.samples_ >= tiers.at(tier).until_samples || bytes > tiers.at(tier).until_bytes) {
      limiter_.first_open_tier_ = tier + 1;
      return false;
    }
    ++limiter_.samples_;
    limiter_.bytes_ = bytes;
    limiter_.admitted_.merge(keys);
    return true;
  }

  profile::StringId copy_text(profile::StringId id) { return result_.strings.intern(source_.strings[id]); }

  profile::LocationId copy_location(profile::LocationId id) {
    if (copies_[id] == unseen) {
      profile::Location location = source_.locations[id];
      for (profile::Line& line : location.lines) {
        const profile::Function& function = source_.functions[line.function];
        line.function =
            builder_.add_function(profile::Function{copy_text(function.name), copy_text(function.system_name),
                                                    copy_text(function.file), function.start_line});
      }
      copies_[id] = builder_.add_location(location);
    }
    return copies_[id];
  }

  void copy_reduced(std::span<const std::int64_t> values) {
    for (profile::LocationId& id : stack_) {
      id = copy_location(id);
    }
    for (profile::Label& label : labels_) {
      label = {copy_text(label.key), copy_text(label.text), label.number, copy_text(label.unit)};
    }
    builder_.add_sample(stack_, values, builder_.add_labels(labels_));
  }

  SampleLimiter& limiter_;
  const profile::Profile& source_;
  profile::LocationId gap_;
  profile::Profile result_;
  profile::Builder builder_{result_};
  std::vector<profile::LocationId> copies_;
  std::vector<std::uint64_t> text_keys_;
  std::vector<std::uint64_t> location_keys_;

  // The sample at hand, as a tier leaves it.
  std::vector<profile::LocationId> stack_;
  std::vector<profile::Label> labels_;
  std::uint64_t key_ = 0;
};

bool SampleLimiter::apply(profile::Profile& profile) {
  Pass pass(*this, profile);
  bool is_whole = true;
  for (const std::size_t index : costliest_first(profile)) {
    is_whole = pass.add(profile.samples[index]) && is_whole;
  }
  profile = pass.finish();
  return !is_whole;
}

ScrapeLimiter::ScrapeLimiter(const PushOptions& options, Warn warn)
    : warn_(std::move(warn)), labels_(options, warn_, LabelLimiter::Route::scrape) {}

void ScrapeLimiter::apply(profile::Profile& profile, run::Mode mode, bool is_cumulative) {
  // Alloy has room for four values in a sample. Go's four come first.
  if (profile.sample_types.size() > 4) {
    profile::select_columns(profile, std::array<std::size_t, 4>{0, 1, 2, 3});
  }
  limit_strings_and_depth(profile);
  const std::lock_guard lock(mutex_);
  labels_.apply(profile);
  if (!is_cumulative && fits_one_request(profile)) {
    return;
  }
  SampleLimiter fresh;
  if ((is_cumulative ? cumulative_[mode] : fresh).apply(profile)) {
    warn_("a scraped " + std::string(run::mode_name(mode)) +
          " profile was too large for Pyroscope, so its cheapest stacks have (other callers) for their "
          "callers. Add limits=off to the query for the whole profile");
  }
}

}  // namespace pprofkit::exports
