#include "compiler/command_line.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <span>
#include <string_view>

#include <pprofkit/profile/file.hpp>

#include "base/format.hpp"
#include "select/paths.hpp"

namespace pprofkit::instrument {
namespace {

namespace fs = std::filesystem;

struct Option {
  std::string_view flag;
  Role role;
};

constexpr Option switches[] = {
    {"-c", Role::compile_only},
    {"-E", Role::no_object},
    {"-S", Role::no_object},
    {"-M", Role::no_object},
    {"-MM", Role::no_object},
    {"-fsyntax-only", Role::no_object},
    {"-###", Role::no_object},
    {"-", Role::no_object},
    {"--precompile", Role::compile_only},
    {"-MD", Role::dependency},
    {"-MMD", Role::dependency},
    {"-MP", Role::dependency},
    {"-shared", Role::link},
    {"-rdynamic", Role::link},
    {"-pie", Role::link},
    {"-no-pie", Role::link},
    {"-s", Role::link},
    {"-undef", Role::other},
    {"-static-libgcc", Role::link},
    {"-static-libstdc++", Role::link},
};

// The value follows in the same word or the next. A flag stands before any that is a prefix of it.
constexpr Option options_with_value[] = {
    {"-o", Role::output},
    {"-x", Role::language},
    {"-MF", Role::dependency},
    {"-MT", Role::dependency},
    {"-MQ", Role::dependency},
    {"-Wp,-MD,", Role::dependency},
    {"-Wp,-MMD,", Role::dependency},
    {"-I", Role::include_folder},
    {"-iquote", Role::include_folder},
    {"-isystem", Role::include_folder},
    {"-idirafter", Role::include_folder},
    {"--include-directory=", Role::include_folder},
    {"-include-pch", Role::precompiled_header},
    {"-include", Role::forced_include},
    {"--include=", Role::forced_include},
    {"-imacros", Role::forced_include},
    {"-l", Role::link},
    {"-L", Role::link},
    {"-Wl,", Role::link},
    {"-Xlinker", Role::link},
    {"-fuse-ld=", Role::link},
    {"-u", Role::link},
    {"-z", Role::link},
    {"-T", Role::link},
    {"-D", Role::other},
    {"-U", Role::other},
    {"-B", Role::other},
    {"-MJ", Role::other},
    {"-isysroot", Role::other},
    {"-iprefix", Role::other},
    {"-iwithprefixbefore", Role::other},
    {"-iwithprefix", Role::other},
    {"--sysroot", Role::other},
    {"-target", Role::other},
    {"--param", Role::other},
    {"-mllvm", Role::other},
    {"-Xclang", Role::other},
    {"-Xassembler", Role::other},
    {"-Xpreprocessor", Role::other},
};

std::string language_of(const std::string& file) {
  const std::string extension = fs::path(file).extension();
  for (const char* known : {".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP"}) {
    if (extension == known) {
      return "c++";
    }
  }
  // Compilers have different words for the language of a module interface, and need none.
  for (const char* known : {".cppm", ".ccm", ".cxxm", ".c++m", ".ixx"}) {
    if (extension == known) {
      return "none";
    }
  }
  return extension == ".c" ? "c" : "";
}

bool is_header(const std::string& file) {
  const std::string extension = fs::path(file).extension();
  return extension == ".h" || extension == ".hh" || extension == ".hpp" || extension == ".hxx";
}

bool names_compiler(const std::string& word) {
  const auto parts = base::split(fs::path(word).filename().string(), '-');
  return word.find('=') == std::string::npos && std::ranges::any_of(parts, [](const std::string& part) {
           return part == "cc" || part == "gcc" || part == "clang" || part.ends_with("++");
         });
}

// A launcher's own arguments may look like the compiler's, so a known name decides where there is one.
std::size_t compiler_length(const std::vector<std::string>& words) {
  for (std::size_t index = 0; index < words.size() && words[index] != "-c" && words[index] != "-o"; ++index) {
    if (!words[index].starts_with('-') && language_of(words[index]).empty() && names_compiler(words[index])) {
      return index + 1;
    }
  }
  const auto first_argument = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
    return word.starts_with('-') || word.starts_with('@') || word.ends_with(".o") ||
           !language_of(word).empty();
  });
  return first_argument - words.begin();
}

void expand(std::span<const std::string> words, const fs::path& directory, int depth,
            std::vector<std::string>& result) {
  constexpr int deepest = 16;
  for (const std::string& word : words) {
    std::error_code error;
    if (word.starts_with('@') && depth < deepest && fs::is_regular_file(directory / word.substr(1), error)) {
      expand(split_words(read_file(directory / word.substr(1))), directory, depth + 1, result);
    } else {
      result.push_back(word);
    }
  }
}

