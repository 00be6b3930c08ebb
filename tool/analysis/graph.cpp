#include "analysis/graph.hpp"

#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analysis/call_table.hpp"
#include "base/format.hpp"

namespace pprofkit::analysis {
namespace {

using profile::LocationId;
using profile::Sample;

constexpr std::uint32_t absent = UINT32_MAX;

std::int64_t fraction_of(std::int64_t total, double fraction) {
  return static_cast<std::int64_t>(std::min(std::abs(static_cast<double>(total) * fraction), 9e18));
}

std::vector<Node> count_nodes(const View& view, const Frames& frames) {
  struct Tally {
    std::int64_t flat = 0;
    std::int64_t cum = 0;
    std::size_t last_sample = 0;
  };
  std::vector<Tally> tallies(frames.size());
  std::size_t sample_number = 0;
  for (const Sample sample : view.profile.samples) {
    const std::int64_t value = sample.values[view.column];
    if (value == 0 || sample.stack.empty()) {
      continue;
    }
    ++sample_number;
    tallies[frames.of(sample.stack[0])[0]].flat += value;
    for (const LocationId location : sample.stack) {
      for (const FrameId frame : frames.of(location)) {
        Tally& tally = tallies[frame];
        tally.cum += tally.last_sample == sample_number ? 0 : value;
        tally.last_sample = sample_number;
      }
    }
  }
  std::vector<Node> nodes;
  for (FrameId frame = 0; frame < frames.size(); ++frame) {
    const Tally& tally = tallies[frame];
    const std::int64_t sign = tally.flat != 0 ? tally.flat : tally.cum;
    if (sign > 0 || (sign < 0 && !view.options.drop_negative)) {
      nodes.push_back({.frame = frame, .flat = tally.flat, .cum = tally.cum});
    }
  }
  return nodes;
}

void sort_nodes(std::span<Node> nodes, const Frames& frames, bool by_cum) {
  const auto key = [&](const Node& node) {
    return std::tuple<std::int64_t, const std::string&, std::int64_t, const Frame&>(
        -std::abs(by_cum ? node.cum : node.flat), node.name, -std::abs(by_cum ? node.flat : node.cum),
        frames[node.frame]);
  };
  std::ranges::sort(nodes, [&](const Node& left, const Node& right) { return key(left) < key(right); });
}

// Half of the places go to the functions that cost most themselves, and the rest to the paths above them.
void keep_telling_nodes(std::vector<Node>& nodes, const Frames& frames, std::size_t count) {
  sort_nodes(nodes, frames, false);
  std::size_t costly = 0;
  while (costly < (count + 1) / 2 && nodes[costly].flat != 0) {
    ++costly;
  }
  sort_nodes(std::span(nodes).subspan(costly), frames, true);
  nodes.resize(count);
}

// Whether each frame is inlined under enough weight for one such call to it to pass the cutoff.
std::vector<char> find_often_inlined(const View& view, const Frames& frames, std::int64_t cutoff) {
  // A recursive stack counts several times, which errs on the safe side but could overflow an integer.
  std::vector<double> by_location(view.profile.locations.size());
  for (const Sample sample : view.profile.samples) {
    const double weight = std::abs(static_cast<double>(sample.values[view.column]));
    for (const LocationId location : sample.stack) {
      by_location[location] += weight;
    }
  }
  std::vector<double> by_frame(frames.size());
  for (LocationId location = 0; location < by_location.size(); ++location) {
    const std::span<const FrameId> inlined = frames.of(location);
    for (const FrameId frame : inlined.first(inlined.size() - 1)) {
      by_frame[frame] += by_location[location];
    }
  }
  std::vector<char> is_often(frames.size());
  std::ranges::transform(by_frame, is_often.begin(),
                         [&](double weight) { return weight > 0 && weight >= static_cast<double>(cutoff); });
  return is_often;
}

class EdgeCounter {
 public:
  // Counts only the calls to the frames that `is_wanted` marks.
  EdgeCounter(const Frames& frames, const std::vector<Node>& nodes, std::vector<char> is_wanted)
      : frames_(frames), node_of_(frames.size(), absent), is_wanted_(std::move(is_wanted)) {
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
      node_of_[nodes[node].frame] = node;
    }
  }

  void add(std::span<const LocationId> stack, std::int64_t value) {
    ++sample_number_;
    std::uint32_t caller = absent;
    bool is_indirect = false;
    for (auto location = stack.rbegin(); location != stack.rend(); ++location) {
      const std::span<const FrameId> inlined = frames_.of(*location);
      for (auto frame = inlined.rbegin(); frame != inlined.rend(); ++frame) {
        const std::uint32_t callee = node_of_[*frame];
        if (callee == absent) {
          is_indirect = true;
          continue;
        }
        if (is_wanted_[*frame] != 0 && caller != absent && caller != callee) {
          calls_.at(caller, callee).add({value, sample_number_, frame != inlined.rbegin(), is_indirect});
        }
        caller = callee;
        is_indirect = false;
      }
    }
  }

  // Returns how many were under the cutoff, and so left out.
  std::size_t move_edges_to(std::vector<Edge>& edges, std::int64_t cutoff) && {
    const auto calls = std::move(calls_).take();
    for (const auto& [caller, callee, tally] : calls) {
      if (std::abs(tally.weight) >= cutoff) {
        edges.push_back({caller, callee, tally.weight, tally.is_inline, tally.is_indirect});
      }
    }
    return calls.size() - edges.size();
  }

 private:
  struct Tally {
    std::int64_t weight = 0;
    std::uint32_t last_sample = 0;
    bool is_inline = true;
    bool is_indirect = false;

