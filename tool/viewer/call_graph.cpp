#include "viewer/call_graph.hpp"

#include <algorithm>
#include <array>

#include <pprofkit/profile/error.hpp>

#include "report/formats.hpp"

namespace pprofkit::viewer {
namespace {

// As page/data/reshape.js does it. Both stacks have the leaf first.
std::vector<FrameId> reshaped(const Tables& tables, std::span<const FrameId> stack,
                              const GraphRequest& request) {
  const auto name_of = [&](FrameId frame) { return tables.frame(frame).name; };
  const auto without = [](std::vector<FrameId> frames, const auto& is_left_out) {
    if (!std::ranges::all_of(frames, is_left_out)) {
      std::erase_if(frames, is_left_out);
    }
    return frames;
  };
  std::vector<FrameId> frames(stack.begin(), stack.end());
  frames = without(std::move(frames),
                   [&](FrameId frame) { return std::ranges::count(request.merged, name_of(frame)) > 0; });
  if (request.only_own_code) {
    frames = without(std::move(frames), [&](FrameId frame) { return !tables.is_own(name_of(frame)); });
  }
  for (const StringId name : request.collapsed) {
    if (const auto innermost = std::ranges::find(frames, name, name_of); innermost != frames.end()) {
      frames.erase(innermost + 1, std::ranges::find(frames.rbegin(), frames.rend(), name, name_of).base());
    }
  }
  return frames;
}

void embed_graphs_of(SampleSet& set, const Tables& tables) {
  for (std::size_t column = 0; column < set.types.size(); ++column) {
    SampleType& type = set.types[column];
    if ((type.type.unit == "count" && column != set.default_column) ||
        (run::describe_sample_type(type.type.type).kind != run::Kind::flow && !set.intervals.empty())) {
      continue;
    }
    GraphRequest request{type.type};
    for (std::size_t row = 0; row < set.rows.size(); ++row) {
      if (set.values_of(row)[column] != 0) {
        request.stacks.push_back(set.rows[row].stack);
        request.weights.push_back(set.values_of(row)[column]);
      }
    }
    if (!request.stacks.empty()) {
      type.graph = draw_call_graph(tables, request);
      if (column == set.default_column) {
        request.only_own_code = true;
        type.own_graph = draw_call_graph(tables, request);
      }
    }
  }
}

}  // namespace

std::string draw_call_graph(const Tables& tables, const GraphRequest& request) {
  if (request.stacks.size() != request.weights.size() ||
      std::ranges::any_of(request.stacks, [&](StackId id) { return id >= tables.stack_count(); })) {
    throw Error("the page asked for stacks that this profile does not have; reload it");
  }
  profile::Profile profile = tables.empty_profile();
  profile.sample_types = {request.type};
  for (std::size_t i = 0; i < request.stacks.size(); ++i) {
    profile.samples.push_back({reshaped(tables, tables.stack(request.stacks[i]), request),
                               std::span(request.weights).subspan(i, 1)});
  }
  profile::validate(profile);
  return report::draw_graph(analysis::make_view(std::move(profile), {.node_count = 60, .unit = "auto"}),
                            "svg");
}

void embed_call_graphs(Document& document) {
  try {
    for (SampleSet& set : document.profiles) {
      embed_graphs_of(set, *document.tables);
    }
    if (document.profiles.empty() && document.timeline && document.timeline->samples) {
      embed_graphs_of(*document.timeline->samples, *document.tables);
    }
  } catch (const Error& error) {
    document.graph_error = error.what();
  }
}

}  // namespace pprofkit::viewer
