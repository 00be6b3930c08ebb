#pragma once

#include <string>
#include <string_view>

#include "select/selection.hpp"

namespace pprofkit::instrument {

// One spelling for the many of a type: "const char *" and "char const*", "unsigned" and "unsigned int".
std::string normal_type(std::string_view type);

// Takes a list such as "(const Key&, int)". Leading qualifiers of the types can be left out. If the list is
// an instantiation's, anything fits a parameter that depends on a template's.
bool fits_parameters(std::string_view list, bool is_instantiation, const std::vector<Parameter>& parameters);

}  // namespace pprofkit::instrument
