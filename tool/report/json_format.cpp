#include "report/json_format.hpp"

#include <fmt/core.h>
#include <pprofkit/profile/pattern.hpp>

#include <map>
#include <ostream>
#include <set>

#include "analysis/graph.hpp"
#include "base/json_text.hpp"
#include "report/formats.hpp"

namespace pprofkit::report {

using namespace analysis;

std::string json_members(const View& view, const Estimate& estimate, std::string_view prefix) {
  return fmt::format(R"("{0}samples":{1:.0f},"{0}error":{2:.0f},"{0}kernel":{3:.0f})", prefix,
                     estimate.samples, view.error(estimate), estimate.kernel);
}

std::string json_members(const View& view, const FrameCost& cost) {
  return json_members(view, cost.flat, "") + "," + json_members(view, cost.cum, "cum_");
}

std::string json_opening(const View& view) {
  std::string warnings;
  base::Separator between_warnings(",");
  for (const std::string& warning : view.warnings) {
    warnings.append(between_warnings()).append(base::json_string(warning));
  }
  return fmt::format(R"({{"version":1,"type":{},"unit":{},"total":{},"samples":{:.0f},"error":{:.0f},)"
                     R"("time_ns":{},"duration_ns":{},"warnings":[{}],)",
                     base::json_string(view.type().type), base::json_string(view.type().unit), view.total,
                     view.whole.samples, view.total_error(), view.profile.time_nanos,
                     view.profile.duration_nanos, warnings);
}

namespace {

void write_graph_json(const View& view, const Frames& frames, const Graph& graph, std::ostream& out) {
  const std::vector<FrameCost> costs = frame_costs(view, frames);
  out << json_opening(view)
      << fmt::format("\"trimmed_nodes\":{},\"trimmed_edges\":{},\n\"nodes\":[\n",
                     graph.dropped_nodes + graph.nodes_before_count - graph.nodes.size(),
                     graph.dropped_edges);
  base::Separator between_nodes;
  for (const Node& node : graph.nodes) {
    const Frame& frame = frames[node.frame];
    out << between_nodes()
        << fmt::format(R"({{"name":{},"flat":{},"cum":{},{})", base::json_string(node.name), node.flat,
                       node.cum, json_members(view, costs[node.frame]))
        << (frame.function.empty() ? "" : ",\"function\":" + base::json_string(frame.function))
        << (frame.file.empty() ? "" : ",\"file\":" + base::json_string(frame.file))
        << (frame.line == 0 ? "" : fmt::format(",\"line\":{}", frame.line))
        << (frame.address == 0 ? "" : fmt::format(R"(,"address":"{:#x}")", frame.address)) << '}';
  }
  out << "],\n\"edges\":[\n";
  base::Separator between_edges;
  for (const Edge& edge : graph.edges) {
    out << between_edges()
        << fmt::format(R"({{"caller":{},"callee":{},"value":{},"inline":{},"indirect":{}}})", edge.caller,
                       edge.callee, edge.weight, edge.is_inline, edge.is_indirect);
  }
  out << "]}\n";
}

// The matching functions, with their callers and callees.
Graph neighbourhood(const Graph& graph, const profile::Pattern& wanted, const Options& options) {
  std::vector<Node> matching = graph.nodes;
  std::erase_if(matching, [&](const Node& node) { return !wanted.is_found_in(node.name); });
  Graph near{.dropped_nodes = options.trim_rows(matching)};
  std::map<FrameId, std::size_t> positions;
  const auto position_of = [&](const Node& node) {
    const auto [entry, is_new] = positions.try_emplace(node.frame, near.nodes.size());
    if (is_new) {
      near.nodes.push_back(node);
    }
    return entry->second;
  };
  std::set<std::size_t> edges;
  for (const Node& node : matching) {
    position_of(node);
    edges.insert(node.in.begin(), node.in.end());
    edges.insert(node.out.begin(), node.out.end());
  }
  for (const std::size_t index : edges) {
    Edge& edge = near.edges.emplace_back(graph.edges[index]);
    edge.caller = position_of(graph.nodes[edge.caller]);
    edge.callee = position_of(graph.nodes[edge.callee]);
  }
  near.nodes_before_count = near.nodes.size();
  return near;
}

}  // namespace

void write_json(const View& view, std::ostream& out) {
  const Frames frames(view.profile, view.options);
  write_graph_json(view, frames, build_graph(view, frames, {}), out);
}

void write_peek_json(const View& view, std::ostream& out) {
  const Frames frames(view.profile, view.options);
  write_graph_json(view, frames,
                   neighbourhood(build_graph(view, frames, {.trim = false}), {view.options.pattern, "--peek"},
                                 view.options),
                   out);
}

}  // namespace pprofkit::report
