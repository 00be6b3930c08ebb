#include "parse/declared_names.hpp"

#include <algorithm>

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/QualTypeNames.h>
#include <clang/Basic/SourceManager.h>

namespace pprofkit::instrument {
namespace {

using llvm::dyn_cast;
using llvm::isa;

std::string variable_holding(const clang::CXXRecordDecl& lambda) {
  for (const clang::Decl* sibling : lambda.getDeclContext()->decls()) {
    const auto* variable = dyn_cast<clang::VarDecl>(sibling);
    if (variable == nullptr || variable->getInit() == nullptr) {
      continue;
    }
    const auto* value = dyn_cast<clang::LambdaExpr>(variable->getInit()->IgnoreUnlessSpelledInSource());
    if (value != nullptr && value->getLambdaClass() == &lambda) {
      return variable->getNameAsString();
    }
  }
  return "";
}

// In source order, with those in OpenMP regions.
void collect_lambdas(const clang::DeclContext& context, std::vector<const clang::CXXRecordDecl*>& lambdas) {
  for (const clang::Decl* member : context.decls()) {
    if (const auto* record = dyn_cast<clang::CXXRecordDecl>(member);
        record != nullptr && record->isLambda()) {
      lambdas.push_back(record);
    } else if (const auto* region = dyn_cast<clang::CapturedDecl>(member)) {
      collect_lambdas(*region, lambdas);
    }
  }
}

Scope scope_of_lambda(const clang::CXXRecordDecl& lambda) {
  const clang::DeclContext* around = lambda.getDeclContext();
  while (isa<clang::CapturedDecl>(around)) {
    around = around->getParent();
  }
  std::vector<const clang::CXXRecordDecl*> siblings;
  collect_lambdas(*around, siblings);
  const clang::SourceManager& sources = lambda.getASTContext().getSourceManager();
  const auto file_of = [&](const clang::Decl* declaration) {
    return sources.getFileID(sources.getExpansionLoc(declaration->getLocation()));
  };
  // A header's lambda must have the same name wherever it is included.
  if (around->isFileContext()) {
    std::erase_if(siblings, [&](const clang::Decl* sibling) { return file_of(sibling) != file_of(&lambda); });
  }
  const auto number = static_cast<int>(std::ranges::find(siblings, &lambda) - siblings.begin()) + 1;
  return lambda_scope(around->isFunctionOrMethod() ? number : 0, siblings.size() > 1,
                      variable_holding(lambda));
}

// Without this, std::string prints as its explicit instantiation is written.
template <typename Policy>
void print_canonical_arguments(Policy& policy) {
  if constexpr (requires { policy.PrintAsCanonical; }) {
    policy.PrintAsCanonical = true;
  } else {
    policy.PrintCanonicalTypes = true;
  }
}

// As written, by each alias on the way to the real type, and as a demangler prints it.
std::vector<std::string> spellings_of(clang::QualType type, const clang::ASTContext& context) {
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  std::vector<std::string> spellings{type.getAsString(policy)};
  if (type->isDependentType()) {
    return spellings;
  }
  for (clang::QualType step = type;; step = step.getSingleStepDesugaredType(context)) {
    spellings.push_back(clang::TypeName::getFullyQualifiedName(step, context, policy));
    if (step == step.getSingleStepDesugaredType(context)) {
      break;
    }
  }
  if (type->isReferenceType() || (type->isPointerType() && !type->isFunctionPointerType())) {
    const char* mark = type->isPointerType() ? "*" : type->isLValueReferenceType() ? "&" : "&&";
    for (const std::string& target : spellings_of(type->getPointeeType(), context)) {
      spellings.push_back(target + mark);
    }
  }
  spellings.push_back(type.getCanonicalType().getAsString(policy));
  policy.SuppressInlineNamespace = {};
  policy.SuppressDefaultTemplateArgs = false;
  policy.UsePreferredNames = false;
  print_canonical_arguments(policy);
  spellings.push_back(type.getCanonicalType().getAsString(policy));
  return spellings;
}

Scope scope_of(const clang::DeclContext& context) {
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&context)) {
    if (const auto* lambda = lambda_of(*function)) {
      return scope_of_lambda(*lambda);
    }
    if (const auto* conversion = dyn_cast<clang::CXXConversionDecl>(function)) {
      return conversion_scope(spellings_of(conversion->getConversionType(), function->getASTContext()));
    }
    if (isa<clang::CXXConstructorDecl, clang::CXXDestructorDecl>(function)) {
      const std::string type = scope_of(*function->getDeclContext()).name;
      return {.name = (isa<clang::CXXDestructorDecl>(function) ? "~" : "") + type, .is_function = true};
    }
    return {.name = function->getNameAsString(), .is_function = true};
  }
  const auto* named = dyn_cast<clang::NamedDecl>(&context);
  if (const auto* type = dyn_cast<clang::TagDecl>(&context);
      type != nullptr && type->getTypedefNameForAnonDecl()) {
    return {.other_names = {type->getTypedefNameForAnonDecl()->getNameAsString()}};
  }
  if (named == nullptr || named->getIdentifier() == nullptr) {
    return {};
  }
  const std::string name = named->getName().str();
  return context.isInlineNamespace() ? Scope{.other_names = {name}} : Scope{.name = name};
}

}  // namespace

const clang::CXXRecordDecl* lambda_of(const clang::FunctionDecl& function) {
  const auto* record = dyn_cast<clang::CXXRecordDecl>(function.getDeclContext());
  return record != nullptr && record->isLambda() ? record : nullptr;
}

std::vector<Scope> scopes_of(const clang::FunctionDecl& function) {
  std::vector<Scope> scopes;
  for (const clang::DeclContext* context = &function; context != nullptr; context = context->getParent()) {
    scopes.insert(scopes.begin(), scope_of(*context));
  }
  return scopes;
}

std::vector<Parameter> parameters_of(const clang::FunctionDecl& function) {
  std::vector<Parameter> parameters;
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    parameters.push_back({.name = parameter->getNameAsString(),
                          .types = spellings_of(parameter->getType(), function.getASTContext()),
                          .is_dependent = parameter->getType()->isDependentType(),
                          .is_pack = parameter->isParameterPack()});
  }
  if (function.isVariadic()) {
    parameters.push_back({.types = {"..."}});
  }
  return parameters;
}

}  // namespace pprofkit::instrument
