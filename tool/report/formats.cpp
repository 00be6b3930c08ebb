#include "report/formats.hpp"

#include <pprofkit/profile/error.hpp>

#include <algorithm>
#include <array>
#include <ostream>

namespace pprofkit::report {
namespace {

constexpr std::array formats{
    Format{"text", "A table of the costliest functions (the default)", write_top, false, false, write_json},
    Format{"top", "The same as --text", write_top, false, false, write_json},
    Format{"tree", "Each function with its callers and callees", write_tree, false, false, write_json},
    Format{"peek", "The callers and callees of matching functions", write_peek, true, false, write_peek_json},
    Format{"list", "The source of matching functions, with the cost of each line", write_list, true, false,
           write_list_json},
    Format{"disasm", "The instructions of matching functions, with the cost of each", write_disasm, true,
           false, write_disasm_json},
    Format{"traces", "Every sample's stack and labels", write_traces, false, false, write_traces_json},
    Format{"tags", "The cost of each label's values", write_tags, false, false, write_tags_json},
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
    Format{
        "json",
        "The table of --text, or of another format that is given too, as JSON with exact values and errors",
        write_json},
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
