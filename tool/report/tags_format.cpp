#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>

#include "base/format.hpp"
#include "base/json_text.hpp"
#include "base/terminal.hpp"
#include "report/formats.hpp"
#include "report/json_format.hpp"

namespace pprofkit::report {
namespace {

using namespace analysis;

struct TagCost {
  std::int64_t value = 0;
  Estimate estimate;

  void operator+=(const TagCost& more) {
    value += more.value;
    estimate += more.estimate;
  }
};

struct Tag {
  std::string key;
  std::int64_t total = 0;
  std::vector<std::pair<std::string, TagCost>> values;  // The costliest first.
  std::size_t trimmed = 0;
};

std::vector<Tag> count_tags(const View& view) {
  const Sampling sampling = view.sampling();
  std::map<profile::LabelSetId, TagCost> by_set;
  for (const profile::Sample sample : view.profile.samples) {
    by_set[sample.labels] += {sample.values[view.column], sampling.of(sample)};
  }
  std::map<std::string, std::map<std::string, TagCost>> by_key;
  for (const auto& [labels, cost] : by_set) {
    // A sample counts once for a key, even if it repeats the key.
    for (const auto& [key, values] : shown_labels(view.profile, labels)) {
      by_key[key][base::join(values, ",")] += cost;
    }
  }
  std::vector<Tag> tags;
  for (const auto& [key, by_value] : by_key) {
    Tag& tag = tags.emplace_back(Tag{.key = key, .values = {by_value.begin(), by_value.end()}});
    std::ranges::stable_sort(tag.values, std::greater(),
                             [](const auto& row) { return std::abs(row.second.value); });
    for (const auto& [text, cost] : tag.values) {
      tag.total += cost.value;
    }
    tag.trimmed = view.options.trim_rows(tag.values);
  }
  return tags;
}

}  // namespace

void write_tags(const View& view, std::ostream& out) {
  const QuantityFormat format = view.quantity_format();
  for (const Tag& tag : count_tags(view)) {
    const std::string title = " " + printable(tag.key) + ":";
    const std::size_t indent = std::min<std::size_t>(title.size(), 40) + 1;
    std::size_t width = 0;
    for (const auto& [text, cost] : tag.values) {
      width = std::max(width, format(cost.value).size());
    }
    out << base::styled(out, base::Style::bold, title)
        << fmt::format(" Total {} of {} ({})\n", format(tag.total), format(view.total),
                       format_percentage(tag.total, view.total));
    for (const auto& [text, cost] : tag.values) {
      out << fmt::format("{:>{}} ({}): {}\n", format(cost.value), indent + width,
                         format_percentage(cost.value, view.total), printable(text));
    }
    if (tag.trimmed > 0) {
      out << fmt::format("{:{}}and {} more; --nodecount=0 shows all\n", "", indent, tag.trimmed);
    }
    out << '\n';
  }
}

void write_tags_json(const View& view, std::ostream& out) {
  out << json_opening(view) << "\n\"tags\":[\n";
  base::Separator between_tags;
  for (const Tag& tag : count_tags(view)) {
    out << between_tags()
        << fmt::format(R"({{"key":{},"total":{},"trimmed_values":{},"values":[)", base::json_string(tag.key),
                       tag.total, tag.trimmed);
    base::Separator between_values;
    for (const auto& [text, cost] : tag.values) {
      out << between_values()
          << fmt::format(R"({{"value":{},"total":{},{}}})", base::json_string(text), cost.value,
                         json_members(view, cost.estimate, ""));
    }
    out << "]}";
  }
  out << "]}\n";
}

}  // namespace pprofkit::report
