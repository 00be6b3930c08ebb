#pragma once

#include <memory>

#include <clang/Frontend/FrontendAction.h>

#include "outline/tokens.hpp"
#include "parse/project_files.hpp"
#include "parse/protocol.hpp"

namespace pprofkit::instrument {

// One pass of clang over the request's compilation. It notes errors and hidden lines in the result.
class ClangRun {
 public:
  ClangRun(const ParseRequest& request, ParseResult& result)
      : request_(request), result_(result), files_(request.project_files) {}

  ProjectFiles& files() { return files_; }

  void parse(std::unique_ptr<clang::ASTConsumer> consumer);
  // The tokens refer to this object's paths.
  std::vector<Token> preprocess();

  // In any file: an error in a header can make clang drop a declaration of the project's in silence.
  bool has_errors() const { return has_errors_; }

 private:
  class Diagnostics;
  class Action;

  void run(std::unique_ptr<clang::FrontendAction> action);

  const ParseRequest& request_;
  ParseResult& result_;
  ProjectFiles files_;
  bool has_errors_ = false;
};

}  // namespace pprofkit::instrument
