#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/frames.hpp"
#include "analysis/view.hpp"

namespace pprofkit::analysis {

struct Node {
  FrameId frame = 0;
  std::string name;
  std::int64_t flat = 0;  // Of the samples that end here.
  std::int64_t cum = 0;   // Of the samples that pass through, each counted once however deep it recurses.
  std::vector<std::size_t> in;  // Positions in Graph::edges, heaviest first.
  std::vector<std::size_t> out;
};

struct Edge {
  std::size_t caller = 0;  // Positions in Graph::nodes.
  std::size_t callee = 0;
  std::int64_t weight = 0;
  bool is_inline = true;
  bool is_indirect = false;  // It passes through nodes that were trimmed.
};

// A table needs edges only to tell which functions were inlined, and the others take most of the time.
enum class Edges : std::uint8_t { none, into_inlined, all };

struct GraphShape {
  Edges edges = Edges::all;
  bool trim = true;
  std::size_t default_node_count = 0;
  bool is_drawing = false;  // Keep the nodes that explain the most, rather than the first in order.
};

// The call graph of a view, trimmed and sorted as its options ask.
struct Graph {
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::size_t dropped_nodes = 0;  // By node_fraction.
  std::size_t dropped_edges = 0;
  std::size_t nodes_before_count = 0;

  // " (inline)" or " (partial-inline)" if all or some of the calls to it were inlined.
  std::string_view inline_mark(const Node& node) const;
};

Graph build_graph(const View& view, const Frames& frames, const GraphShape& shape);

QuantityFormat quantity_format(const View& view, const Graph& graph);

// The view's heading, then the filters and what was trimmed.
std::vector<std::string> legend(const View& view, const Graph& graph);

}  // namespace pprofkit::analysis
