#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pprofkit::instrument {

// Probes on one function open in this order, so that a task or a slice begins with its labels set.
// No rule has the first two kinds: main gets one, and every coroutine the other.
enum class Kind : std::uint8_t {
  start,
  coroutine,
  during,
  label,
  task,
  scope,
  deallocator,
  allocator,
  exclude
};

inline bool is_of_pool(Kind kind) {
  return kind == Kind::allocator || kind == Kind::deallocator;
}

inline bool has_expression(Kind kind) {
  return kind == Kind::label || is_of_pool(kind);
}

inline std::string_view kind_name(Kind kind) {
  constexpr std::string_view names[] = {"start", "coroutine",   "during",    "label",  "task",
                                        "scope", "deallocator", "allocator", "exclude"};
  return names[static_cast<int>(kind)];
}

inline std::string_view kind_keyword(Kind kind) {
  constexpr std::string_view keywords[] = {
      "", "", "DURING", "LABEL", "TASKS", "FUNCTIONS", "DEALLOCATOR", "ALLOCATOR", "EXCLUDE"};
  return keywords[static_cast<int>(kind)];
}

struct Rule {
  std::string workload;  // Empty for every workload.
  Kind kind = Kind::scope;
  std::string pattern;
  std::string key;
  std::string expression;
  bool is_automatic = false;  // Its probes are for traces alone, and it is no fault if it gives none.

  auto operator<=>(const Rule&) const = default;
};

struct Selection {
  std::vector<std::string> roots;  // Canonical.
  std::set<std::string> workloads;
  std::set<Rule> rules;

  bool operator==(const Selection&) const = default;
};

using Enumerators = std::map<std::int64_t, std::string>;

// Stands in an alias for a lambda with any number.
inline constexpr std::string_view any_lambda = "(lambda#)";

// One of the names that a pattern may give a function.
struct Alias {
  std::string name;
  // A pattern may leave out at most this many leading characters: the name of a lambda or of a local class's
  // member has to include the function around it.
  std::size_t optional_prefix = std::string::npos;
};

struct Parameter {
  std::string name;
  std::vector<std::string> types;  // The spellings of its type, the written one first.
  bool is_dependent = false;
  bool is_pack = false;
};

// Why a function can have no probe.
namespace obstacle {
inline constexpr std::string_view constant = "it is constexpr";
inline constexpr std::string_view constant_lambda = "it is a lambda in a constexpr function";
inline constexpr std::string_view immediate = "it is consteval";
inline constexpr std::string_view coroutine = "it is a coroutine whose suspensions could not all be found";
inline constexpr std::string_view suspension_in_macro = "it is a coroutine that suspends inside a macro";
inline constexpr std::string_view naked = "it is naked";
inline constexpr std::string_view tail_call = "it has a musttail call";
inline constexpr std::string_view macro = "its body comes from a macro";
inline constexpr std::string_view included_twice =
    "its file is included more than once, to define several functions from one text";
}  // namespace obstacle

// A co_await or co_yield expression, by its offsets.
struct Suspension {
  std::size_t keyword = 0;
  std::size_t operand = 0;
  std::size_t end = 0;
  bool is_yield = false;
  bool keeps_operand = false;  // It cannot be a function's argument, and costs nothing to evaluate.
  bool feeds_call = false;     // Its value goes straight into a call.

  bool operator==(const Suspension&) const = default;
};

struct Coroutine {
  std::string result;                   // Its return type, as written. Empty if the function is no coroutine.
  std::vector<Suspension> suspensions;  // In the order of their keywords.

  bool operator==(const Coroutine&) const = default;
};

using Span = std::pair<std::size_t, std::size_t>;  // From one offset to another.

// What it takes to learn the pointer that a function returns.
struct Returns {
  std::string obstacle = "clang cannot parse it, so what it returns is not known";
  std::vector<Span> stretches;     // Its body, without the functions that are defined inside.
  std::vector<Span> comma_values;  // Returned expressions that need parentheses to be assigned.

  bool operator==(const Returns&) const = default;
};

// A function definition in a project file.
struct Function {
  std::string name;
  std::vector<Alias> aliases;  // The name is among them.
  std::string file;            // Canonical.
  int line = 0;
  int end_line = 0;
  std::size_t offset = 0;  // Where a probe goes.
  std::string obstacle;    // Why it can have no probe.
  std::vector<Parameter> parameters;
  std::map<std::string, Enumerators> enumerated_parameters;
  bool is_const = false;
  bool is_marked = false;
  bool is_main = false;
  Coroutine coroutine;
  std::string class_name;  // Qualified. Empty unless it is a member.
  Returns returns;

  bool is_coroutine() const { return !coroutine.result.empty(); }
};

}  // namespace pprofkit::instrument
