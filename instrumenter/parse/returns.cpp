#include "parse/returns.hpp"

#include <algorithm>

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

namespace pprofkit::instrument {
namespace {

class ReturnFinder {
 public:
  ReturnFinder(const clang::ASTContext& context, const clang::CompoundStmt& block)
      : context_(context),
        sources_(context.getSourceManager()),
        file_(sources_.getFileID(block.getLBracLoc())) {}

  void visit(const clang::Stmt* body) {
    for (std::vector pending{body}; !pending.empty();) {
      const clang::Stmt* statement = pending.back();
      pending.pop_back();
      if (statement == nullptr) {
        continue;
      }
      if (const auto* lambda = llvm::dyn_cast<clang::LambdaExpr>(statement)) {
        leave_out(lambda->getSourceRange());
        continue;
      }
      if (const auto* declarations = llvm::dyn_cast<clang::DeclStmt>(statement)) {
        std::ranges::for_each(declarations->decls(), [this](const clang::Decl* each) { visit(*each); });
      } else if (const auto* exit = llvm::dyn_cast<clang::ReturnStmt>(statement)) {
        visit(*exit);
      }
      pending.insert(pending.end(), statement->child_begin(), statement->child_end());
    }
  }

  bool has_returned_value() const { return has_returned_value_; }

  Returns result(std::size_t begin, clang::SourceLocation closing_brace) {
    if (!is_written_here(closing_brace)) {
      return {.obstacle = "its body ends in a macro"};
    }
    if (!obstacle_.empty()) {
      return {.obstacle = obstacle_};
    }
    Returns returns{.obstacle = "", .comma_values = comma_values_};
    std::ranges::sort(inner_);
    for (const Span& inner : inner_) {
      if (std::ranges::any_of(keywords_,
                              [&](std::size_t at) { return at >= inner.first && at < inner.second; })) {
        return {.obstacle = "it returns from a macro that also holds a lambda or a class"};
      }
      if (inner.first >= begin) {
        returns.stretches.emplace_back(begin, inner.first);
        begin = inner.second;
      }
    }
    returns.stretches.emplace_back(begin, sources_.getFileOffset(closing_brace));
    return returns;
  }

 private:
  bool is_written_here(clang::SourceLocation place) const {
    return place.isFileID() && sources_.getFileID(place) == file_;
  }

  // With the whole of any macro at either end.
  Span span_of(clang::SourceRange range) const {
    const clang::CharSourceRange whole = sources_.getExpansionRange(range);
    return {sources_.getFileOffset(whole.getBegin()),
            sources_.getFileOffset(whole.getEnd()) +
                clang::Lexer::MeasureTokenLength(whole.getEnd(), sources_, context_.getLangOpts())};
  }

  // A lambda or a class has returns of its own. A macro that holds one is left out whole.
  void leave_out(clang::SourceRange range) {
    if (is_written_here(sources_.getExpansionLoc(range.getBegin()))) {
      inner_.push_back(span_of(range));
    }
  }

  void visit(const clang::Decl& declaration) {
    const auto* type = llvm::dyn_cast<clang::CXXRecordDecl>(&declaration);
    if (type != nullptr && type->isThisDeclarationADefinition()) {
      leave_out(type->getSourceRange());
    }
  }

  void visit(const clang::ReturnStmt& exit) {
    const clang::Expr* value = exit.getRetValue() != nullptr ? exit.getRetValue()->IgnoreImplicit() : nullptr;
    has_returned_value_ |= value != nullptr;
    if (const auto keyword = sources_.getExpansionLoc(exit.getReturnLoc()); is_written_here(keyword)) {
      keywords_.push_back(sources_.getFileOffset(keyword));
    }
    const auto* plain = llvm::dyn_cast_or_null<clang::BinaryOperator>(value);
    const auto* overloaded = llvm::dyn_cast_or_null<clang::CXXOperatorCallExpr>(value);
    if ((plain == nullptr || !plain->isCommaOp()) &&
        (overloaded == nullptr || overloaded->getOperator() != clang::OO_Comma)) {
      return;
    }
    if (is_written_here(exit.getReturnLoc())) {
      comma_values_.push_back(span_of(value->getSourceRange()));
    } else {
      obstacle_ = "one of its macros returns a comma expression that has no parentheses";
    }
  }

  const clang::ASTContext& context_;
  const clang::SourceManager& sources_;
  clang::FileID file_;
  std::vector<Span> inner_;
  std::vector<Span> comma_values_;
  std::vector<std::size_t> keywords_;
  std::string obstacle_;
  bool has_returned_value_ = false;
};

}  // namespace

Returns find_returns(const clang::FunctionDecl& function, const clang::CompoundStmt& block,
                     std::size_t offset) {
  const clang::QualType type = function.getReturnType();
  // For a template the compiler decides.
  if (!type->isDependentType() && !type->isUndeducedType() && !type->isObjectPointerType()) {
    return {.obstacle = "it returns " + type.getAsString(function.getASTContext().getPrintingPolicy()) +
                        ", which is not a pointer to memory"};
  }
  if (const auto* attempt = llvm::dyn_cast<clang::CXXTryStmt>(function.getBody())) {
    ReturnFinder handlers(function.getASTContext(), block);
    for (unsigned index = 0; index < attempt->getNumHandlers(); ++index) {
      handlers.visit(attempt->getHandler(index));
    }
    if (handlers.has_returned_value()) {
      return {.obstacle = "it returns from a handler of its function-try-block"};
    }
  }
  ReturnFinder finder(function.getASTContext(), block);
  finder.visit(&block);
  return finder.result(offset, block.getRBracLoc());
}

}  // namespace pprofkit::instrument
