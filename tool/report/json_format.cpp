#include <fmt/core.h>

#include <ostream>

#include "analysis/graph.hpp"
#include "base/json_text.hpp"
#include "report/formats.hpp"

namespace pprofkit::report {

using namespace analysis;

void write_json(const View& view, std::ostream& out) {
  constexpr int format_version = 1;
  const Frames frames(view.profile, view.options);
  const Graph graph = build_graph(view, frames, {});
  out << fmt::format(R"({{"version":{},"type":{},"unit":{},"total":{},"time_ns":{},"duration_ns":{},)"
                     "\"trimmed_nodes\":{},\n\"nodes\":[\n",
                     format_version, base::json_string(view.type().type), base::json_string(view.type().unit),
                     view.total, view.profile.time_nanos, view.profile.duration_nanos,
                     graph.dropped_nodes + graph.nodes_before_count - graph.nodes.size());
  base::Separator between_nodes;
  for (const Node& node : graph.nodes) {
    const Frame& frame = frames[node.frame];
    out << between_nodes()
        << fmt::format(R"({{"name":{},"flat":{},"cum":{})", base::json_string(node.name), node.flat, node.cum)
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

}  // namespace pprofkit::report
