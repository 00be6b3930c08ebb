#include "symbolize/scope_names.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include <llvm/DebugInfo/DWARF/DWARFUnit.h>

#include "symbolize/names.hpp"

namespace pprofkit::symbolize {
namespace {

namespace dwarf = llvm::dwarf;
using llvm::DWARFDie;

DWARFDie declaration_of(DWARFDie entry) {
  for (const auto link :
       {dwarf::DW_AT_abstract_origin, dwarf::DW_AT_abstract_origin, dwarf::DW_AT_specification}) {
    if (const DWARFDie target = entry.getAttributeValueAsReferencedDie(link)) {
      entry = target;
    }
  }
  return entry;
}

std::string_view short_name(DWARFDie entry) {
  const char* name = entry.getShortName();
  return name == nullptr ? "" : name;
}

bool is_class(DWARFDie entry) {
  const dwarf::Tag tag = entry.getTag();
  return tag == dwarf::DW_TAG_structure_type || tag == dwarf::DW_TAG_class_type ||
         tag == dwarf::DW_TAG_union_type;
}

// Clang writes a lambda's type as a class without a name, gcc as a structure with made-up members.
bool is_lambda(DWARFDie entry) {
  if (!is_class(entry) || !(short_name(entry).empty() || short_name(entry).starts_with("<lambda"))) {
    return false;
  }
  return entry.getTag() == dwarf::DW_TAG_class_type || llvm::any_of(entry.children(), [](DWARFDie member) {
           const std::string_view name = short_name(member);
           return name.starts_with("~<lambda") ||
                  (name.starts_with("operator()") && member.find(dwarf::DW_AT_artificial));
         });
}

// The functions, classes and namespaces around a declaration, innermost first.
std::vector<DWARFDie> scopes_around(DWARFDie entry) {
  // Damaged links may lead in a circle.
  constexpr int deepest_nesting = 256;
  std::vector<DWARFDie> scopes;
  DWARFDie scope = declaration_of(entry).getParent();
  for (int depth = 0; scope && depth < deepest_nesting; ++depth) {
    if (is_class(scope) || scope.isSubroutineDIE() || scope.getTag() == dwarf::DW_TAG_namespace) {
      scopes.push_back(scope);
    }
    scope = declaration_of(scope).getParent();
  }
  return scopes;
}

// The number in the mangled name of a lambda's member is at most its place in the source. It reveals earlier
// lambdas that left no debug information. Clang's "$_N" follows the order of code generation, and tells
// nothing.
unsigned least_number(const char* mangled) {
  if (mangled == nullptr || std::string_view(mangled).find("$_") != std::string_view::npos) {
    return 1;
  }
  const std::string name = readable_name(mangled);
  const std::size_t mark = name.rfind('#');
  return mark == std::string::npos ? 1 : std::strtoul(name.c_str() + mark + 1, nullptr, 10);
}

struct Lambda {
  DWARFDie type;
  unsigned least_number = 1;
  std::string variable;
  std::string mangled_call;
};

std::map<std::uint64_t, Lambda> lambdas_in(llvm::DWARFUnit& unit) {
  std::map<std::uint64_t, Lambda> lambdas;
  for (const llvm::DWARFDebugInfoEntry& raw : unit.dies()) {
    if (const DWARFDie entry(&unit, &raw); is_lambda(entry)) {
      lambdas[entry.getOffset()].type = entry;
    }
  }
  const auto lambda_at = [&](DWARFDie type) {
    const auto found = type ? lambdas.find(type.getOffset()) : lambdas.end();
    return found == lambdas.end() ? nullptr : &found->second;
  };
  for (const llvm::DWARFDebugInfoEntry& raw : unit.dies()) {
    const DWARFDie entry(&unit, &raw);
    if (entry.getTag() == dwarf::DW_TAG_subprogram) {
      Lambda* lambda = lambda_at(declaration_of(entry).getParent());
      if (lambda != nullptr && short_name(entry).starts_with("operator()") &&
          entry.getLinkageName() != nullptr) {
        lambda->mangled_call = entry.getLinkageName();
        lambda->least_number = least_number(entry.getLinkageName());
      }
    } else if (entry.getTag() == dwarf::DW_TAG_variable) {
      DWARFDie type = entry.getAttributeValueAsReferencedDie(dwarf::DW_AT_type);
      if (type && type.getTag() == dwarf::DW_TAG_const_type) {
        type = type.getAttributeValueAsReferencedDie(dwarf::DW_AT_type);
      }
      Lambda* lambda = lambda_at(type);
      if (lambda != nullptr && lambda->variable.empty() && entry.getParent() == type.getParent()) {
        lambda->variable = short_name(entry);
      }
    }
  }
  return lambdas;
}

// Clang records no column, but numbers the lambdas of one line from left to right.
auto place_of(const Lambda& lambda) {
  return std::tuple(
      lambda.type.getDeclLine(), dwarf::toUnsigned(lambda.type.find(dwarf::DW_AT_decl_column), 0),
      lambda.mangled_call.find("$_") == std::string::npos
          ? 0
          : std::strtoul(lambda.mangled_call.c_str() + lambda.mangled_call.rfind("$_") + 2, nullptr, 10),
      lambda.type.getOffset());
}

std::map<std::uint64_t, std::string> name_lambdas(llvm::DWARFUnit& unit) {
  std::map<std::uint64_t, std::string> names;
  std::map<std::uint64_t, std::vector<Lambda>> by_scope;
  for (const auto& [offset, lambda] : lambdas_in(unit)) {
    const std::vector<DWARFDie> scopes = scopes_around(lambda.type);
    if (!lambda.variable.empty() && (scopes.empty() || !scopes.front().isSubroutineDIE())) {
      names[offset] = lambda.variable + "::{lambda#1}";
    } else {
      by_scope[scopes.empty() ? 0 : declaration_of(scopes.front()).getOffset()].push_back(lambda);
    }
  }
  for (auto& [scope, siblings] : by_scope) {
    std::ranges::sort(siblings, {}, place_of);
    unsigned number = 0;
    for (const Lambda& lambda : siblings) {
      number = std::max(number + 1, lambda.least_number);
      names[lambda.type.getOffset()] = "{lambda#" + std::to_string(number) + "}";
    }
  }
  return names;
}

}  // namespace

bool ScopeNames::is_in_lambda(DWARFDie function) {
  return std::ranges::any_of(scopes_around(function), is_lambda);
}

std::uint64_t ScopeNames::start_line(DWARFDie function) {
  const std::uint64_t line = function.getDeclLine();
  const DWARFDie owner = declaration_of(function).getParent();
  return line == 0 && is_lambda(owner) ? owner.getDeclLine() : line;
}

std::string ScopeNames::qualified_name(DWARFDie function) {
  std::string name(short_name(function));
  if (name.empty()) {
    return name;
  }
  for (const DWARFDie scope : scopes_around(function)) {
    if (scope.isSubroutineDIE() && scope.getLinkageName() != nullptr && !is_in_lambda(scope)) {
      return readable_name(scope.getLinkageName(), NameStyle::templates) + "::" + name;
    }
    if (const std::string part = name_of(scope); !part.empty()) {
      name.insert(0, part + "::");
    }
  }
  return name;
}

std::string ScopeNames::name_of(DWARFDie scope) {
  if (is_lambda(scope)) {
    const auto [known, is_new] = lambdas_.try_emplace(scope.getDwarfUnit());
    if (is_new) {
      known->second = name_lambdas(*scope.getDwarfUnit());
    }
    return known->second[scope.getOffset()];
  }
  const std::string_view name = short_name(scope);
  return std::string(name.empty() && scope.getTag() == dwarf::DW_TAG_namespace ? "(anonymous namespace)"
                                                                               : name);
}

}  // namespace pprofkit::symbolize
