#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

namespace pprofkit::instrument {

struct Invocation {
  std::vector<std::string> words;
  std::string directory;
};

enum class Role : std::uint8_t {
  other,
  source,        // A C or C++ file. Its flag is the language, for -x.
  input,         // Any other file.
  link,          // Means nothing when compiling.
  output,        // -o
  language,      // -x
  compile_only,  // -c, or --precompile
  no_object,     // -E, -S and the like.
  dependency,    // -MD and its relatives.
  include_folder,
  forced_include,
  precompiled_header,
};

// An option with its value, or a file.
struct Argument {
  Role role = Role::other;
  std::vector<std::string> words;
  std::string flag;
  std::string value;

  // For a file, or an option whose value ends its last word.
  std::vector<std::string> with_value(const std::string& replacement) const;
};

// The command line of gcc or clang, with response files expanded.
struct CommandLine {
  explicit CommandLine(const Invocation& invocation);

  std::vector<std::string> compiler;  // With any launchers before it.
  std::vector<Argument> arguments;
  std::string directory;

  // The last one, or null.
  const Argument* find(Role role) const;
  bool has_flag(const std::string& flag) const;
  std::vector<std::string> without(std::initializer_list<Role> roles) const;
  std::vector<Argument> sources() const;
  // Of the last source.
  bool compiles_cxx() const { return find(Role::source)->flag != "c"; }

  // One source to one object, with this command's flags.
  Invocation compilation_of(const Argument& source, const std::string& object) const;
  // With the file and the target spelled out, for a command with another -o than this one.
  std::vector<std::string> dependency_flags(const Argument& source) const;
  // What -o says, or else the compiler's default.
  std::string output_for(const Argument& source) const;
  std::string resolve(const std::string& path) const;
};

void append(std::vector<std::string>& words, const std::vector<std::string>& more);

// Splits as gcc splits a response file: at white space, with quotes and backslashes.
std::vector<std::string> split_words(const std::string& text);

}  // namespace pprofkit::instrument
