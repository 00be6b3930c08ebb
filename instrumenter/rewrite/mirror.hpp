#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "compiler/command_line.hpp"
#include "compiler/preprocess.hpp"
#include "rewrite/plan.hpp"
#include "rewrite/probe_code.hpp"

namespace pprofkit::instrument {

// The project as one compilation sees it, rebuilt under a scratch folder at the same absolute paths. Files
// that the compilation reads are copies. Their neighbours are links, so that __has_include, #embed and
// includes of files outside the project find what they found before.
class Mirror {
 public:
  // The folder must be empty and canonical.
  Mirror(const CommandLine& command, const Preprocessed& unit, const std::filesystem::path& folder);

  // Can be called again with other probes.
  void write(const std::vector<Probe>& probes) const;

  // The command that compiles the mirror, without -o.
  std::vector<std::string> compiler_arguments() const;

  // After compiling: the project files that the compiler read in place, by a path that was not redirected.
  std::set<std::string> bypassed_files() const;

  // The compiler's messages with the original paths.
  std::string unmirror(std::string messages) const;

 private:
  void add_folder(const std::filesystem::path& folder);
  void link_neighbours(const std::string& folder) const;
  std::string mirrored_file(const std::string& spelling) const;
  std::vector<Edit> absolute_include_edits(std::string_view text) const;
  Edit fragment_edit(std::string_view text, std::size_t start) const;

  const CommandLine& command_;
  const Preprocessed& unit_;
  std::string root_;
  std::filesystem::path definitions_file_;
  std::filesystem::path dependency_file_;
  std::set<std::string> folders_;  // Canonical; they are real folders in the mirror.
};

}  // namespace pprofkit::instrument
