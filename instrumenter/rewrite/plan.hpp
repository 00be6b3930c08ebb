#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/command_line.hpp"
#include "compiler/preprocess.hpp"
#include "parse/protocol.hpp"
#include "select/selection.hpp"

// One compilation passes through these stages:
//
//   preprocess  ->  plan  ------------------>  mirror  -------------->  compile
//   the user's      pprofkit-parse finds the   copies of the project    the user's compiler, with the
//   compiler        functions, if any may      files, with a macro      macros defined in a header that
//                   match                      in each function         is included first
namespace pprofkit::instrument {

// After a workload's name, it enables a probe only while a trace is recorded.
inline constexpr std::string_view while_tracing = "/trace";

struct Probe {
  Kind kind = Kind::scope;
  std::string name;
  std::string key;
  std::string expression;
  std::string file;
  int line = 0;
  std::size_t offset = 0;
  std::set<std::string> workloads;      // The empty name stands for all.
  std::string automatic_pattern;        // That of the automatic rule which chose it, if any.
  Enumerators enumerators;              // If the expression is of an enumeration.
  std::vector<std::string> parameters;  // Only where there is an expression.
  Coroutine coroutine;                  // Only of that kind.
  std::string pattern;                  // Only of an allocator or a deallocator.
  std::string pool;                     // Likewise.
  Returns returns;                      // Only of an allocator.
  std::string obstacle;                 // Found before compiling.
  std::string rejection;                // The compiler's error about this very probe.
  std::string failure;                  // Whatever else kept it out of the object.

  bool is_inserted() const { return obstacle.empty() && rejection.empty() && failure.empty(); }
  bool operator==(const Probe&) const = default;
};

struct Plan {
  Invocation invocation;  // Compiles one source.
  std::string source;
  std::string product;  // The file whose removal makes the build tool compile it again.
  Selection selection;
  Vocabulary vocabulary;
  std::vector<Probe> probes;  // In the order in which they open.
  std::set<Rule> matched_rules;
  std::string parse_error;   // Why no function could be found.
  std::string syntax_error;  // Why they were found by outline.

  std::vector<Probe> inserted_probes() const;
};

// False if the file can have no probe, not even the one in main or a coroutine's.
bool may_need_probes(const Vocabulary& vocabulary, const Selection& selection);

Plan make_plan(const CommandLine& command, const Preprocessed& unit, const Selection& selection);

}  // namespace pprofkit::instrument
