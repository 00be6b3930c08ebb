#include "parse/describe.hpp"

#include <algorithm>

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>

#include "parse/declared_names.hpp"
#include "parse/returns.hpp"

namespace pprofkit::instrument {
namespace {

using llvm::dyn_cast;
using llvm::dyn_cast_or_null;
using llvm::isa;

// Since C++17 clang calls every lambda constexpr that could be, so only what is written counts.
std::string_view constant_evaluation_obstacle(const clang::FunctionDecl& declaration) {
  if (declaration.isConsteval()) {
    return obstacle::immediate;
  }
  const auto* lambda = lambda_of(declaration);
  if (lambda == nullptr) {
    return declaration.isConstexpr() ? obstacle::constant : "";
  }
  const auto* outer = dyn_cast<clang::FunctionDecl>(lambda->getDeclContext());
  const bool is_in_constant = outer != nullptr && !constant_evaluation_obstacle(*outer).empty();
  return is_in_constant ? obstacle::constant_lambda : "";
}

void for_each_statement(const clang::Stmt* body, const std::function<void(const clang::Stmt&)>& visit) {
  std::vector<const clang::Stmt*> pending{body};
  while (!pending.empty()) {
    const clang::Stmt* statement = pending.back();
    pending.pop_back();
    if (statement != nullptr && !isa<clang::LambdaExpr>(statement)) {
      visit(*statement);
      pending.insert(pending.end(), statement->child_begin(), statement->child_end());
    }
  }
}

bool is_forced_tail_call(const clang::Stmt& statement) {
  const auto* attributed = dyn_cast<clang::AttributedStmt>(&statement);
  return attributed != nullptr && clang::hasSpecificAttr<clang::MustTailAttr>(attributed->getAttrs());
}

// Empty unless the type is an enumeration.
Enumerators enumerators_of(clang::QualType type) {
  Enumerators enumerators;
  const auto* enumeration = dyn_cast_or_null<clang::EnumDecl>(type.getNonReferenceType()->getAsTagDecl());
  if (enumeration != nullptr && !enumeration->isDependentType()) {
    for (const clang::EnumConstantDecl* constant : enumeration->enumerators()) {
      const auto number = static_cast<std::int64_t>(constant->getInitVal().extOrTrunc(64).getZExtValue());
      enumerators.emplace(number, constant->getNameAsString());
    }
  }
  return enumerators;
}

void answer_type_query(const clang::Stmt& statement, std::map<std::string, Enumerators>& enumerations) {
  const auto* label = dyn_cast<clang::LabelStmt>(&statement);
  if (label == nullptr || !std::string_view(label->getName()).starts_with(type_query_prefix)) {
    return;
  }
  if (const auto* value = dyn_cast<clang::Expr>(label->getSubStmt())) {
    enumerations[label->getName()] = enumerators_of(value->IgnoreUnlessSpelledInSource()->getType());
  }
}

// The last token that has to stay first in the block: its brace, or the end of its __label__ declarations.
clang::SourceLocation end_of_preamble(const clang::CompoundStmt& block) {
  clang::SourceLocation end = block.getLBracLoc();
  for (const clang::Stmt* statement : block.body()) {
    const auto* declarations = dyn_cast<clang::DeclStmt>(statement);
    if (declarations == nullptr || !isa<clang::LabelDecl>(*declarations->decl_begin())) {
      break;
    }
    end = declarations->getEndLoc();
  }
  return end;
}

// The floating-point pragmas are only allowed at the start of a block.
std::size_t skip_leading_pragmas(llvm::StringRef text, std::size_t offset) {
  for (std::size_t at = offset; at < text.size();) {
    const std::string_view rest = text.substr(at).ltrim();
    at = text.size() - rest.size();
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const auto has = [&](std::string_view word) { return line.find(word) != std::string_view::npos; };
    if (rest.starts_with("/*")) {
      at = std::min(text.find("*/", at), text.size()) + 2;
    } else if (rest.starts_with("//")) {
      at += line.size();
    } else if (rest.starts_with('#') && has("pragma") &&
               (has("STDC") || has("clang fp") || has("float_control"))) {
      at += line.size() + 1;
      offset = at;
    } else {
      break;
    }
  }
  return offset;
}

const clang::CompoundStmt* block_of(const clang::Stmt* body) {
  if (const auto* coroutine = dyn_cast_or_null<clang::CoroutineBodyStmt>(body)) {
    return block_of(coroutine->getBody());
  }
  const auto* attempt = dyn_cast_or_null<clang::CXXTryStmt>(body);
  return attempt != nullptr ? attempt->getTryBlock() : dyn_cast_or_null<clang::CompoundStmt>(body);
}

void find_place(const clang::Stmt& body, const clang::SourceManager& sources, clang::FileID file,
                Function& function) {
  const clang::CompoundStmt* block = block_of(&body);
  if (block == nullptr) {
    function.obstacle = "its body is not a block";
    return;
  }
  const clang::SourceLocation place = end_of_preamble(*block);
  if (place.isMacroID()) {
    function.obstacle = obstacle::macro;
  } else if (sources.getFileID(place) != file) {
    function.obstacle = "its body is in another file than its name";
  } else {
    const llvm::StringRef text = sources.getBufferData(file);
    const std::size_t offset = sources.getFileOffset(place);
    const bool is_digraph = text[offset] == '<';
    function.offset = skip_leading_pragmas(text, offset + (is_digraph ? 2 : 1));
  }
}

}  // namespace

Function describe_head(const clang::FunctionDecl& declaration) {
  Function function;
  std::vector<Scope> scopes = scopes_of(declaration);
  set_names(scopes, function);
  if (isa<clang::CXXMethodDecl>(declaration) && lambda_of(declaration) == nullptr) {
    scopes.pop_back();
    for (const Scope& scope : scopes) {
      function.class_name += (function.class_name.empty() || scope.name.empty() ? "" : "::") + scope.name;
    }
  }
  const clang::SourceManager& sources = declaration.getASTContext().getSourceManager();
  function.line = sources.getExpansionLineNumber(declaration.getLocation());
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&declaration);
  function.is_const = method != nullptr && method->isConst();
  for (const auto* annotation : declaration.specific_attrs<clang::AnnotateAttr>()) {
    function.is_marked |= annotation->getAnnotation() == "pprofkit";
  }
  function.is_main = declaration.isMain();
  return function;
}

