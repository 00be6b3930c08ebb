#include "parse/run_parser.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "compiler/module_lines.hpp"
#include "compiler/standard.hpp"

namespace pprofkit::instrument {
namespace {

namespace fs = std::filesystem;

// The second attempt does without machine flags, which clang may not know, and lets clang use headers that
// only the other compiler has, such as omp.h.
enum class Attempt : bool { faithful, lenient };

// Flags reach clang only if they are known to change how the source reads, so no flag of gcc's can upset it.
bool changes_language(std::string_view flag) {
  constexpr std::string_view features[] = {"PIC",
                                           "PIE",
                                           "access-control",
                                           "aligned-new",
                                           "asm",
                                           "blocks",
                                           "char8_t",
                                           "declspec",
                                           "exceptions",
                                           "fast-math",
                                           "freestanding",
                                           "gnu-keywords",
                                           "gnu89-inline",
                                           "ms-extensions",
                                           "openmp",
                                           "operator-names",
                                           "pic",
                                           "pie",
                                           "rtti",
                                           "short-enums",
                                           "short-wchar",
                                           "signed-char",
                                           "sized-deallocation",
                                           "unsigned-char"};
  if (flag.starts_with("-f")) {
    return std::ranges::find(features, flag.substr(flag.starts_with("-fno-") ? 5 : 2)) !=
               std::end(features) ||
           flag.starts_with("-ftemplate-depth=") || flag.starts_with("-fconstexpr-depth=");
  }
  return flag == "-D" || flag == "-U" || flag == "-pthread" || flag == "-m32" || flag == "-trigraphs" ||
         flag.starts_with("-O");
}

bool holds_compiler_headers(const fs::path& folder) {
  std::error_code error;
  return fs::exists(folder / "stdarg.h", error) && fs::exists(folder / "varargs.h", error);
}

std::vector<std::string> search_path(const Preprocessed& unit, Attempt attempt) {
  std::vector<std::string> words{"-nostdinc"};
  for (const std::string& folder : unit.quote_folders) {
    append(words, {"-iquote", folder});
  }
  for (const std::string& folder : unit.angle_folders) {
    if (!holds_compiler_headers(folder)) {
      append(words, {"-isystem", folder});
      continue;
    }
    append(words, {"-isystem", std::string(clang_headers_placeholder)});
    if (attempt == Attempt::lenient) {
      append(words, {"-idirafter", folder});
    }
  }
  return words;
}

std::vector<std::string> clang_arguments(const CommandLine& command, const Preprocessed& unit,
                                         Attempt attempt) {
  const Argument& source = *command.find(Role::source);
  std::vector<std::string> words{"clang",
                                 "-fsyntax-only",
                                 "-w",
                                 "-Wno-everything",
                                 "-ferror-limit=0",
                                 "-fno-caret-diagnostics",
                                 "-fno-spell-checking",
                                 "-DPPROFKIT_INSTRUMENTER"};
  if (!unit.target.empty()) {
    words.push_back("--target=" + unit.target);
  }
  if (const std::string standard = standard_flag(command); !standard.empty()) {
    words.push_back(standard);
  }
  if (command.compiles_cxx()) {
    words.emplace_back("-fsized-deallocation");
  }
  // It may stand wherever "export" may, and changes no name.
  if (unit.uses_modules()) {
    words.emplace_back("-Dexport=extern \"C++\"");
  }
  for (const Argument& argument : command.arguments) {
    const std::string& flag = argument.flag;
    if (argument.role == Role::forced_include) {
      // Past the driver, which would pick up a precompiled header that lies beside the file.
      append(words, {"-Xclang", flag == "-imacros" ? flag : "-include", "-Xclang", argument.value});
    } else if (changes_language(flag) || flag.starts_with("-Wp,-D") || flag.starts_with("-Wp,-U") ||
               (attempt == Attempt::faithful && flag.starts_with("-m") && !flag.starts_with("-mtune="))) {
      append(words, argument.words);
    }
  }
  append(words, search_path(unit, attempt));
  append(words, {"-x", command.compiles_cxx() ? "c++" : "c", source.value});
  return words;
}

ParseResult run_once(const ParseRequest& request, const std::string& directory) {
  const std::string program = base::own_prefix() / "lib/pprofkit/pprofkit-parse";
  const auto run =
      base::run_process({.arguments = {program}, .directory = directory, .input = encode(request)});
  if (run.signal != 0) {
    return {.first_error = fmt::format("clang crashed with signal {}", run.signal),
            .is_cut_short = true,
            .is_unread = true};
  }
  if (run.status != 0) {
    throw Error(fmt::format("{} failed: {}; run 'pprofkit doctor'", program, base::trim(run.errors)));
  }
  return decode_parse_result(run.output);
}

}  // namespace

ParseResult run_parser(const CommandLine& command, const Preprocessed& unit, ParseRequest request) {
  request.project_files = unit.vocabulary.files;
  request.has_marker = unit.vocabulary.has_marker;
  request.is_cxx = command.compiles_cxx();
  request.has_coroutines = request.is_cxx && unit.vocabulary.has_coroutines();
  // Only the compiler that built a module can read it, so clang goes without what is imported.
  for (const auto& [path, file] : unit.files) {
    if (!file.module_lines.empty()) {
      std::string& text = request.replaced_files[path];
      text = without_module_lines(text.empty() ? read_file(path) : text, file.module_lines);
    }
  }
  request.arguments = clang_arguments(command, unit, Attempt::faithful);
  ParseResult result = run_once(request, command.directory);
  if (result.is_cut_short) {
    request.arguments = clang_arguments(command, unit, Attempt::lenient);
    result = run_once(request, command.directory);
  }
  if (result.is_unread) {
    request.skips_parse = true;
    result = run_once(request, command.directory);
  }
  return result;
}

}  // namespace pprofkit::instrument
