#include "parse/clang_run.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Tooling/Tooling.h>

namespace pprofkit::instrument {
namespace {

class HiddenLines : public clang::PPCallbacks {
 public:
  HiddenLines(const clang::SourceManager& sources, ProjectFiles& files, ParseResult& result)
      : sources_(sources), files_(files), result_(result) {
    result.hidden_lines.clear();
  }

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

Token plain_token(const clang::Token& token, const clang::Preprocessor& preprocessor, std::string_view file) {
  const clang::SourceManager& sources = preprocessor.getSourceManager();
  Token result{.file = file,
               .line = static_cast<int>(sources.getExpansionLineNumber(token.getLocation())),
               .offset = sources.getDecomposedExpansionLoc(token.getLocation()).second,
               .length = token.getLength(),
               .is_from_macro = token.getLocation().isMacroID()};
  if (const char* punctuation = clang::tok::getPunctuatorSpelling(token.getKind())) {
    result.text = punctuation;
  } else {
    result.text = preprocessor.getSpelling(token);
    const auto word = token.is(clang::tok::identifier) ? Token::Kind::identifier : Token::Kind::keyword;
    result.kind = token.isLiteral() ? Token::Kind::literal : word;
  }
  return result;
}

}  // namespace

class ClangRun::Diagnostics : public clang::DiagnosticConsumer {
 public:
  explicit Diagnostics(ClangRun& run) : run_(run) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error) {
      return;
    }
    run_.has_errors_ = true;
    const clang::SourceLocation location = diagnostic.getLocation();
    const bool has_place = location.isValid() && diagnostic.hasSourceManager();
    ParseResult& result = run_.result_;
    const bool is_fatal = level == clang::DiagnosticsEngine::Fatal || !has_place;
    result.is_cut_short |= is_fatal;
    if (!result.first_error.empty() ||
        (!is_fatal && run_.files_.at(diagnostic.getSourceManager(), location).empty())) {
      return;
    }
    if (has_place) {
      const clang::SourceManager& sources = diagnostic.getSourceManager();
      result.first_error = sources.getExpansionLoc(location).printToString(sources) + ": ";
    }
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    result.first_error += text.str();
  }

 private:
  ClangRun& run_;
};

// Given a place for tokens, it only preprocesses.
class ClangRun::Action : public clang::ASTFrontendAction {
 public:
  Action(ClangRun& run, std::unique_ptr<clang::ASTConsumer> consumer, std::vector<Token>* tokens)
      : run_(run), consumer_(std::move(consumer)), tokens_(tokens) {}

 protected:
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    // The process is about to end.
    compiler.getFrontendOpts().DisableFree = true;
    for (const auto& [path, text] : run_.request_.replaced_files) {
      compiler.getPreprocessorOpts().addRemappedFile(path,
                                                     llvm::MemoryBuffer::getMemBuffer(text, path).release());
    }
    return true;
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*file*/) override {
    compiler.getPreprocessor().addPPCallbacks(
        std::make_unique<HiddenLines>(compiler.getSourceManager(), run_.files_, run_.result_));
    return std::move(consumer_);
  }

  void ExecuteAction() override {
    if (tokens_ == nullptr) {
      ASTFrontendAction::ExecuteAction();
      return;
    }
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    preprocessor.getDiagnostics().setFatalsAsError(true);
    preprocessor.IgnorePragmas();
    preprocessor.EnterMainSourceFile();
    clang::Token token{};
    for (preprocessor.Lex(token); token.isNot(clang::tok::eof); preprocessor.Lex(token)) {
      const std::string& file = run_.files_.at(preprocessor.getSourceManager(), token.getLocation());
      if (!file.empty() && !token.isAnnotation()) {
        tokens_->push_back(plain_token(token, preprocessor, file));
      }
    }
  }

 private:
  ClangRun& run_;
  std::unique_ptr<clang::ASTConsumer> consumer_;
  std::vector<Token>* tokens_;
};

void ClangRun::parse(std::unique_ptr<clang::ASTConsumer> consumer) {
  run(std::make_unique<Action>(*this, std::move(consumer), nullptr));
}

std::vector<Token> ClangRun::preprocess() {
  std::vector<Token> tokens;
  run(std::make_unique<Action>(*this, std::make_unique<clang::ASTConsumer>(), &tokens));
  return tokens;
}

void ClangRun::run(std::unique_ptr<clang::FrontendAction> action) {
  Diagnostics diagnostics(*this);
  const llvm::IntrusiveRefCntPtr<clang::FileManager> manager(
      new clang::FileManager(clang::FileSystemOptions()));
  clang::tooling::ToolInvocation invocation(request_.arguments, std::move(action), manager.get());
  invocation.setDiagnosticConsumer(&diagnostics);
  if (!invocation.run() && !has_errors_) {
    has_errors_ = result_.is_cut_short = true;
    result_.first_error = "clang did not accept the command line";
  }
}

}  // namespace pprofkit::instrument
