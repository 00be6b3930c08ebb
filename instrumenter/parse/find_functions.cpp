#include "parse/find_functions.hpp"

#include <algorithm>

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Tooling/Tooling.h>

#include "parse/describe.hpp"
#include "select/paths.hpp"
#include "select/pattern.hpp"

namespace pprofkit::instrument {
namespace {

class ProjectFiles {
 public:
  explicit ProjectFiles(const std::set<std::string>& files) : files_(files) {}

  // The canonical path, or nothing outside the project.
  const std::string& at(const clang::SourceManager& sources, clang::SourceLocation location) {
    location = sources.getExpansionLoc(location);
    const auto [known, is_new] = paths_.try_emplace(sources.getFileID(location));
    if (is_new && location.isValid()) {
      const std::string path = resolver_.resolve(sources.getFilename(location).str());
      known->second = files_.contains(path) ? path : "";
    }
    return known->second;
  }

 private:
  const std::set<std::string>& files_;
  FileResolver resolver_;
  std::map<clang::FileID, std::string> paths_;
};

// An error in another compiler's or a library's header does not move the project's functions, so it is passed
// over unless it ends the parse.
class FirstError : public clang::DiagnosticConsumer {
 public:
  FirstError(ProjectFiles& files, std::string& error) : files_(files), error_(error) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error || !error_.empty()) {
      return;
    }
    const clang::SourceLocation location = diagnostic.getLocation();
    if (location.isValid() && diagnostic.hasSourceManager()) {
      const clang::SourceManager& sources = diagnostic.getSourceManager();
      if (level != clang::DiagnosticsEngine::Fatal && files_.at(sources, location).empty()) {
        return;
      }
      error_ = sources.getExpansionLoc(location).printToString(sources) + ": ";
    }
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    error_ += text.str();
  }

 private:
  ProjectFiles& files_;
  std::string& error_;
};

class HiddenLines : public clang::PPCallbacks {
 public:
  HiddenLines(const clang::SourceManager& sources, ProjectFiles& files, ParseResult& result)
      : sources_(sources), files_(files), result_(result) {}

  void SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation last_directive) override {
    const std::string& file = files_.at(sources_, range.getBegin());
    const clang::FileID inclusion = sources_.getFileID(range.getBegin());
    // Only the first inclusion counts: in a later one an include guard hides everything.
    if (!file.empty() && sources_.translateFile(sources_.getFileEntryForID(inclusion)) == inclusion) {
      result_.hidden_lines[file].emplace_back(sources_.getExpansionLineNumber(range.getBegin()),
                                              sources_.getExpansionLineNumber(last_directive));
    }
  }

 private:
  const clang::SourceManager& sources_;
  ProjectFiles& files_;
  ParseResult& result_;
};

class Finder : public clang::ASTConsumer {
 public:
  Finder(const ParseRequest& request, ProjectFiles& files, ParseResult& result)
      : request_(request), files_(files), result_(result) {}

  bool shouldSkipFunctionBody(clang::Decl* declaration) override {
    const clang::FunctionDecl* definition = declaration->getAsFunction();
    if (definition == nullptr || file_of(*definition).empty()) {
      return true;
    }
    const Function function = describe(*definition);
    return !request_.has_marker && !is_wanted(function) &&
           !any_pattern([&](const std::string& pattern) { return may_match_inside(pattern, function); });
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
      report(*definition);
    }
  }

 private:
  using Place = std::pair<std::string, unsigned>;

  void report(const clang::FunctionDecl& definition) {
    Function function = describe(definition);
    if (is_wanted(function)) {
      describe_body(definition, function, result_.enumerations);
      if (inclusions_[place_of(definition)].size() > 1) {
        function.obstacle = "its file is included more than once, to define several functions from one text";
      }
    } else if (!request_.list_all) {
      return;
    }
    result_.functions.push_back(std::move(function));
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

  bool any_pattern(const std::function<bool(const std::string&)>& fits) const {
    return std::ranges::any_of(request_.selection.rules, [&](const Rule& rule) {
      return rule.kind != Kind::exclude && fits(rule.pattern);
    });
  }

  bool is_wanted(const Function& function) const {
    return function.is_main || function.is_marked || any_pattern([&](const std::string& pattern) {
             return may_match(pattern, function, request_.selection.roots);
           });
  }

  const ParseRequest& request_;
  ProjectFiles& files_;
  ParseResult& result_;
  std::map<Place, std::set<clang::FileID>> inclusions_;
};

class FindAction : public clang::ASTFrontendAction {
 public:
  FindAction(const ParseRequest& request, ProjectFiles& files, ParseResult& result)
      : request_(request), files_(files), result_(result) {}

 protected:
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    // The process is about to end.
    compiler.getFrontendOpts().DisableFree = true;
    for (const auto& [path, text] : request_.replaced_files) {
      compiler.getPreprocessorOpts().addRemappedFile(path,
                                                     llvm::MemoryBuffer::getMemBuffer(text, path).release());
    }
    return true;
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*file*/) override {
    compiler.getPreprocessor().addPPCallbacks(
        std::make_unique<HiddenLines>(compiler.getSourceManager(), files_, result_));
    return std::make_unique<Finder>(request_, files_, result_);
  }

 private:
  const ParseRequest& request_;
  ProjectFiles& files_;
  ParseResult& result_;
};

}  // namespace

ParseResult find_functions(const ParseRequest& request) {
  ParseResult result;
  ProjectFiles files(request.project_files);
  FirstError diagnostics(files, result.error);
  const llvm::IntrusiveRefCntPtr<clang::FileManager> manager(
      new clang::FileManager(clang::FileSystemOptions()));
  clang::tooling::ToolInvocation invocation(
      request.arguments, std::make_unique<FindAction>(request, files, result), manager.get());
  invocation.setDiagnosticConsumer(&diagnostics);
  if (!invocation.run() && result.error.empty()) {
    result.error = "clang did not accept the command line";
  }
  return result;
}

}  // namespace pprofkit::instrument
