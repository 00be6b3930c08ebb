#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "compiler/command_line.hpp"
#include "select/vocabulary.hpp"

namespace pprofkit::instrument {

struct ProjectFile {
  std::vector<std::string> spellings;  // As the compiler names it, in __FILE__ and in messages.
  int inclusions = 0;
  std::set<int> live_lines;    // Those that gave the compiler any text.
  std::set<int> module_lines;  // Those with a module or import directive.
  bool is_renumbered = false;  // It has #line directives, so live_lines tells nothing.
};

// What the user's own compiler says about one compilation.
struct Preprocessed {
  std::vector<std::string> project_folders;
  std::map<std::string, ProjectFile> files;  // By canonical path.
  // A file outside the project is reached by a path through it, such as "../../vendor/a.h".
  bool leaves_project = false;
  Vocabulary vocabulary;
  // The file and number of each line outside all braces that starts like main.
  std::vector<std::pair<std::string, int>> main_lines;
  int clang_version = 0;  // The major one; 0 for gcc.
  std::string target;
  std::vector<std::string> quote_folders;
  std::vector<std::string> angle_folders;
  std::string error;  // The compiler's, if it failed.
  bool is_module_unit = false;
  int fragment_line = 0;  // Of the "module;" in the source, if it has one.

  bool uses_modules() const;
};

// The roots, and the source's own folder.
std::vector<std::string> project_folders_of(const CommandLine& command, std::vector<std::string> roots);

enum class Dependencies : bool { skip, write };

// Can also write the dependency file that the command asks for, which then names the original files.
Preprocessed preprocess(const CommandLine& command, const std::vector<std::string>& roots,
                        Dependencies dependencies);

// The first error in a compiler's messages.
std::string first_error(const std::string& messages);

}  // namespace pprofkit::instrument
