#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "select/selection.hpp"

// What pprofkit-parse reads on its standard input and writes on its standard output.
namespace pprofkit::instrument {

// Stands in the arguments for the folder of clang's own headers, which only pprofkit-parse knows.
inline constexpr std::string_view clang_headers_placeholder = "<clang headers>";

// The expression of a statement whose label starts with this has its type looked up.
inline constexpr std::string_view type_query_prefix = "pprofkit_type_of_";

using LineRange = std::pair<int, int>;

struct ParseRequest {
  std::vector<std::string> arguments;
  Selection selection;
  std::set<std::string> project_files;
  std::map<std::string, std::string> replaced_files;
  bool is_cxx = false;
  bool skips_parse = false;  // The functions come from an outline alone.
  bool has_marker = false;
  bool has_coroutines = false;
  bool list_all = false;  // Otherwise only main, coroutines, and what is marked or matches a rule.
};

struct ParseResult {
  std::vector<Function> functions;
  std::map<std::string, Enumerators> enumerations;  // By statement label.
  // By project file: from each directive at which clang began to skip, to the one at which it stopped.
  std::map<std::string, std::vector<LineRange>> hidden_lines;
  std::string first_error;    // In a project file, or one that ended the parse.
  bool is_cut_short = false;  // By a missing header, an unknown flag or a crash.
  bool is_unread = false;     // Not even an outline could be made.
};

std::string encode(const ParseRequest& request);
std::string encode(const ParseResult& result);
ParseRequest decode_parse_request(const std::string& bytes);
ParseResult decode_parse_result(const std::string& bytes);

}  // namespace pprofkit::instrument
