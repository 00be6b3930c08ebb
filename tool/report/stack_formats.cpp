#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>
#include <pprofkit/profile/units.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "analysis/frames.hpp"
#include "base/json_text.hpp"
#include "report/formats.hpp"

// The formats of flame graph tools: one entry for each distinct stack.
namespace pprofkit::report {
namespace {

using namespace analysis;
using namespace profile;

// Samples whose stacks hold frames, root first, and no labels. One with no stack gets the id frames.size().
// With `new_ids`, each id is replaced by its entry there.
Samples distinct_stacks(const View& view, const Frames& frames, std::span<const FrameId> new_ids = {}) {
  Profile stacks;
  stacks.sample_types = view.profile.sample_types;
  stacks.samples.reserve(view.profile.samples.size(), stacks.sample_types.size(),
                         view.profile.samples.stack_entries());
  Builder builder(stacks);
  std::vector<FrameId> stack;
  for (const Sample sample : view.profile.samples) {
    frames.expand(sample.stack, stack);
    if (stack.empty()) {
      stack.push_back(frames.size());
    }
    if (!new_ids.empty()) {
      std::ranges::transform(stack, stack.begin(), [&](FrameId frame) { return new_ids[frame]; });
    }
    builder.add_sample(stack, sample.values);
  }
  return std::move(stacks.samples);
}

constexpr std::string_view no_stack = "<unknown>";

// The format has no escapes: ';' ends a frame, and readers take a line that starts with '#' for a comment.
std::string folded_name(std::string_view name) {
  std::string text = printable(name);
  std::ranges::replace(text, ';', ':');
  return text.starts_with('#') ? "_" + text : text;
}

std::string_view speedscope_unit(std::string_view unit) {
  for (const std::string_view known : {"nanoseconds", "microseconds", "milliseconds", "seconds", "bytes"}) {
    if (conversion_factor(unit, known) == 1.0) {
      return known;
    }
  }
  return "none";
}

void write_speedscope_profile(const Samples& stacks, const ValueType& type, std::size_t column,
                              std::ostream& out) {
  out << R"({"type":"sampled","name":)" << base::json_string(type.type) << R"(,"unit":")"
      << speedscope_unit(type.unit) << "\",\"samples\":[\n";
  std::int64_t total = 0;
  std::string weights;
  base::Separator between_samples;
  for (const Sample sample : stacks) {
    if (sample.values[column] <= 0) {
      continue;
    }
    std::string frames;
    for (const FrameId frame : sample.stack) {
      frames.append(frames.empty() ? "" : ",").append(std::to_string(frame));
    }
    out << between_samples() << '[' << frames << ']';
    weights.append(weights.empty() ? "" : ",").append(std::to_string(sample.values[column]));
    total += sample.values[column];
  }
  out << "],\n\"weights\":[" << weights << R"(],"startValue":0,"endValue":)" << total << '}';
}

}  // namespace

void write_folded(const View& view, std::ostream& out) {
  const Frames frames(view.profile, view.options);
  std::vector<std::string> names;
  names.reserve(frames.size());
  for (FrameId frame = 0; frame < frames.size(); ++frame) {
    names.push_back(folded_name(frames[frame].name()));
  }
  names.emplace_back(no_stack);

  // With frames numbered in the order of their names, stacks sort as numbers.
  std::vector<std::string_view> sorted_names(names.begin(), names.end());
  std::ranges::sort(sorted_names);
  std::vector<FrameId> ranks(names.size());
  std::ranges::transform(names, ranks.begin(), [&](std::string_view name) {
    return std::ranges::lower_bound(sorted_names, name) - sorted_names.begin();
  });
  const Samples distinct = distinct_stacks(view, frames, ranks);
  std::vector<std::pair<std::span<const FrameId>, std::int64_t>> stacks;
  stacks.reserve(distinct.size());
  for (const Sample sample : distinct) {
    stacks.emplace_back(sample.stack, sample.values[view.column]);
  }
  std::ranges::sort(stacks, [](const auto& left, const auto& right) {
    return std::ranges::lexicographical_compare(left.first, right.first);
  });

  std::string line;
  for (const auto& [stack, value] : stacks) {
    if (value == 0 || (value < 0 && view.options.drop_negative)) {
      continue;
    }
    line.clear();
    for (const FrameId frame : stack) {
      line.append(sorted_names[frame]).push_back(';');
    }
    line.back() = ' ';
    out << line << value << '\n';
  }
}

void write_speedscope(const View& view, std::ostream& out) {
  const Frames frames(view.profile, view.options);
  const Samples stacks = distinct_stacks(view, frames);
  const auto has_negative = [&](std::size_t column) {
    return !view.options.drop_negative &&
           std::ranges::any_of(stacks, [&](const Sample& sample) { return sample.values[column] < 0; });
  };
  if (has_negative(view.column)) {
    throw Error(
        "--speedscope cannot show the negative values of this profile; add --drop_negative to show "
        "only what grew");
  }
  out << R"({"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"pprofkit",)"
      << "\n\"shared\":{\"frames\":[\n";
  for (FrameId id = 0; id < frames.size(); ++id) {
    const Frame& frame = frames[id];
    out << "{\"name\":" << base::json_string(frame.name())
        << (frame.file.empty() ? "" : ",\"file\":" + base::json_string(frame.file))
        << (frame.line == 0 ? "" : fmt::format(",\"line\":{}", frame.line)) << "},\n";
  }
  out << "{\"name\":" << base::json_string(no_stack) << "}]},\n\"activeProfileIndex\":0,\"profiles\":[\n";
  write_speedscope_profile(stacks, view.type(), view.column, out);
  for (std::size_t column = 0; column < view.profile.sample_types.size(); ++column) {
    if (column != view.column && !has_negative(column)) {
      out << ",\n";
      write_speedscope_profile(stacks, view.profile.sample_types[column], column, out);
    }
  }
  out << "]}\n";
}

}  // namespace pprofkit::report
