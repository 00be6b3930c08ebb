#include "rewrite/mirror.hpp"

#include <algorithm>
#include <fstream>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/format.hpp"
#include "compiler/module_lines.hpp"
#include "select/paths.hpp"

namespace pprofkit::instrument {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

void write_scratch_file(const fs::path& file, const std::string& text) {
  std::ofstream out(file, std::ios::binary);
  out << text;
  out.close();
  if (!out) {
    throw Error(fmt::format("cannot write {}; check the free space and permissions there", file.string()));
  }
}

// Not a string literal: clang refuses numeric escapes here.
std::string line_name(std::string_view name) {
  std::string quoted = "\"";
  for (const char letter : name) {
    quoted += letter == '"' || letter == '\\' || letter == '?' ? "\\" : "";
    quoted += letter;
  }
  return quoted + '"';
}

// Undoes the quoting of a Makefile rule.
std::vector<std::string> words_of_rule(const std::string& text) {
  std::vector<std::string> words(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view pair = std::string_view(text).substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      words.back() += text[++at];
    } else if (text[at] == ' ' || text[at] == '\n') {
      words.emplace_back();
    } else {
      words.back() += text[at];
    }
  }
  return words;
}

}  // namespace

Mirror::Mirror(const CommandLine& command, const Preprocessed& unit, const fs::path& folder)
    : command_(command),
      unit_(unit),
      root_(folder / "mirror"),
      definitions_file_(folder / "pprofkit-probes.h"),
      dependency_file_(folder / "mirror.d") {
  for (const auto& [path, file] : unit.files) {
    add_folder(fs::path(path).parent_path());
    for (const std::string& spelling : file.spellings) {
      add_folder((fs::path(command.directory) / spelling).parent_path());
    }
  }
  std::vector<std::string> searched = unit.project_folders;
  for (const Argument& argument : command.arguments) {
    if (argument.role != Role::include_folder) {
      continue;
    }
    const std::string path = command.resolve(argument.value);
    std::error_code error;
    if (folders_.contains(path) ||
        (is_project_file(path, unit.project_folders) && fs::is_directory(path, error))) {
      add_folder(fs::path(command.directory) / argument.value);
      searched.push_back(path);
    }
  }
  for (const std::string& path : folders_) {
    make_folder(root_ + path);
  }
  for (const std::string& path : folders_) {
    if (unit.leaves_project || is_within_any(path, searched)) {
      link_neighbours(path);
    }
  }
}

// Every folder on the way must be real, or a later ".." would lead out of the mirror.
void Mirror::add_folder(const fs::path& folder) {
  fs::path walked;
  for (const fs::path& part : folder) {
    walked /= part;
    if (folders_.contains(walked)) {
      continue;
    }
    walked = canonical_path(walked);
    fs::path ancestor = walked;
    while (folders_.insert(ancestor).second) {
      ancestor = ancestor.parent_path();
    }
  }
}

void Mirror::link_neighbours(const std::string& folder) const {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string path = entry.path();
    const auto is_mirrored = [&](const std::string& name) {
      return folders_.contains(name) || unit_.files.contains(name);
    };
    // A precompiled header would stand in for the edited text.
    if (is_mirrored(path) || path.ends_with(".gch") || path.ends_with(".pch")) {
      continue;
    }
    const std::string target = entry.is_symlink(error) ? canonical_path(path) : path;
    fs::create_symlink(is_mirrored(target) ? root_ + target : target, root_ + path);
  }
}

// A file that is a link stays one, because its includes are looked for beside the link.
std::string Mirror::mirrored_file(const std::string& spelling) const {
  const fs::path path = spelling;
  const std::string folder = command_.resolve(path.parent_path());
  const std::string target = command_.resolve(spelling);
  if (!unit_.files.contains(target)) {
    return spelling;
  }
  const bool has_link = folders_.contains(folder) && is_within_any(folder, unit_.project_folders);
  return root_ + (has_link ? (folder / path.filename()).string() : target);
}

