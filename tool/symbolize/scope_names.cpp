#include "symbolize/scope_names.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include <llvm/DebugInfo/DWARF/DWARFUnit.h>

#include "symbolize/names.hpp"

namespace pprofkit::symbolize {
namespace {

namespace dwarf = llvm::dwarf;

bool is_class(Entry entry) {
  const dwarf::Tag tag = entry.tag();
  return tag == dwarf::DW_TAG_structure_type || tag == dwarf::DW_TAG_class_type ||
         tag == dwarf::DW_TAG_union_type;
}

// Clang writes a lambda's type as a class without a name, gcc as a structure with made-up members.
bool is_lambda(Entry entry) {
  if (!is_class(entry) || !(entry.short_name().empty() || entry.short_name().starts_with("<lambda"))) {
    return false;
  }
  return entry.tag() == dwarf::DW_TAG_class_type ||
         llvm::any_of(entry.die().children(), [&](llvm::DWARFDie member) {
           const std::string_view name = entry.beside(member).short_name();
           return name.starts_with("~<lambda") ||
                  (name.starts_with("operator()") && member.find(dwarf::DW_AT_artificial));
         });
}

// The functions, classes and namespaces around a declaration, innermost first.
std::vector<Entry> scopes_around(Entry entry) {
  // Damaged links may lead in a circle.
  constexpr int deepest_nesting = 256;
  std::vector<Entry> scopes;
  Entry scope = entry.declaration().parent();
  for (int depth = 0; scope && depth < deepest_nesting; ++depth) {
    if (is_class(scope) || scope.die().isSubroutineDIE() || scope.tag() == dwarf::DW_TAG_namespace) {
      scopes.push_back(scope);
    }
    scope = scope.declaration().parent();
  }
  return scopes;
}

// The number in the mangled name of a lambda's member is at most its place in the source. It reveals earlier
// lambdas that left no debug information. Clang's "$_N" follows the order of code generation, and tells
// nothing.
unsigned least_number(std::string_view mangled) {
  if (mangled.find("$_") != std::string_view::npos) {
    return 1;
  }
  const std::string name = readable_name(mangled);
  const std::size_t mark = name.rfind('#');
  return mark == std::string::npos ? 1 : std::strtoul(name.c_str() + mark + 1, nullptr, 10);
}

struct Lambda {
  Entry type;
  unsigned least_number = 1;
  std::string variable;
  std::string mangled_call;
};

// Those of the unit that holds the entry.
std::map<std::uint64_t, Lambda> lambdas_in(Entry any) {
  llvm::DWARFUnit& unit = *any.die().getDwarfUnit();
  std::map<std::uint64_t, Lambda> lambdas;
  for (const llvm::DWARFDebugInfoEntry& raw : unit.dies()) {
    if (const Entry entry = any.beside({&unit, &raw}); is_lambda(entry)) {
      lambdas[entry.die().getOffset()].type = entry;
    }
  }
  const auto lambda_at = [&](Entry type) {
    const auto found =
        type && type.die().getDwarfUnit() == &unit ? lambdas.find(type.die().getOffset()) : lambdas.end();
    return found == lambdas.end() ? nullptr : &found->second;
  };
  for (const llvm::DWARFDebugInfoEntry& raw : unit.dies()) {
    const Entry entry = any.beside({&unit, &raw});
    if (entry.tag() == dwarf::DW_TAG_subprogram) {
      Lambda* lambda = lambda_at(entry.declaration().parent());
      if (lambda != nullptr && entry.short_name().starts_with("operator()") &&
          !entry.linkage_name().empty()) {
        lambda->mangled_call = entry.linkage_name();
        lambda->least_number = least_number(entry.linkage_name());
      }
    } else if (entry.tag() == dwarf::DW_TAG_variable) {
      Entry type = entry.linked(dwarf::DW_AT_type);
      if (type && type.tag() == dwarf::DW_TAG_const_type) {
        type = type.linked(dwarf::DW_AT_type);
      }
      Lambda* lambda = lambda_at(type);
      if (lambda != nullptr && lambda->variable.empty() && entry.parent().die() == type.parent().die()) {
        lambda->variable = entry.short_name();
      }
    }
  }
  return lambdas;
}

// Clang records no column, but numbers the lambdas of one line from left to right.
auto place_of(const Lambda& lambda) {
  return std::tuple(
      lambda.type.line(), dwarf::toUnsigned(lambda.type.die().find(dwarf::DW_AT_decl_column), 0),
      lambda.mangled_call.find("$_") == std::string::npos
          ? 0
          : std::strtoul(lambda.mangled_call.c_str() + lambda.mangled_call.rfind("$_") + 2, nullptr, 10),
      lambda.type.die().getOffset());
}

std::map<std::uint64_t, std::string> name_lambdas(Entry any) {
  std::map<std::uint64_t, std::string> names;
  std::map<std::uint64_t, std::vector<Lambda>> by_scope;
  for (const auto& [offset, lambda] : lambdas_in(any)) {
    const std::vector<Entry> scopes = scopes_around(lambda.type);
    if (!lambda.variable.empty() && (scopes.empty() || !scopes.front().die().isSubroutineDIE())) {
      names[offset] = lambda.variable + "::{lambda#1}";
    } else {
      by_scope[scopes.empty() ? 0 : scopes.front().declaration().die().getOffset()].push_back(lambda);
    }
  }
  for (auto& [scope, siblings] : by_scope) {
    std::ranges::sort(siblings, {}, place_of);
    unsigned number = 0;
    for (const Lambda& lambda : siblings) {
      number = std::max(number + 1, lambda.least_number);
      names[lambda.type.die().getOffset()] = "{lambda#" + std::to_string(number) + "}";
    }
  }
  return names;
}

}  // namespace

bool ScopeNames::is_in_lambda(Entry function) {
  return std::ranges::any_of(scopes_around(function), is_lambda);
}

std::uint64_t ScopeNames::start_line(Entry function) {
  const std::uint64_t line = function.line();
  const Entry owner = function.declaration().parent();
  return line == 0 && is_lambda(owner) ? owner.line() : line;
}

std::string ScopeNames::qualified_name(Entry function) {
  std::string name(function.short_name());
  if (name.empty()) {
    return name;
  }
  for (const Entry scope : scopes_around(function)) {
    if (scope.die().isSubroutineDIE() && !scope.linkage_name().empty() && !is_in_lambda(scope)) {
      return readable_name(scope.linkage_name(), NameStyle::templates) + "::" + name;
    }
    if (const std::string part = name_of(scope); !part.empty()) {
      name.insert(0, part + "::");
    }
  }
  return name;
}

std::string ScopeNames::name_of(Entry scope) {
  if (is_lambda(scope)) {
    const auto [known, is_new] = lambdas_.try_emplace(scope.die().getDwarfUnit());
    if (is_new) {
      known->second = name_lambdas(scope);
    }
    return known->second[scope.die().getOffset()];
  }
  const std::string_view name = scope.short_name();
  return std::string(name.empty() && scope.tag() == dwarf::DW_TAG_namespace ? "(anonymous namespace)" : name);
}

}  // namespace pprofkit::symbolize
