#include "compiler/standard.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string_view>

#include "base/process.hpp"

namespace pprofkit::instrument {
namespace {

struct Standard {
  long last_date;  // A draft has a date between its predecessor's and its own.
  std::string_view name;
};

// Every supported clang knows a recent standard by its draft name.
constexpr Standard cxx_standards[] = {{199711, "++98"}, {201103, "++11"}, {201402, "++14"}, {201703, "++17"},
                                      {202002, "++20"}, {202302, "++2b"}, {999999, "++2c"}};
constexpr Standard c_standards[] = {
    {199409, "89"}, {199901, "99"}, {201112, "11"}, {201710, "17"}, {999999, "2x"}};

// 0 if it is not defined.
long macro_value(const std::string& definitions, const std::string& name) {
  const std::string start = "#define " + name + " ";
  const std::size_t at = definitions.find(start);
  return at == std::string::npos ? 0 : std::strtol(definitions.c_str() + at + start.size(), nullptr, 10);
}

}  // namespace

std::string standard_flag(const CommandLine& command) {
  const bool is_cxx = command.compiles_cxx();
  std::vector<std::string> words = command.compiler;
  for (const Argument& argument : command.arguments) {
    for (const char* start :
         {"-std=", "--std=", "-ansi", "-fcoroutines", "-fconcepts", "--config=", "-specs="}) {
      if (argument.flag.starts_with(start)) {
        append(words, argument.words);
      }
    }
  }
  append(words, {"-E", "-dM", "-x", is_cxx ? "c++" : "c", "/dev/null"});
  const auto run = base::run_process({.arguments = words, .directory = command.directory});
  if (run.status != 0) {
    return "";
  }
  long date = macro_value(run.output, is_cxx ? "__cplusplus" : "__STDC_VERSION__");
  // gcc offers these in older standards too, and clang does not.
  if (macro_value(run.output, "__cpp_impl_coroutine") + macro_value(run.output, "__cpp_concepts") != 0) {
    date = std::max(date, 202002L);
  }
  const auto standards =
      is_cxx ? std::span<const Standard>(cxx_standards) : std::span<const Standard>(c_standards);
  const auto standard =
      std::ranges::lower_bound(standards.first(standards.size() - 1), date, {}, &Standard::last_date);
  return (macro_value(run.output, "__STRICT_ANSI__") != 0 ? "-std=c" : "-std=gnu") +
         std::string(standard->name);
}

}  // namespace pprofkit::instrument