// CMake writes such includes for precompiled headers and unity builds.
std::vector<Edit> Mirror::absolute_include_edits(std::string_view text) const {
  constexpr std::string_view keyword = "include";
  std::vector<Edit> edits;
  for (auto at = text.find(keyword); at != std::string_view::npos; at = text.find(keyword, at + 1)) {
    const std::size_t open = text.find_first_not_of(" \t", at + keyword.size());
    if (open == std::string_view::npos || (text.substr(open, 2) != "\"/" && text.substr(open, 2) != "</")) {
      continue;
    }
    const std::size_t line_start = text.rfind('\n', at) + 1;
    const std::size_t close = text.find_first_of("\">\n", open + 1);
    if (base::trim(text.substr(line_start, at - line_start)) == "#" && close != std::string_view::npos) {
      const std::string name(text.substr(open + 1, close - open - 1));
      edits.push_back({open + 1, name.size(), mirrored_file(name)});
    }
  }
  return edits;
}

// Nothing may stand before a module unit's text, so the definitions go into its global module fragment.
Edit Mirror::fragment_edit(std::string_view text, std::size_t start) const {
  const std::string include = fmt::format("#include \"{}\"\n", definitions_file_.string());
  if (unit_.fragment_line == 0) {
    return {start, 0, "module;\n" + include};
  }
  const int next = unit_.fragment_line + 1;
  return {start_of_line(text, next).value_or(text.size()), 0, fmt::format("{}#line {}\n", include, next)};
}

void Mirror::write(const std::vector<Probe>& probes) const {
  auto edits_by_file = probe_edits(probes);
  for (const auto& [path, file] : unit_.files) {
    const std::string text = read_file(path);
    std::vector<Edit> edits = absolute_include_edits(text);
    const std::size_t start = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    if (unit_.is_module_unit && path == command_.resolve(command_.find(Role::source)->value)) {
      edits.push_back(fragment_edit(text, start));
    }
    edits.push_back({start, 0, fmt::format("#line 1 {}\n", line_name(file.spellings.front()))});
    edits.insert(edits.end(), edits_by_file[path].begin(), edits_by_file[path].end());
    write_scratch_file(root_ + path, apply_edits(text, edits));
  }
  write_scratch_file(definitions_file_, (unit_.uses_modules() ? "#define PPROFKIT_WITH_MODULES_\n" : "") +
                                            probe_definitions(probes));
}

std::vector<std::string> Mirror::compiler_arguments() const {
  std::vector<std::string> words = command_.compiler;
  append(words, {"-MD", "-MF", dependency_file_});
  if (!unit_.is_module_unit) {
    append(words, {"-include", definitions_file_});
  } else if (unit_.clang_version != 0) {
    // An importer would look for the mirror's files, which are gone by then.
    append(words, {"-Xclang", "-fmodules-embed-all-files"});
  }
  for (const Argument& argument : command_.arguments) {
    if (argument.role == Role::source || argument.role == Role::forced_include) {
      append(words, argument.with_value(mirrored_file(argument.value)));
    } else if (argument.role == Role::include_folder && folders_.contains(command_.resolve(argument.value))) {
      append(words, argument.with_value(root_ + command_.resolve(argument.value)));
    } else if (argument.role != Role::dependency && argument.role != Role::precompiled_header &&
               argument.role != Role::output) {
      append(words, argument.words);
    }
  }
  // Any prefix map makes a recent clang drop "./" from __FILE__, which the normal build may keep.
  const bool has_own_map = std::ranges::any_of(words, [](const std::string& word) {
    return word.starts_with("-ffile-prefix-map=") || word.starts_with("-fmacro-prefix-map=") ||
           word == "-ffile-reproducible";
  });
  if (unit_.clang_version >= 15 && !has_own_map) {
    words.emplace_back("-fno-file-reproducible");
  }
  words.push_back("-ffile-prefix-map=" + root_ + "/=/");
  return words;
}

std::set<std::string> Mirror::bypassed_files() const {
  std::set<std::string> files;
  for (const std::string& word : words_of_rule(read_file(dependency_file_))) {
    if (word.size() > 1 && unit_.files.contains(command_.resolve(word))) {
      files.insert(command_.resolve(word));
    }
  }
  return files;
}

std::string Mirror::unmirror(std::string messages) const {
  for (auto at = messages.find(root_); at != std::string::npos; at = messages.find(root_, at)) {
    messages.erase(at, root_.size());
  }
  return messages;
}

}  // namespace pprofkit::instrument
