#include "compiler/preprocess.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <unordered_map>

#include "base/format.hpp"
#include "base/process.hpp"
#include "compiler/module_lines.hpp"
#include "select/paths.hpp"

namespace pprofkit::instrument {
namespace {

namespace fs = std::filesystem;

// # <line> "<name>" <flags>
struct LineMarker {
  int line = 0;
  std::string name;
  bool enters = false;
  bool returns = false;
};

std::optional<LineMarker> read_marker(std::string_view text) {
  LineMarker marker;
  const std::size_t open = text.starts_with("# ") ? text.find('"') : std::string_view::npos;
  if (open == std::string_view::npos ||
      std::from_chars(text.data() + 2, text.data() + open, marker.line).ec != std::errc()) {
    return std::nullopt;
  }
  std::size_t at = open + 1;
  for (; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] != '\\' || at + 3 > text.size()) {
      marker.name += text[at];
    } else if (std::isdigit(static_cast<unsigned char>(text[at + 1])) != 0 && at + 4 < text.size()) {
      int byte = 0;
      std::from_chars(text.data() + at + 1, text.data() + at + 4, byte, 8);
      marker.name += static_cast<char>(byte);
      at += 3;
    } else {
      marker.name += text[++at] == 't' ? '\t' : text[at];
    }
  }
  marker.enters = text.substr(at).starts_with("\" 1");
  marker.returns = text.substr(at).starts_with("\" 2");
  return marker;
}

class OutputReader {
 public:
  OutputReader(const CommandLine& command, Preprocessed& result)
      : command_(command), result_(result), scanner_(result.vocabulary) {
    enter(command.find(Role::source)->value);
  }

  void read(std::string_view text) {
    for (std::size_t start = 0; start < text.size();) {
      const std::size_t end = std::min(text.find('\n', start), text.size());
      read_line(text.substr(start, end - start));
      start = end + 1;
    }
  }

 private:
  struct OpenFile {
    std::string name;
    ProjectFile* project_file;
  };

  void read_line(std::string_view text) {
    if (const auto marker = read_marker(text)) {
      follow(*marker);
      return;
    }
    ProjectFile* file = stack_.back().project_file;
    if (file != nullptr && !base::trim(text).empty()) {
      file->live_lines.insert(line_);
      file->is_renumbered |= is_renamed_;
      if (scanner_.is_outside_braces() && starts_like_main(text)) {
        result_.main_lines.emplace_back(command_.resolve(stack_.back().name), line_);
      }
      if (scanner_.is_outside_braces() && is_cxx_) {
        note_module_line(classify_module_line(text), *file);
      }
      scanner_.scan_line(text);
    }
    ++line_;
  }

  void note_module_line(ModuleLine kind, ProjectFile& file) {
    // Elsewhere "module" is an ordinary name.
    const bool is_first = result_.vocabulary.words.empty();
    if (kind == ModuleLine::fragment && is_first) {
      result_.fragment_line = line_;
    }
    result_.is_module_unit |= kind == ModuleLine::declaration && (is_first || result_.fragment_line != 0);
    if (kind == ModuleLine::import || (kind != ModuleLine::none && (result_.is_module_unit || is_first))) {
      file.module_lines.insert(line_);
    }
  }

  void follow(const LineMarker& marker) {
    if (marker.enters) {
      enter(marker.name);
    } else if (marker.returns && stack_.size() > 1) {
      stack_.pop_back();
    }
    is_renamed_ = marker.name != stack_.back().name;
    line_ = marker.line;
  }

  void enter(const std::string& name) {
    const auto [known, is_new] = by_name_.emplace(name, nullptr);
    if (is_new && !name.starts_with('<')) {
      known->second = classify(name);
    }
    if (known->second != nullptr) {
      ++known->second->inclusions;
    }
    stack_.push_back({name, known->second});
  }

  ProjectFile* classify(const std::string& name) {
    const std::string path = resolver_.resolve(fs::path(command_.directory) / name);
    std::error_code error;
    if (is_project_file(path, result_.project_folders) && fs::is_regular_file(path, error)) {
      result_.vocabulary.files.insert(path);
      ProjectFile& file = result_.files[path];
      file.spellings.push_back(name);
      return &file;
    }
    const std::size_t up = name.find("../");
    if (up != std::string::npos && !result_.leaves_project) {
      result_.leaves_project = is_within_any(command_.resolve(name.substr(0, up)), result_.project_folders);
    }
    return nullptr;
  }

