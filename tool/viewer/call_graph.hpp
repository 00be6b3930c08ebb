#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "viewer/document.hpp"

namespace pprofkit::viewer {

// The samples that pass the page's filters.
struct GraphRequest {
  profile::ValueType type;
  std::vector<StackId> stacks;
  std::vector<std::int64_t> weights;
  bool only_own_code = false;
  // Names of functions, as in page/data/reshape.js.
  std::vector<StringId> merged;
  std::vector<StringId> collapsed;
};

// As SVG. Throws Error if Graphviz is missing, or the request does not fit the tables.
std::string draw_call_graph(const Tables& tables, const GraphRequest& request);

// Draws the unfiltered graph of each sample type that is not a mere count, or notes why it cannot.
void embed_call_graphs(Document& document);

}  // namespace pprofkit::viewer
