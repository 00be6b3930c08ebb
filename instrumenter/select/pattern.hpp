#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "select/selection.hpp"

namespace pprofkit::instrument {

inline constexpr std::string_view file_prefix = "file:";

bool has_wildcard(std::string_view pattern);

// The whole text against *, ? and \. Brackets are ordinary characters, as in operator[].
bool matches_wildcards(std::string_view pattern, const std::string& text);

bool matches_file(std::string_view pattern, const std::string& file, const std::vector<std::string>& roots);
bool matches(std::string_view pattern, const Function& function, const std::vector<std::string>& roots);

// As matches, for a function whose parameters are not known yet.
bool may_match(std::string_view pattern, const Function& function, const std::vector<std::string>& roots);

// Whether it spells out a name, rather than choosing by wildcard or by file.
bool names_functions(std::string_view pattern);

// Whether the pattern could match a lambda or a local class in the function's body.
bool may_match_inside(std::string_view pattern, const Function& function);

// Throws Error if the rule cannot become code.
void validate(const Rule& rule);

}  // namespace pprofkit::instrument
