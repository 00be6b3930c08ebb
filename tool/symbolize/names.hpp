#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pprofkit::symbolize {

enum class NameStyle : std::uint8_t {
  brief,      // db::Table::get
  templates,  // db::Table<int>::get
  full,       // db::Table<int>::get(Key const&) const
  mangled,    // As given.
};

// Whether it starts as a symbol of C++ or Rust does.
bool is_mangled(std::string_view name);

// Takes a mangled or a demangled name. One that is not C++ or Rust (C, Go, Java) is returned as it is. In the
// two shorter styles a lambda reads {lambda#1} with either compiler, and a clone such as _Z1fv.cold reads as
// f. So do the parts into which a compiler splits a coroutine.
std::string readable_name(std::string_view name, NameStyle style = NameStyle::brief);

// The system name in another style, with its lambdas numbered as in the brief name that a profile holds.
std::string restyled_name(std::string_view system_name, std::string_view brief_name, NameStyle style);

}  // namespace pprofkit::symbolize