    void add(const Tally& call) {
      if (std::exchange(last_sample, call.last_sample) != call.last_sample) {
        weight += call.weight;
        is_inline = is_inline && call.is_inline;
        is_indirect = is_indirect || call.is_indirect;
      }
    }
  };

  const Frames& frames_;
  std::vector<std::uint32_t> node_of_;
  std::vector<char> is_wanted_;
  CallTable<Tally> calls_;
  std::uint32_t sample_number_ = 0;
};

void add_edges(Graph& graph, const View& view, const Frames& frames, Edges wanted, std::int64_t cutoff) {
  if (wanted == Edges::none) {
    return;
  }
  std::vector<char> is_wanted =
      wanted == Edges::all ? std::vector<char>(frames.size(), 1) : find_often_inlined(view, frames, cutoff);
  if (std::ranges::none_of(graph.nodes, [&](const Node& node) { return is_wanted[node.frame] != 0; })) {
    return;
  }
  EdgeCounter counter(frames, graph.nodes, std::move(is_wanted));
  for (const Sample sample : view.profile.samples) {
    if (sample.values[view.column] != 0) {
      counter.add(sample.stack, sample.values[view.column]);
    }
  }
  const std::size_t dropped = std::move(counter).move_edges_to(graph.edges, cutoff);
  graph.dropped_edges = wanted == Edges::all ? dropped : 0;
  const auto key = [&](const Edge& edge) {
    return std::tuple<std::int64_t, const std::string&, const std::string&>(
        -std::abs(edge.weight), graph.nodes[edge.caller].name, graph.nodes[edge.callee].name);
  };
  if (wanted == Edges::all) {
    std::ranges::sort(graph.edges,
                      [&](const Edge& left, const Edge& right) { return key(left) < key(right); });
  }
  for (std::size_t edge = 0; edge < graph.edges.size(); ++edge) {
    graph.nodes[graph.edges[edge].caller].out.push_back(edge);
    graph.nodes[graph.edges[edge].callee].in.push_back(edge);
  }
}

}  // namespace

std::string_view Graph::inline_mark(const Node& node) const {
  const std::size_t inlined =
      std::ranges::count_if(node.in, [&](std::size_t edge) { return edges[edge].is_inline; });
  if (inlined == 0) {
    return "";
  }
  return inlined == node.in.size() ? " (inline)" : " (partial-inline)";
}

Graph build_graph(const View& view, const Frames& frames, const GraphShape& shape) {
  const Options& options = view.options;
  const bool trim = shape.trim && options.trim;
  Graph graph{.nodes = count_nodes(view, frames)};
  std::int64_t flat_sum = 0;
  for (const Node& node : graph.nodes) {
    flat_sum += node.flat;
  }
  const std::int64_t node_cutoff = trim ? fraction_of(flat_sum, options.node_fraction) : 0;
  graph.dropped_nodes =
      std::erase_if(graph.nodes, [&](const Node& node) { return std::abs(node.cum) < node_cutoff; });
  graph.nodes_before_count = graph.nodes.size();
  for (Node& node : graph.nodes) {
    node.name = frames[node.frame].name();
  }

  const std::size_t asked = options.node_count ? std::max(*options.node_count, 0) : shape.default_node_count;
  const std::size_t count = trim && asked > 0 ? std::min(asked, graph.nodes.size()) : graph.nodes.size();
  if (shape.is_drawing) {
    keep_telling_nodes(graph.nodes, frames, count);
  }
  sort_nodes(graph.nodes, frames, options.sort_by_cum);
  graph.nodes.resize(count);
  add_edges(graph, view, frames, shape.edges, trim ? fraction_of(flat_sum, options.edge_fraction) : 0);
  return graph;
}

QuantityFormat quantity_format(const View& view, const Graph& graph) {
  std::optional<std::int64_t> smallest;
  for (const Node& node : graph.nodes) {
    smallest = std::min(smallest.value_or(INT64_MAX), std::abs(node.flat != 0 ? node.flat : node.cum));
  }
  return view.quantity_format(smallest);
}

std::vector<std::string> legend(const View& view, const Graph& graph) {
  const QuantityFormat format = quantity_format(view, graph);
  std::vector<std::string> lines = view.heading(format);
  const auto filters = view.options.active_filters();
  if (!filters.empty()) {
    lines.emplace_back("Active filters:");
  }
  for (const auto& [name, expression] : filters) {
    lines.push_back(fmt::format("   {}={}", name, printable(expression)));
  }
  std::int64_t shown = 0;
  for (const Node& node : graph.nodes) {
    shown += node.flat;
  }
  lines.push_back(fmt::format("Showing nodes accounting for {}, {} of {} total", format(shown),
                              base::trim(format_percentage(shown, view.total)), format(view.total)));
  const auto add_dropped = [&](std::size_t count, const char* noun, const char* measure, double fraction) {
    if (count > 0) {
      lines.push_back(fmt::format("Dropped {} {}{} ({} <= {})", count, noun, count > 1 ? "s" : "", measure,
                                  format(fraction_of(view.total, fraction))));
    }
  };
  add_dropped(graph.dropped_nodes, "node", "cum", view.options.node_fraction);
  add_dropped(graph.dropped_edges, "edge", "freq", view.options.edge_fraction);
  if (graph.nodes.size() < graph.nodes_before_count) {
    lines.push_back(
        fmt::format("Showing top {} nodes out of {}", graph.nodes.size(), graph.nodes_before_count));
  }
  return lines;
}

}  // namespace pprofkit::analysis
