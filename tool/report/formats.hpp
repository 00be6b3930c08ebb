#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

#include "analysis/view.hpp"

namespace pprofkit::report {

struct Format {
  std::string_view name;
  std::string_view help;
  void (*write)(const analysis::View& view, std::ostream& out);
  bool takes_pattern = false;  // In analysis::Options::pattern.
  bool is_binary = false;      // Not for a terminal.
  void (*write_as_json)(const analysis::View& view, std::ostream& out) = nullptr;  // Every table has one.
};

std::span<const Format> all_formats();
// Throws Error if there is none of that name.
const Format& find_format(std::string_view name);

void write_top(const analysis::View& view, std::ostream& out);
void write_tree(const analysis::View& view, std::ostream& out);
void write_peek(const analysis::View& view, std::ostream& out);
void write_traces(const analysis::View& view, std::ostream& out);
void write_tags(const analysis::View& view, std::ostream& out);
void write_list(const analysis::View& view, std::ostream& out);
void write_disasm(const analysis::View& view, std::ostream& out);
void write_raw(const analysis::View& view, std::ostream& out);
void write_dot(const analysis::View& view, std::ostream& out);
void write_callgrind(const analysis::View& view, std::ostream& out);
void write_folded(const analysis::View& view, std::ostream& out);
void write_speedscope(const analysis::View& view, std::ostream& out);
void write_json(const analysis::View& view, std::ostream& out);
void write_peek_json(const analysis::View& view, std::ostream& out);
void write_traces_json(const analysis::View& view, std::ostream& out);
void write_tags_json(const analysis::View& view, std::ostream& out);
void write_list_json(const analysis::View& view, std::ostream& out);
void write_disasm_json(const analysis::View& view, std::ostream& out);
void write_proto(const analysis::View& view, std::ostream& out);

// The call graph as Graphviz draws it, in one of its formats: "svg", "png", "pdf" and so on. Throws Error if
// Graphviz is not installed.
std::string draw_graph(const analysis::View& view, const std::string& format);

}  // namespace pprofkit::report
