#include "parse/find_functions.hpp"

#include <algorithm>

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>

#include "outline/outline.hpp"
#include "parse/clang_run.hpp"
#include "parse/declared_names.hpp"
#include "parse/describe.hpp"
#include "select/pattern.hpp"

namespace pprofkit::instrument {
namespace {

bool any_pattern(const Selection& selection, const std::function<bool(const std::string&)>& fits) {
  return std::ranges::any_of(
      selection.rules, [&](const Rule& rule) { return rule.kind != Kind::exclude && fits(rule.pattern); });
}

bool is_wanted(const Function& function, const Selection& selection) {
  return function.is_main || function.is_marked || any_pattern(selection, [&](const std::string& pattern) {
           return may_match(pattern, function, selection.roots);
         });
}

class Finder : public clang::ASTConsumer {
 public:
  Finder(const ParseRequest& request, ProjectFiles& files, ParseResult& result,
         std::vector<Definition>& found)
      : request_(request), files_(files), result_(result), found_(found) {}

  bool shouldSkipFunctionBody(clang::Decl* declaration) override {
    const clang::FunctionDecl* definition = declaration->getAsFunction();
    if (definition == nullptr || file_of(*definition).empty()) {
      return true;
    }
    const Function function = describe(*definition);
    return !request_.has_marker && !is_wanted(function, request_.selection) &&
           !any_pattern(request_.selection,
                        [&](const std::string& pattern) { return may_match_inside(pattern, function); });
  }

  void HandleTranslationUnit(clang::ASTContext& context) override {
    std::vector<const clang::FunctionDecl*> definitions;
    for_each_definition(
        *context.getTranslationUnitDecl(),
        [&](const clang::Decl& declaration) { return !file_of(declaration).empty(); },
        [&](const clang::FunctionDecl& definition) {
          definitions.push_back(&definition);
          inclusions_[place_of(definition)].insert(inclusion_of(definition).first);
        });
    for (const clang::FunctionDecl* definition : definitions) {
      // Clang has made up the types that it does not know.
      if (!definition->isInvalidDecl()) {
        report(*definition);
      }
    }
  }

 private:
  using Place = std::pair<std::string, unsigned>;

  void report(const clang::FunctionDecl& declaration) {
    Function function = describe(declaration);
    const std::size_t brace = body_offset(declaration);
    if (brace != 0 || is_wanted(function, request_.selection)) {
      describe_body(declaration, function, result_.enumerations);
      if (inclusions_[place_of(declaration)].size() > 1) {
        function.obstacle = obstacle::included_twice;
      }
    }
    found_.push_back({std::move(function), scopes_of(declaration), brace});
  }

  const std::string& file_of(const clang::Decl& declaration) {
    return files_.at(declaration.getASTContext().getSourceManager(), declaration.getLocation());
  }

  static std::pair<clang::FileID, unsigned> inclusion_of(const clang::Decl& declaration) {
    return declaration.getASTContext().getSourceManager().getDecomposedExpansionLoc(
        declaration.getLocation());
  }

  Place place_of(const clang::Decl& declaration) {
    return {file_of(declaration), inclusion_of(declaration).second};
  }

  Function describe(const clang::FunctionDecl& definition) {
    Function function = describe_head(definition);
    function.file = file_of(definition);
    return function;
  }

  const ParseRequest& request_;
  ProjectFiles& files_;
  ParseResult& result_;
  std::vector<Definition>& found_;
  std::map<Place, std::set<clang::FileID>> inclusions_;
};

}  // namespace

ParseResult find_functions(const ParseRequest& request) {
  ParseResult result;
  std::vector<Definition> parsed;
  ClangRun parser(request, result);
  if (!request.skips_parse) {
    parser.parse(std::make_unique<Finder>(request, parser.files(), result, parsed));
  }
  std::vector<Definition> outlined;
  if (request.skips_parse || request.has_coroutines || parser.has_errors()) {
    ClangRun preprocessor(request, result);
    const Tokens tokens(preprocessor.preprocess());
    result.is_unread = tokens.size() == 0;
    outlined = outline(tokens, request.is_cxx);
  }
  result.functions = merge(std::move(outlined), std::move(parsed));
  std::erase_if(result.functions, [&](const Function& function) {
    return !request.list_all && !function.is_coroutine() && !is_wanted(function, request.selection);
  });
  return result;
}

}  // namespace pprofkit::instrument