Argument read_argument(std::span<const std::string> words) {
  const std::string& word = words.front();
  if (words.size() >= 4 && word == "-Xclang" && (words[1] == "-include" || words[1] == "-include-pch")) {
    const Role role = words[1] == "-include" ? Role::forced_include : Role::precompiled_header;
    return {role, {words.begin(), words.begin() + 4}, words[1], words[3]};
  }
  for (const Option& option : switches) {
    if (word == option.flag) {
      return {option.role, {word}, word, ""};
    }
  }
  for (const Option& option : options_with_value) {
    if (word == option.flag && words.size() > 1) {
      return {option.role, {word, words[1]}, word, words[1]};
    }
    if (word.starts_with(option.flag)) {
      return {option.role, {word}, std::string(option.flag), word.substr(option.flag.size())};
    }
  }
  return word.starts_with('-') ? Argument{Role::other, {word}, word, ""}
                               : Argument{Role::input, {word}, "", word};
}

}  // namespace

std::vector<std::string> Argument::with_value(const std::string& replacement) const {
  std::vector<std::string> result = words;
  result.back().replace(result.back().size() - value.size(), value.size(), replacement);
  return result;
}

CommandLine::CommandLine(const Invocation& invocation) : directory(invocation.directory) {
  const std::span all(invocation.words);
  const std::size_t length = compiler_length(invocation.words);
  compiler.assign(all.begin(), all.begin() + length);
  const bool is_cxx_driver = fs::path(compiler.back()).filename().string().find("++") != std::string::npos;

  std::vector<std::string> words;
  expand(all.subspan(length), directory, 0, words);
  std::string forced_language;
  for (std::size_t at = 0; at < words.size(); at += arguments.back().words.size()) {
    Argument argument = read_argument(std::span(words).subspan(at));
    if (argument.role == Role::language) {
      forced_language = argument.value == "none" ? "" : argument.value;
    } else if (argument.role == Role::input) {
      std::string language = language_of(argument.value);
      if (!forced_language.empty()) {
        language = forced_language;
      } else if (is_cxx_driver && language == "c") {
        language = "c++";
      }
      if (language == "c" || language == "c++" || language == "c++-module" || language == "none") {
        argument.role = Role::source;
        argument.flag = language;
      } else if (language.ends_with("-header") || is_header(argument.value)) {
        argument.role = Role::precompiled_header;
      }
    }
    arguments.push_back(std::move(argument));
  }
}

const Argument* CommandLine::find(Role role) const {
  const auto found = std::ranges::find(arguments.rbegin(), arguments.rend(), role, &Argument::role);
  return found == arguments.rend() ? nullptr : &*found;
}

bool CommandLine::has_flag(const std::string& flag) const {
  return std::ranges::find(arguments, flag, &Argument::flag) != arguments.end();
}

std::vector<std::string> CommandLine::without(std::initializer_list<Role> roles) const {
  std::vector<std::string> words = compiler;
  for (const Argument& argument : arguments) {
    if (std::ranges::find(roles, argument.role) == roles.end()) {
      append(words, argument.words);
    }
  }
  return words;
}

std::vector<Argument> CommandLine::sources() const {
  std::vector<Argument> result;
  std::ranges::copy_if(arguments, std::back_inserter(result),
                       [](const Argument& argument) { return argument.role == Role::source; });
  return result;
}

Invocation CommandLine::compilation_of(const Argument& source, const std::string& object) const {
  std::vector<std::string> words = compiler;
  for (const Argument& argument : arguments) {
    const bool is_flag = argument.role == Role::other || argument.role == Role::include_folder ||
                         argument.role == Role::forced_include;
    if (is_flag) {
      append(words, argument.words);
    }
  }
  append(words, dependency_flags(source));
  append(words,
         {has_flag("--precompile") ? "--precompile" : "-c", "-o", object, "-x", source.flag, source.value});
  return {words, directory};
}

std::vector<std::string> CommandLine::dependency_flags(const Argument& source) const {
  std::vector<std::string> words;
  for (const Argument& argument : arguments) {
    if (argument.role == Role::dependency) {
      append(words, argument.words);
    }
  }
  if (has_flag("-MD") || has_flag("-MMD")) {
    if (!has_flag("-MF")) {
      append(words, {"-MF", fs::path(output_for(source)).replace_extension(".d")});
    }
    if (!has_flag("-MT") && !has_flag("-MQ")) {
      append(words, {"-MQ", output_for(source)});
    }
  }
  return words;
}

std::string CommandLine::output_for(const Argument& source) const {
  if (const Argument* output = find(Role::output)) {
    return output->value;
  }
  const char* extension = has_flag("--precompile") ? ".pcm" : ".o";
  return find(Role::compile_only) ? fs::path(source.value).filename().replace_extension(extension) : "a.out";
}

std::string CommandLine::resolve(const std::string& path) const {
  return canonical_path(fs::path(directory) / path);
}

void append(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

std::vector<std::string> split_words(const std::string& text) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      is_in_word = false;
      continue;
    }
    if (!is_in_word) {
      words.emplace_back();
      is_in_word = true;
    }
    if (letter == '\\' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (quote != 0 && letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else {
      words.back() += letter;
    }
  }
  return words;
}

}  // namespace pprofkit::instrument
