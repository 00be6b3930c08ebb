#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "analysis/graph.hpp"
#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/shortened.hpp"
#include "report/formats.hpp"

namespace pprofkit::report {
namespace {

using namespace analysis;

constexpr std::size_t label_bytes = 160;
constexpr std::size_t line_bytes = 32;
// Graphviz refuses a string of 16 kB, and escaping can make one five times as long.
constexpr std::size_t tooltip_bytes = 1000;

// Graphviz gives a meaning to backslashes and to HTML entities, and copies U+FFFE and U+FFFF into SVG, which
// may not hold them.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') {
      result += '\\';
    }
    result += letter;
    if (letter == '&') {
      result += "amp;";
    } else if (result.ends_with("\xef\xbf\xbe") || result.ends_with("\xef\xbf\xbf")) {
      result.back() = '\xbd';
    }
  }
  return result;
}

// Breaks a long name after "::", '/' or a space, so that boxes stay narrow.
std::string label_of(std::string_view name) {
  const std::string text = base::shortened(name, label_bytes);
  std::string label;
  std::string_view rest = text;
  while (rest.size() > line_bytes) {
    std::size_t end = rest.substr(0, line_bytes).find_last_of(":/ ");
    end = end == std::string_view::npos || end < 4 ? rest.find_first_of(":/ ", line_bytes) : end;
    end = rest.find_first_not_of(':', end == std::string_view::npos ? end : end + 1);
    if (end == std::string_view::npos) {
      break;
    }
    label += escaped(rest.substr(0, end)) + "\\n";
    rest.remove_prefix(end);
  }
  return label + escaped(rest);
}

double share_of(std::int64_t value, std::int64_t total) {
  return total == 0 ? 0 : std::min(1.0, std::abs(static_cast<double>(value) / static_cast<double>(total)));
}

// Hue, saturation and brightness: from grey to red for cost, and to green for cost that fell.
std::string colour(std::int64_t value, std::int64_t total, double strength, double brightness) {
  return fmt::format("{:.2f} {:.2f} {:.2f}", value < 0 ? 0.36 : 0.03,
                     strength * std::sqrt(share_of(value, total)), brightness);
}

}  // namespace

void write_dot(const View& view, std::ostream& out) {
  const Frames frames(view.profile, view.options);
  const Graph graph = build_graph(view, frames, {.default_node_count = 80, .is_drawing = true});
  const QuantityFormat format = quantity_format(view, graph);
  const auto cost = [&](std::int64_t value) {
    return fmt::format("{} ({})", format(value), base::trim(format_percentage(value, view.total)));
  };

  out << "digraph profile {\nnode [shape=box style=filled fontname=\"Helvetica\"]\n"
      << "edge [fontname=\"Helvetica\" fontsize=10]\n"
      << "legend [shape=note fillcolor=\"#f8f8f8\" fontsize=12 label=\"\"";
  for (const std::string& line : legend(view, graph)) {
    out << " + \"" << escaped(base::shortened(line, label_bytes)) << "\\l\"";
  }
  out << "]\n";

  std::int64_t largest_flat = 0;
  for (const Node& node : graph.nodes) {
    largest_flat = std::max(largest_flat, std::abs(node.flat));
  }
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const std::string own = node.flat == 0 ? "0" : cost(node.flat);
    out << fmt::format(
        "N{0} [id=\"node{0}\" label=\"{1}\\n{2}{3}\" tooltip=\"{4}\" fontsize={5:.0f} color=\"{6}\" "
        "fillcolor=\"{7}\"]\n",
        id + 1, label_of(node.name), own, node.cum == node.flat ? "" : "\\nof " + cost(node.cum),
        escaped(base::shortened(node.name, tooltip_bytes)),
        9 + 15 * std::sqrt(share_of(node.flat, largest_flat)), colour(node.cum, view.total, 1, 0.7),
        colour(node.cum, view.total, 0.25, 0.98));
  }
  for (const Edge& edge : graph.edges) {
    const double share = share_of(edge.weight, view.total);
    const std::string tooltip = base::shortened(graph.nodes[edge.caller].name, tooltip_bytes) +
                                (edge.is_indirect ? " ... " : " -> ") +
                                base::shortened(graph.nodes[edge.callee].name, tooltip_bytes);
    out << fmt::format(
        "N{} -> N{} [label=\" {}{}\" tooltip=\"{}\" weight={:.0f} penwidth={:.1f} color=\"{}\"{}]\n",
        edge.caller + 1, edge.callee + 1, format(edge.weight), edge.is_inline ? "\\n (inline)" : "",
        escaped(tooltip), 1 + 99 * share, 1 + 5 * share, colour(edge.weight, view.total, 1, 0.7),
        edge.is_indirect ? " style=dotted" : "");
  }
  out << "}\n";
}

std::string draw_graph(const View& view, const std::string& format) {
  if (!base::find_program("dot")) {
    throw Error(
        "drawing the call graph needs Graphviz, and its program dot is not on the PATH; install the "
        "package graphviz, or write --dot and draw it elsewhere");
  }
  std::ostringstream dot;
  write_dot(view, dot);
  base::ProcessResult result = base::run_process({.arguments = {"dot", "-T" + format}, .input = dot.str()});
  if (result.status != 0) {
    throw Error(fmt::format("Graphviz's dot failed with status {}: {}; try a lower --nodecount",
                            result.status, base::shortened(base::trim(result.errors), 500)));
  }
  return std::move(result.output);
}

}  // namespace pprofkit::report
