#include "analysis/view.hpp"

#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>
#include <pprofkit/profile/units.hpp>

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "analysis/own_code.hpp"
#include "base/format.hpp"
#include "load/load.hpp"

namespace pprofkit::analysis {
namespace {

using namespace profile;

// The sum of absolute values; in a comparison with diff_base, the base's.
std::int64_t total_of(const Profile& profile, std::size_t column) {
  std::vector<bool> is_base(profile.label_sets.size());
  for (LabelSetId labels = 0; labels < is_base.size(); ++labels) {
    is_base[labels] = profile.label_text(labels, load::base_label) == "true";
  }
  std::int64_t total = 0;
  std::int64_t base_total = 0;
  for (const Sample sample : profile.samples) {
    total += std::abs(sample.values[column]);
    base_total += is_base[sample.labels] ? std::abs(sample.values[column]) : 0;
  }
  return base_total > 0 ? base_total : total;
}

Estimate sum_of_samples(const View& view) {
  const Sampling sampling = view.sampling();
  Estimate sum;
  for (const Sample sample : view.profile.samples) {
    sum += sampling.of(sample);
  }
  return sum;
}

// For each label set, one frame for each key, leaf first: named by the value, with the key for its file.
std::vector<std::vector<LocationId>> label_frames(View& view, const std::vector<std::string>& keys,
                                                  std::string_view option) {
  Profile& profile = view.profile;
  Builder builder(profile);
  std::vector<std::vector<LocationId>> frames(profile.label_sets.size());
  for (const std::string& key : keys) {
    bool is_used = false;
    for (LabelSetId labels = 0; labels < frames.size(); ++labels) {
      std::vector<std::string> values;
      for (const Label& label : profile.label_sets[labels]) {
        if (profile.strings[label.key] == key) {
          const bool is_plain_number = label.is_numeric() && label.unit == empty_string;
          values.push_back(is_plain_number ? std::to_string(label.number)
                                           : label_value(profile, label, view.options.unit));
          is_used = true;
        }
      }
      frames[labels].insert(frames[labels].begin(), builder.add_frame(base::join(values, ","), key));
    }
    if (!is_used) {
      view.warnings.push_back(
          fmt::format("--{}: no sample has the label \"{}\"; --tags lists them", option, printable(key)));
    }
  }
  return frames;
}

void add_label_frames(View& view) {
  if (view.options.tag_roots.empty() && view.options.tag_leaves.empty()) {
    return;
  }
  const auto roots = label_frames(view, view.options.tag_roots, "tagroot");
  const auto leaves = label_frames(view, view.options.tag_leaves, "tagleaf");
  view.profile.samples.rewrite([&](std::vector<LocationId>& stack, LabelSetId labels) {
    stack.insert(stack.begin(), leaves[labels].begin(), leaves[labels].end());
    stack.insert(stack.end(), roots[labels].begin(), roots[labels].end());
    return true;
  });
}

bool is_automatic(std::string_view unit) {
  return unit.empty() || unit == "minimum";
}

void check_unit(View& view) {
  const std::string& unit = view.options.unit;
  if (is_automatic(unit) || unit == "auto" || conversion_factor(view.type().unit, unit)) {
    return;
  }
  if (!find_unit(unit) && unit != "count" && unit != "sample") {
    throw Error("--unit: \"" + printable(unit) +
                "\" is not a unit; use ns, us, ms, s, hrs, B, kB, MB, GB or auto");
  }
  view.warnings.push_back(fmt::format("--unit={} is ignored: the values of {} are in {}", printable(unit),
                                      printable(view.type().type), printable(view.type().unit)));
}

}  // namespace

std::size_t select_column(const Profile& profile, const std::string& sample_index) {
  if (profile.sample_types.empty()) {
    throw Error("the profile has no sample types, so there is nothing to report; it may be cut short");
  }
  if (sample_index.empty()) {
    return profile.default_column();
  }
  std::size_t position = 0;
  const char* const end = sample_index.data() + sample_index.size();
  const auto number = std::from_chars(sample_index.data(), end, position);
  if (number.ec == std::errc{} && number.ptr == end && position < profile.sample_types.size()) {
    return position;
  }
  if (const auto column = profile.find_column(sample_index)) {
    return *column;
  }
  // A heap profile that holds only what is in use calls its types objects and space.
  constexpr std::string_view in_use = "inuse_";
  if (sample_index.starts_with(in_use)) {
    if (const auto column = profile.find_column(sample_index.substr(in_use.size()))) {
      return *column;
    }
  }
  std::vector<std::string> names;
  names.reserve(profile.sample_types.size());
  for (const ValueType& type : profile.sample_types) {
    names.push_back(printable(type.type));
  }
  throw Error(fmt::format("the profile has no sample type \"{}\"; give --sample_index one of: {}",
                          printable(sample_index), base::join(names, ", ")));
}

View make_view(Profile profile, Options options) {
  View view{std::move(profile), std::move(options)};
  view.column = select_column(view.profile, view.options.sample_index);
  check_unit(view);
  view.total = total_of(view.profile, view.column);
  view.whole = sum_of_samples(view);
  view.is_total_exact = has_exact_total(view.type()) && view.profile.total(view.column) == view.total;
  add_label_frames(view);
  for (const std::string& filter : apply_all_filters(view.profile, view.options.filters)) {
    view.warnings.push_back("--" + filter + " matched nothing");
  }
  if (view.options.hide_stdlib) {
    charge_standard_library_to_callers(view.profile);
  }
  if (view.options.relative_percentages) {
    view.total = total_of(view.profile, view.column);
  }
  return view;
}

double View::error(const Estimate& part) const {
  return is_total_exact ? error_within(part, whole) : std::sqrt(part.variance);
}

double View::total_error() const {
  if (options.relative_percentages && !options.active_filters().empty()) {
    return error(sum_of_samples(*this));
  }
  return is_total_exact ? 0 : error(whole);
}

QuantityFormat View::quantity_format(std::optional<std::int64_t> smallest) const {
  if (smallest && is_automatic(options.unit)) {
    return QuantityFormat::for_range(type().unit, *smallest, total);
  }
  return QuantityFormat(type().unit, options.unit);
}

std::vector<std::string> View::heading(const QuantityFormat& format) const {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view title, std::string_view text) {
    if (!text.empty()) {
      lines.push_back(std::string(title) + printable(text));
    }
  };
  if (!profile.mappings.empty()) {
    const std::string& path = profile.strings[profile.mappings[0].file];
    add("File: ", path.substr(path.rfind('/') + 1));
    add("Build ID: ", profile.strings[profile.mappings[0].build_id]);
  }
  for (const std::string& comment : profile.comments) {
    add("", comment.starts_with('#') ? "" : comment);
  }
  add("Type: ", type().type);
  add("Doc: ", profile.doc_url);
  add("Time: ", profile.time_nanos == 0 ? "" : format_time(profile.time_nanos));
  if (profile.duration_nanos != 0) {
    std::string share;
    if (const auto factor = conversion_factor(type().unit, "nanoseconds")) {
      const double duration = static_cast<double>(profile.duration_nanos) / *factor;
      share =
          fmt::format("({})", format_percentage(total, static_cast<std::int64_t>(std::min(duration, 9e18))));
    }
    add("Duration: ", fmt::format("{}, Total samples = {} {}", QuantityFormat("ns")(profile.duration_nanos),
                                  format(total), share));
  }
  return lines;
}

std::string label_value(const Profile& profile, const Label& label, std::string_view unit) {
  return label.is_numeric() ? QuantityFormat(label_unit(profile, label), unit)(label.number)
                            : profile.strings[label.text];
}

std::map<std::string, std::vector<std::string>> shown_labels(const Profile& profile, LabelSetId labels) {
  std::map<std::string, std::vector<std::string>> values;
  for (const Label& label : profile.label_sets[labels]) {
    if (const std::string& key = profile.strings[label.key]; key != interval_label) {
      values[key].push_back(label_value(profile, label));
    }
  }
  return values;
}

std::string format_time(std::int64_t unix_ns) {
  const std::time_t seconds = unix_ns / 1'000'000'000;
  std::tm fields{};
  gmtime_r(&seconds, &fields);
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S UTC", &fields);
  return text.data();
}

}  // namespace pprofkit::analysis
