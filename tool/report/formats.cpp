#include "report/formats.hpp"

#include <pprofkit/profile/error.hpp>

#include <algorithm>
#include <array>
#include <ostream>

namespace pprofkit::report {
namespace {

constexpr std::array formats{
    Format{"text", "A table of the costliest functions (the default)", write_top},
    Format{"top", "The same as --text", write_top},
    Format{"tree", "Each function with its callers and callees", write_tree},
    Format{"peek", "The callers and callees of matching functions", write_peek, true},
    Format{"list", "The source of matching functions, with the cost of each line", write_list, true},
    Format{"traces", "Every sample's stack and labels", write_traces},
    Format{"tags", "The cost of each label's values", write_tags},
    Format{"raw", "The whole profile as text", write_raw},
    Format{"dot", "The call graph, in Graphviz's language", write_dot},
    Format{"svg", "The call graph as SVG (needs Graphviz)",
           [](const analysis::View& view, std::ostream& out) { out << draw_graph(view, "svg"); }},
    Format{"png", "The call graph as PNG (needs Graphviz)",
           [](const analysis::View& view, std::ostream& out) { out << draw_graph(view, "png"); }, false,
           true},
    Format{"pdf", "The call graph as PDF (needs Graphviz)",
           [](const analysis::View& view, std::ostream& out) { out << draw_graph(view, "pdf"); }, false,
           true},
    Format{"callgrind", "For KCachegrind and callgrind_annotate", write_callgrind},
    Format{"folded", "Folded stacks, for flame graph tools", write_folded},
    Format{"speedscope", "For speedscope, with a profile for each sample type", write_speedscope},
    Format{"json", "The table of --text as JSON, with exact values and calls", write_json},
    Format{"proto", "A pprof file: merged, symbolized and filtered", write_proto, false, true},
};

}  // namespace

std::span<const Format> all_formats() {
  return formats;
}

const Format& find_format(std::string_view name) {
  const auto found = std::ranges::find(formats, name, &Format::name);
  if (found == formats.end()) {
    throw Error("there is no report format \"" + std::string(name) + "\"");
  }
  return *found;
}

}  // namespace pprofkit::report
