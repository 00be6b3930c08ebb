#include "launch/skim.hpp"

#include <algorithm>
#include <cctype>
#include <deque>
#include <filesystem>
#include <fstream>

#include <pprofkit/profile/file.hpp>

#include "base/format.hpp"
#include "compiler/preprocess.hpp"
#include "select/paths.hpp"

namespace pprofkit::instrument {
namespace {

namespace fs = std::filesystem;

// The macros of the standard libraries and of POSIX give no function of the user's its name.
bool is_standard_header(std::string_view name) {
  constexpr std::string_view known =
      " assert complex ctype dirent dlfcn errno fcntl fenv float getopt inttypes limits locale malloc math"
      " netdb poll pthread sched semaphore setjmp signal stdalign stdarg stdatomic stdbool stddef stdint "
      "stdio"
      " stdlib stdnoreturn string strings termios threads time uchar unistd wchar wctype arpa/inet netinet/in"
      " netinet/tcp sys/epoll sys/ioctl sys/mman sys/resource sys/select sys/socket sys/stat sys/time"
      " sys/types sys/uio sys/un sys/wait ";
  if (name.ends_with(".h")) {
    return known.find(' ' + std::string(name.substr(0, name.size() - 2)) + ' ') != std::string_view::npos;
  }
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string_view::npos;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string with_lines_joined(std::string_view text) {
  std::string result;
  for (std::size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < text.size(); ++at) {
    const std::size_t next = text[at] == '\\' ? text.find_first_not_of(" \t\r", at + 1) : text.size();
    if (next < text.size() && text[next] == '\n') {
      at = next;
    } else {
      result += text[at] == '\r' ? '\n' : text[at];
    }
  }
  return result;
}

// Where a comment, a literal or a word that starts at `at` ends. A number is a word, with its apostrophes.
std::size_t end_of_token(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("//")) {
    return std::min(text.find('\n', at), text.size());
  }
  if (rest.starts_with("/*")) {
    return std::min(text.find("*/", at + 2), text.size() - 2) + 2;
  }
  std::size_t end = at + 1;
  if (text[at] == '"' || text[at] == '\'') {
    while (end < text.size() && text[end] != text[at] && text[end] != '\n') {
      end += text[end] == '\\' ? 2 : 1;
    }
    return std::min(end + 1, text.size());
  }
  const bool is_number = std::isdigit(static_cast<unsigned char>(text[at])) != 0;
  while (is_word_letter(text[at]) && end < text.size() &&
         (is_word_letter(text[end]) || (is_number && text[end] == '\''))) {
    ++end;
  }
  return end;
}

// Nothing if it has a raw string, inside which the other rules do not hold.
std::optional<std::string> without_comments(std::string_view text) {
  std::string result;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = end_of_token(text, at);
    const std::string_view token = text.substr(at, end - at);
    if (token.size() <= 3 && token.ends_with('R') && text.substr(end).starts_with('"')) {
      return std::nullopt;
    }
    result += token.starts_with("//") || token.starts_with("/*") ? " " : token;
  }
  return result;
}

// Each method returns whether the vocabulary is still certain.
class Skimmer {
 public:
  Skimmer(const CommandLine& command, const std::vector<std::string>& roots)
      : command_(command), project_folders_(project_folders_of(command, roots)) {}

  std::optional<Vocabulary> run() {
    if (!std::ranges::all_of(command_.arguments, [&](const auto& each) { return read_option(each); }) ||
        !read_project_file(fs::path(command_.directory) / command_.find(Role::source)->value)) {
      return std::nullopt;
    }
    // A macro's words may land anywhere, and its punctuation may make any word the head of a body.
    vocabulary_.words.insert(macros_.words.begin(), macros_.words.end());
    const Words& more_heads =
        is_irregular_ || !scanner_.is_outside_braces() ? vocabulary_.words : macros_.words;
    vocabulary_.heads.insert(more_heads.begin(), more_heads.end());
    return std::move(vocabulary_);
  }

 private:
  bool read_option(const Argument& option) {
    if (option.role == Role::forced_include) {
      return follow_include(option.value, command_.directory);
    }
    if (option.flag == "-D") {
      return read_macro(texts_.emplace_back(option.value));
    }
    const auto starts = [&](std::string_view start) { return option.flag.starts_with(start); };
    const bool may_bring_text = starts("-Wp,") || starts("-X") || starts("-fmodule") || starts("-iwith");
    return option.role != Role::precompiled_header && (option.role != Role::other || !may_bring_text);
  }

  bool read_macro(std::string_view definition) {
    is_irregular_ |= contains(definition, "{") || contains(definition, "default");
    macro_scanner_.scan_line(definition);
    return !contains(definition, "##") && !contains(definition, "\"pprofkit\"");
  }

  // It reads every file of that name on the search path, so their order does not matter.
  bool follow_include(std::string_view name, const fs::path& near) {
    std::vector<fs::path> folders{near};
    for (const Argument& option : command_.arguments) {
      if (option.role == Role::include_folder) {
        folders.push_back(fs::path(command_.directory) / option.value);
      }
    }
    bool is_found = false;
    for (const fs::path& folder : folders) {
      if (std::error_code error; fs::is_regular_file(folder / name, error)) {
        is_found = true;
        if (!read_project_file(folder / name)) {
          return false;
        }
      }
    }
    return is_found || is_standard_header(name);
  }

  bool read_directive(std::string_view text, const fs::path& folder) {
    if (text.starts_with("define")) {
      return read_macro(text.substr(std::string_view("define").size()));
    }
    // Within a statement, one branch may end what another goes on with.
    is_irregular_ |= std::string_view(";{},").find(last_letter_) == std::string_view::npos;
    if (!text.starts_with("include")) {
      return !text.starts_with("import") && !text.starts_with("embed");
    }
    const std::string_view name = base::trim(text.substr(std::string_view("include").size()));
    const bool is_plain = name.size() > 2 && (name.starts_with('"') || name.starts_with('<')) &&
                          name.find_first_of("\">", 1) == name.size() - 1;
    return is_plain && follow_include(name.substr(1, name.size() - 2), folder);
  }

  bool read_project_file(const fs::path& file) {
    const std::string path = canonical_path(file);
    if (!is_project_file(path, project_folders_) || !std::ifstream(path)) {
      return false;
    }
    if (!vocabulary_.files.insert(path).second) {
      return true;
    }
    auto code = without_comments(with_lines_joined(read_file(path)));
    if (!code) {
      return false;
    }
    const std::string_view text = texts_.emplace_back(std::move(*code));
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find('\n', start), text.size());
      const std::string_view line = base::trim(text.substr(start, end - start));
      if (!line.starts_with('#')) {
        scanner_.scan_line(line);
        last_letter_ = line.empty() ? last_letter_ : line.back();
      } else if (!read_directive(base::trim(line.substr(1)), file.parent_path())) {
        return false;
      }
    }
    return !contains(text, "(\"pprofkit\")");
  }

  const CommandLine& command_;
  std::vector<std::string> project_folders_;
  std::deque<std::string> texts_;  // The scanners point into them.
  Vocabulary vocabulary_;
  Vocabulary macros_;
  VocabularyScanner scanner_{vocabulary_};
  VocabularyScanner macro_scanner_{macros_};
  char last_letter_ = ';';
  bool is_irregular_ = false;
};

}  // namespace

std::optional<Vocabulary> skim(const CommandLine& command, const std::vector<std::string>& roots) {
  return Skimmer(command, roots).run();
}

}  // namespace pprofkit::instrument