std::size_t body_offset(const clang::FunctionDecl& declaration) {
  const clang::CompoundStmt* block = declaration.isDefaulted() ? nullptr : block_of(declaration.getBody());
  if (block == nullptr || block->getLBracLoc().isInvalid() || block->getLBracLoc().isMacroID()) {
    return 0;
  }
  return declaration.getASTContext().getSourceManager().getFileOffset(block->getLBracLoc());
}

void describe_body(const clang::FunctionDecl& declaration, Function& function,
                   std::map<std::string, Enumerators>& enumerations) {
  const clang::SourceManager& sources = declaration.getASTContext().getSourceManager();
  const clang::Stmt* body = declaration.getBody();
  function.end_line = sources.getExpansionLineNumber(declaration.getEndLoc());
  function.parameters = parameters_of(declaration);
  for (const clang::ParmVarDecl* parameter : declaration.parameters()) {
    if (Enumerators enumerators = enumerators_of(parameter->getType()); !enumerators.empty()) {
      function.enumerated_parameters[parameter->getNameAsString()] = std::move(enumerators);
    }
  }
  bool has_tail_call = false;
  for_each_statement(body, [&](const clang::Stmt& statement) {
    has_tail_call |= is_forced_tail_call(statement);
    answer_type_query(statement, enumerations);
  });

  if (declaration.isDefaulted()) {
    function.obstacle = "it is defaulted, so it has no body";
  } else if (body == nullptr) {
    function.obstacle = "it has no body of its own";
  } else if (isa<clang::CoroutineBodyStmt>(body)) {
    function.obstacle = obstacle::coroutine;
  } else if (declaration.hasAttr<clang::NakedAttr>()) {
    function.obstacle = obstacle::naked;
  } else if (has_tail_call) {
    function.obstacle = obstacle::tail_call;
  } else {
    function.obstacle = constant_evaluation_obstacle(declaration);
  }
  if (function.obstacle.empty()) {
    find_place(*body, sources, sources.getFileID(sources.getExpansionLoc(declaration.getLocation())),
               function);
  }
  if (function.obstacle.empty()) {
    function.returns = find_returns(declaration, *block_of(body), function.offset);
  }
}

void for_each_definition(const clang::Decl& declaration,
                         const std::function<bool(const clang::Decl&)>& is_relevant,
                         const std::function<void(const clang::FunctionDecl&)>& visit) {
  const clang::Decl* inner = nullptr;
  if (const auto* generic = dyn_cast<clang::TemplateDecl>(&declaration)) {
    inner = generic->getTemplatedDecl();
  } else if (const auto* befriended = dyn_cast<clang::FriendDecl>(&declaration)) {
    inner = befriended->getFriendDecl();
  }
  if (inner != nullptr) {
    for_each_definition(*inner, is_relevant, visit);
  }

  const auto* context = dyn_cast<clang::DeclContext>(&declaration);
  const auto* record = dyn_cast<clang::CXXRecordDecl>(&declaration);
  if (context == nullptr ||
      (record != nullptr && isTemplateInstantiation(record->getTemplateSpecializationKind()))) {
    return;
  }
  // A namespace of the project's may open in one file and hold another's functions, and the reverse.
  if (!context->isFileContext() && !context->isTransparentContext() && !is_relevant(declaration)) {
    return;
  }
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) {
    if (function->isImplicit() || function->isDeleted() || function->isTemplateInstantiation() ||
        !function->isThisDeclarationADefinition()) {
      return;
    }
    visit(*function);
  }
  for (const clang::Decl* member : context->decls()) {
    for_each_definition(*member, is_relevant, visit);
  }
}

}  // namespace pprofkit::instrument