  const CommandLine& command_;
  Preprocessed& result_;
  VocabularyScanner scanner_;
  FileResolver resolver_;
  std::unordered_map<std::string, ProjectFile*> by_name_;
  std::vector<OpenFile> stack_;
  bool is_cxx_ = command_.compiles_cxx();
  int line_ = 1;
  bool is_renamed_ = false;
};

void read_verbose_messages(const std::string& verbose_messages, Preprocessed& result) {
  constexpr std::string_view target = "Target: ";
  constexpr std::string_view clang = "clang version ";
  std::vector<std::string>* list = nullptr;
  for (const std::string& line : base::split(verbose_messages, '\n')) {
    if (const std::size_t at = line.find(clang); at != std::string::npos && result.clang_version == 0) {
      std::from_chars(line.data() + at + clang.size(), line.data() + line.size(), result.clang_version);
    } else if (line.starts_with(target)) {
      result.target = line.substr(target.size());
    } else if (line.starts_with("#include \"...\" search")) {
      list = &result.quote_folders;
    } else if (line.starts_with("#include <...> search")) {
      list = &result.angle_folders;
    } else if (!line.starts_with(' ')) {
      list = nullptr;
    } else if (list != nullptr) {
      list->push_back(line.substr(1));
    }
  }
}

}  // namespace

bool Preprocessed::uses_modules() const {
  return std::ranges::any_of(files, [](const auto& file) { return !file.second.module_lines.empty(); });
}

std::vector<std::string> project_folders_of(const CommandLine& command, std::vector<std::string> roots) {
  const fs::path source = command.find(Role::source)->value;
  roots.push_back(command.resolve(source.parent_path()));
  roots.push_back(fs::path(command.resolve(source)).parent_path());
  return roots;
}

Preprocessed preprocess(const CommandLine& command, const std::vector<std::string>& roots,
                        Dependencies dependencies) {
  auto words =
      command.without({Role::compile_only, Role::output, Role::dependency, Role::precompiled_header});
  std::erase_if(words, [](const std::string& word) {
    return word == "-P" || word == "-C" || word == "-CC" || word == "-fdirectives-only" ||
           word == "-fpch-preprocess" || word.starts_with("-fdeps-") || word.starts_with("-save-temps");
  });
  append(words, {"-E", "-v", "-w", "-DPPROFKIT_INSTRUMENTER"});
  // The flag that was taken out also keeps modules out of the dependency file, where Ninja refuses them.
  if (dependencies == Dependencies::write && command.has_flag("-fdeps-format=p1689r5")) {
    words.emplace_back("-Mno-modules");
  }
  if (dependencies == Dependencies::write) {
    append(words, command.dependency_flags(*command.find(Role::source)));
  }
  const auto run = base::run_process(
      {.arguments = words, .environment = {{"LC_ALL", "C"}}, .directory = command.directory});

  Preprocessed result;
  if (run.status != 0) {
    result.error = first_error(run.errors);
    return result;
  }
  result.project_folders = project_folders_of(command, roots);
  OutputReader(command, result).read(run.output);
  result.vocabulary.has_marker = run.output.find("(\"pprofkit\")") != std::string::npos;
  read_verbose_messages(run.errors, result);
  return result;
}

std::string first_error(const std::string& messages) {
  constexpr std::string_view mark = "error: ";
  // Colours are forced in some builds.
  std::string plain;
  for (std::size_t at = 0; at < messages.size(); ++at) {
    if (messages[at] == '\x1b') {
      at = std::min(messages.find_first_of("mK", at), messages.size());
    } else {
      plain += messages[at];
    }
  }
  const std::size_t found = plain.find(mark);
  const std::string_view rest =
      base::trim(std::string_view(plain).substr(found == std::string::npos ? 0 : found + mark.size()));
  return rest.empty() ? "it failed without a message" : std::string(rest.substr(0, rest.find('\n')));
}

}  // namespace pprofkit::instrument
