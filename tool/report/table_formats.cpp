#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/pattern.hpp>
#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "analysis/graph.hpp"
#include "base/terminal.hpp"
#include "report/formats.hpp"

// The text of these follows pprof's column for column, since scripts read it.
namespace pprofkit::report {
namespace {

using namespace analysis;

constexpr std::string_view titles = "      flat  flat%   sum%        cum   cum%";

void write_legend(const View& view, const Graph& graph, std::ostream& out) {
  for (const std::string& line : legend(view, graph)) {
    out << line << '\n';
  }
}

std::string cost_columns(const Node& node, std::int64_t flat_so_far, const View& view,
                         const QuantityFormat& format) {
  return fmt::format("{:>10} {} {} {:>10} {}", format(node.flat), format_percentage(node.flat, view.total),
                     format_percentage(flat_so_far, view.total), format(node.cum),
                     format_percentage(node.cum, view.total));
}

void write_callers_and_callees(const View& view, const Graph& graph, const profile::Pattern& wanted,
                               std::ostream& out) {
  constexpr std::string_view rule =
      "----------------------------------------------------------+-------------\n";
  const QuantityFormat format = quantity_format(view, graph);
  const auto write_call = [&](const Edge& edge, const Node& node, std::size_t other) {
    out << fmt::format("{:>50} {} |   {}{}\n", format(edge.weight), format_percentage(edge.weight, node.cum),
                       printable(graph.nodes[other].name), edge.is_inline ? " (inline)" : "");
  };
  write_legend(view, graph, out);
  out << rule << titles << "   calls calls% + context\n";
  std::int64_t flat_so_far = 0;
  for (const Node& node : graph.nodes) {
    if (!wanted.is_found_in(node.name)) {
      continue;
    }
    out << rule;
    for (const std::size_t edge : node.in) {
      write_call(graph.edges[edge], node, graph.edges[edge].caller);
    }
    flat_so_far += node.flat;
    out << cost_columns(node, flat_so_far, view, format) << "                | "
        << base::styled(out, base::Style::bold, printable(node.name)) << '\n';
    for (const std::size_t edge : node.out) {
      write_call(graph.edges[edge], node, graph.edges[edge].callee);
    }
  }
  out << rule;
}

}  // namespace

void write_top(const View& view, std::ostream& out) {
  const Frames frames(view.profile, view.options);
  const Graph graph = build_graph(view, frames, {.edges = Edges::into_inlined});
  const QuantityFormat format = quantity_format(view, graph);
  write_legend(view, graph, out);
  out << base::styled(out, base::Style::bold, titles) << '\n';
  std::int64_t flat_so_far = 0;
  for (const Node& node : graph.nodes) {
    flat_so_far += node.flat;
    out << cost_columns(node, flat_so_far, view, format) << "  " << printable(node.name)
        << graph.inline_mark(node) << '\n';
  }
}

void write_tree(const View& view, std::ostream& out) {
  const Frames frames(view.profile, view.options);
  write_callers_and_callees(view, build_graph(view, frames, {.default_node_count = 80}), {"", "--tree"}, out);
}

void write_peek(const View& view, std::ostream& out) {
  const profile::Pattern wanted(view.options.pattern, "--peek");
  const Frames frames(view.profile, view.options);
  const Graph graph = build_graph(view, frames, {.trim = false});
  if (std::ranges::none_of(graph.nodes, [&](const Node& node) { return wanted.is_found_in(node.name); })) {
    throw Error("--peek: no function with samples matches \"" + printable(view.options.pattern) +
                "\"; --text --nodefraction=0 lists them all");
  }
  write_callers_and_callees(view, graph, wanted, out);
}

}  // namespace pprofkit::report
