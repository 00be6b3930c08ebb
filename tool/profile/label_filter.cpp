#include "label_filter.hpp"

#include <pprofkit/profile/filter.hpp>
#include <pprofkit/profile/pattern.hpp>
#include <pprofkit/profile/units.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "import/text_input.hpp"

namespace pprofkit::profile {
namespace {

struct Bound {
  double value = 0;
  std::string_view unit;

  // In the other unit. A number with no known unit counts only what is neither time nor memory.
  std::optional<double> in(std::string_view other) const {
    if (!find_unit(unit) && !find_unit(other)) {
      return value;
    }
    const auto factor = conversion_factor(unit, other);
    return factor ? std::optional(value * *factor) : std::nullopt;
  }
};

struct Range {
  std::optional<Bound> low;
  std::optional<Bound> high;

  bool contains(double number, std::string_view unit) const {
    return (!low || number >= low->in(unit).value_or(INFINITY)) &&
           (!high || number <= high->in(unit).value_or(-INFINITY));
  }
};

std::optional<Bound> parse_bound(std::string_view text) {
  Scanner scanner(text.starts_with('+') ? text.substr(1) : text);
  std::int64_t value = 0;
  if (text.find(' ') != std::string_view::npos || !scanner.integer(value) ||
      !std::ranges::all_of(scanner.rest(), [](unsigned char letter) { return std::isalpha(letter); })) {
    return std::nullopt;
  }
  return Bound{static_cast<double>(value), scanner.rest()};
}

// "32kb", ":64kb", "4mb:" or "12kb:64mb".
std::optional<Range> parse_range(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string_view low = text.substr(0, colon);
  const std::string_view high = colon == std::string_view::npos ? text : text.substr(colon + 1);
  const Range range{parse_bound(low), parse_bound(high)};
  const bool is_range =
      (range.low || low.empty()) && (range.high || high.empty()) && (range.low || range.high);
  return is_range ? std::optional(range) : std::nullopt;
}

class LabelExpression {
 public:
  LabelExpression(const Profile& profile, std::string_view expression, std::string_view purpose)
      : profile_(profile) {
    if (const std::size_t equals = expression.find('='); equals != std::string_view::npos) {
      key_ = expression.substr(0, equals);
      expression.remove_prefix(equals + 1);
    }
    range_ = parse_range(expression);
    number_text_ = expression;
    for (std::size_t start = 0; !range_ && start <= expression.size();) {
      const std::size_t end = std::min(expression.find(',', start), expression.size());
      patterns_.emplace_back(std::string(expression.substr(start, end - start)), purpose);
      start = end + 1;
    }
  }

  bool holds(std::span<const Label> labels) const {
    if (range_) {
      return std::ranges::any_of(labels, [&](const Label& label) { return is_in_range(label); });
    }
    const auto is_found = [&](const Pattern& pattern) {
      return std::ranges::any_of(labels, [&](const Label& label) { return matches(pattern, label); });
    };
    return key_.empty() ? std::ranges::all_of(patterns_, is_found) : std::ranges::any_of(patterns_, is_found);
  }

 private:
  bool is_in_range(const Label& label) const {
    const std::string& key = profile_.strings[label.key];
    if (!label.is_numeric()) {
      // pprof would match nothing here, but "pid=1234" can only mean this.
      return !key_.empty() && key == key_ && profile_.strings[label.text] == number_text_;
    }
    return (key_.empty() || key == key_) &&
           range_->contains(static_cast<double>(label.number), label_unit(profile_, label));
  }

  bool matches(const Pattern& pattern, const Label& label) const {
    if (label.is_numeric()) {
      return false;
    }
    const std::string& key = profile_.strings[label.key];
    const std::string& text = profile_.strings[label.text];
    return key_.empty() ? pattern.is_found_in(key + ":" + text) : key == key_ && pattern.is_found_in(text);
  }

  const Profile& profile_;
  std::string_view key_;
  std::string_view number_text_;
  std::optional<Range> range_;
  std::vector<Pattern> patterns_;
};

}  // namespace

std::string_view label_unit(const Profile& profile, const Label& label) {
  if (label.unit != empty_string) {
    return profile.strings[label.unit];
  }
  const std::string_view key = profile.strings[label.key];
  return key == "request" || key == "alignment" ? "bytes" : key;
}

std::vector<bool> match_label_sets(const Profile& profile, const std::string& expression,
                                   std::string_view purpose) {
  const LabelExpression compiled(profile, expression, purpose);
  std::vector<bool> matches(profile.label_sets.size());
  for (LabelSetId id = 0; id < matches.size(); ++id) {
    matches[id] = compiled.holds(profile.label_sets[id]);
  }
  return matches;
}

bool filter_label_keys(Profile& profile, const std::string& expression, std::string_view purpose, bool keep) {
  const Pattern pattern(expression, purpose);
  bool matched = false;
  std::vector<LabelSetId> replacements(profile.label_sets.size());
  std::vector<Label> kept;
  for (LabelSetId id = 0; id < replacements.size(); ++id) {
    kept.clear();
    for (const Label& label : profile.label_sets[id]) {
      const bool is_interval = profile.strings[label.key] == interval_label;
      const bool matches = !is_interval && pattern.is_found_in(profile.strings[label.key]);
      matched = matched || matches;
      if (matches == keep || is_interval) {
        kept.push_back(label);
      }
    }
    replacements[id] = profile.label_sets.intern(kept);
  }
  for (std::size_t index = 0; index < profile.samples.size(); ++index) {
    profile.samples.set_labels(index, replacements[profile.samples[index].labels]);
  }
  return matched;
}

}  // namespace pprofkit::profile
