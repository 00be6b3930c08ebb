#include "viewer/samples.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include <pprofkit/profile/error.hpp>

#include "analysis/frames.hpp"
#include "analysis/view.hpp"

namespace pprofkit::viewer {
namespace {

std::vector<FrameId> frames_of(const profile::Profile& profile, const profile::Location& location,
                               Tables& tables) {
  std::string_view binary;
  if (location.mapping != profile::no_mapping) {
    binary = profile.strings[profile.mappings[location.mapping].file];
  }
  const std::string nameless = analysis::Frame{.binary = binary}.name();
  std::vector<FrameId> frames;
  for (const profile::Line& line : location.lines) {
    const std::string& name = profile.function_name(line.function);
    const std::string& file = profile.strings[profile.functions[line.function].file];
    frames.push_back(tables.add_frame({name.empty() ? nameless : name, file, binary}, line.line));
  }
  if (frames.empty()) {
    frames.push_back(tables.add_frame({nameless, "", binary}, 0));
  }
  return frames;
}

std::vector<LabelSetId> label_sets_of(const profile::Profile& profile, Tables& tables) {
  std::vector<LabelSetId> sets;
  for (LabelSetId id = 0; id < profile.label_sets.size(); ++id) {
    trace::Labels labels;
    for (const auto& [key, values] : analysis::shown_labels(profile, id)) {
      for (const std::string& value : values) {
        labels.emplace_back(key, value);
      }
    }
    sets.push_back(tables.add_labels(labels));
  }
  return sets;
}

}  // namespace

SampleSet empty_set(std::string name, const profile::Profile& profile) {
  SampleSet set{.name = std::move(name), .default_column = profile.default_column()};
  for (const profile::ValueType& type : profile.sample_types) {
    set.types.push_back({type});
  }
  return set;
}

void add_rows(SampleSet& set, const profile::Profile& profile, std::uint32_t place, Tables& tables) {
  if (!std::ranges::equal(set.types, profile.sample_types, {}, &SampleType::type)) {
    throw Error("its sample types differ from those of the files before it");
  }
  const std::vector<LabelSetId> label_sets = label_sets_of(profile, tables);
  std::vector<std::vector<FrameId>> frames(profile.locations.size());
  std::vector<analysis::Sampling> samplings;
  samplings.reserve(set.types.size());
  for (std::size_t column = 0; column < set.types.size(); ++column) {
    samplings.emplace_back(profile, column);
  }
  std::vector<FrameId> stack;
  for (const profile::Sample sample : profile.samples) {
    stack.clear();
    for (const profile::LocationId location : sample.stack) {
      if (frames[location].empty()) {
        frames[location] = frames_of(profile, profile.locations[location], tables);
      }
      stack.insert(stack.end(), frames[location].begin(), frames[location].end());
    }
    set.rows.push_back({tables.add_stack(stack), label_sets[sample.labels], place});
    set.values.insert(set.values.end(), sample.values.begin(), sample.values.end());
    for (const analysis::Sampling& sampling : samplings) {
      const analysis::Estimate estimate = sampling.of(sample);
      set.doubts.push_back({estimate.variance, estimate.samples});
    }
  }
}

void combine_rows(SampleSet& set, std::size_t first, std::int64_t stretch) {
  const auto key = [&](const Row& row) {
    return std::tuple(row.begin / stretch, row.place, row.stack, row.labels);
  };
  std::vector<std::size_t> order(set.rows.size() - first);
  std::iota(order.begin(), order.end(), first);
  std::ranges::sort(order, {}, [&](std::size_t row) { return key(set.rows[row]); });

  const std::size_t width = set.types.size();
  std::vector<Row> rows;
  std::vector<std::int64_t> values;
  std::vector<Doubt> doubts;
  for (const std::size_t index : order) {
    const Row& row = set.rows[index];
    if (rows.empty() || key(rows.back()) != key(row)) {
      rows.push_back({row.stack, row.labels, row.place, row.begin});
      values.resize(values.size() + width);
      doubts.resize(values.size());
    }
    rows.back().begin = std::min(rows.back().begin, row.begin);
    rows.back().duration += row.duration;
    const auto sums = std::span(values).last(width);
    std::ranges::transform(sums, set.values_of(index), sums.begin(), std::plus{});
    for (std::size_t column = 0; column < width; ++column) {
      const Doubt doubt = set.doubts[index * width + column];
      doubts[doubts.size() - width + column].variance += doubt.variance;
      doubts[doubts.size() - width + column].samples += doubt.samples;
    }
  }
  set.doubts.resize(first * width);
  set.doubts.insert(set.doubts.end(), doubts.begin(), doubts.end());
  set.rows.resize(first);
  set.rows.insert(set.rows.end(), rows.begin(), rows.end());
  set.values.resize(first * width);
  set.values.insert(set.values.end(), values.begin(), values.end());
}

}  // namespace pprofkit::viewer
