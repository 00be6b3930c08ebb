#include "survey/forecast.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include <pprofkit/profile/file.hpp>

#include "base/format.hpp"
#include "rewrite/plan.hpp"
#include "select/name_pattern.hpp"
#include "select/pattern.hpp"
#include "survey/nearest.hpp"
#include "survey/parallel.hpp"
#include "survey/report.hpp"

namespace pprofkit::instrument {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_parses = 8;
constexpr std::size_t nowhere = std::string_view::npos;

std::set<std::string> source_files(const std::vector<std::string>& roots,
                                   const std::vector<CommandLine>& commands) {
  constexpr std::string_view extensions =
      " .c .cc .cpp .cxx .cppm .ixx .h .hh .hpp .hxx .inc .inl .ipp .tcc .tpp ";
  std::set<std::string> files;
  for (const CommandLine& command : commands) {
    files.insert(command.resolve(command.find(Role::source)->value));
  }
  for (const std::string& root : roots) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(root, fs::directory_options::skip_permission_denied, error),
         end;
         !error && entry != end; entry.increment(error)) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (extensions.find(' ' + entry->path().extension().string() + ' ') != nowhere) {
        files.insert(entry->path());
      }
    }
  }
  return files;
}

// Empty if it cannot be read, as when the build has yet to generate it.
std::string text_of(const std::string& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) && std::ifstream(file) ? read_file(file) : "";
}

// What the text of the project says about one rule.
struct Search {
  explicit Search(const Rule& wanted) : rule(wanted), pattern(read_name_pattern(wanted.pattern)) {
    const std::string name =
        pattern.name.substr(0, std::min(pattern.name.find("(lambda"), pattern.name.find("operator")));
    std::string spaced = name;
    std::ranges::replace_if(
        spaced, [](char letter) { return !is_word_letter(letter) && letter >= ' '; }, ' ');
    words = base::split(spaced, ' ');
    std::erase(words, "");
    is_plain_name = names_functions(rule.pattern) && name == pattern.name && !words.empty();
  }

  void read(const std::string& file, std::string_view text, const std::vector<std::string>& roots) {
    if (rule.pattern.starts_with(file_prefix)) {
      is_found |= matches_file(rule.pattern, file, roots);
    } else if (!is_plain_name) {
      is_found |= words.empty() || text.find(words.back()) != nowhere;
    } else {
      const std::string& name = words.back();
      for (std::size_t at = text.find(name); at != nowhere; at = text.find(name, at + 1)) {
        const std::size_t end = at + name.size();
        if ((at == 0 || !is_word_letter(text[at - 1])) && end < text.size() && !is_word_letter(text[end])) {
          note_mention(file, text, at);
        }
      }
    }
  }

  void note_mention(const std::string& file, std::string_view text, std::size_t at) {
    is_found = true;
    const std::size_t end = text.find_first_of(";{", at);
    if (end == nowhere || text[end] != '{') {
      return;
    }
    defining_files.insert(file);
    const std::size_t start = text.find_last_of(";{}", at) + 1;
    const auto is_in_head = [&](std::string_view word) {
      return text.substr(start, at - start).find(word) != nowhere;
    };
    const auto is_in_file = [&](std::string_view word) { return text.find(word) != nowhere; };
    has_obstacle |=
        std::ranges::any_of(std::array{"constexpr", "consteval", "naked"}, is_in_head) ||
        std::ranges::any_of(std::array{"co_await", "co_yield", "co_return", "musttail"}, is_in_file);
    has_qualifiers |= std::ranges::all_of(words, is_in_file);
  }

  bool is_doubtful() const {
    return !defining_files.empty() && (has_obstacle || !has_qualifiers || !pattern.parameters.empty());
  }

  Rule rule;
  NamePattern pattern;
  std::vector<std::string> words;
  bool is_plain_name = false;
  bool is_found = false;
  std::set<std::string> defining_files;  // Where the name stands before a brace.
  bool has_obstacle = false;
  bool has_qualifiers = false;
};

Plan unparsed_plan(const CommandLine& command, const Selection& selection) {
  Plan plan{.invocation = {command.without({}), command.directory},
            .source = command.resolve(command.find(Role::source)->value),
            .selection = selection};
  const std::vector<std::string> lines = base::split(text_of(plan.source), '\n');
  VocabularyScanner scanner(plan.vocabulary);
  for (const std::string& line : lines) {
    scanner.scan_line(line);
  }
  return plan;
}

// A source's own compilation, or one that names the header.
const CommandLine* compilation_with(const std::string& file, const std::vector<CommandLine>& commands) {
  const auto source_of = [](const CommandLine& command) {
    return command.resolve(command.find(Role::source)->value);
  };
  auto found = std::ranges::find(commands, file, source_of);
  if (found == commands.end()) {
    found = std::ranges::find_if(commands, [&](const CommandLine& command) {
      return text_of(source_of(command)).find(fs::path(file).filename().string()) != nowhere;
    });
  }
  return found == commands.end() ? nullptr : &*found;
}

std::string no_match_warning(const Rule& rule, const std::vector<std::string>& nearest) {
  return name_rule(rule) + " seems to match no function, which is an error once the build has ended" +
         (nearest.empty() ? "" : ". The nearest names are:\n  " + base::join(nearest, "\n  "));
}

std::vector<std::string> warnings_by_parsing(const Search& search, const Selection& selection,
                                             const std::vector<CommandLine>& commands) {
  if (search.defining_files.size() > most_parses) {
    return {};
  }
  std::set<const CommandLine*> distinct;
  for (const std::string& file : search.defining_files) {
    distinct.insert(compilation_with(file, commands));
  }
  const bool has_every_file = distinct.erase(nullptr) == 0;
  const std::vector chosen(distinct.begin(), distinct.end());
  std::vector<Plan> plans(chosen.size());
  in_parallel(plans.size(), [&](std::size_t index) {
    plans[index] =
        make_plan(*chosen[index], preprocess(*chosen[index], selection.roots, Dependencies::skip), selection);
  });
  std::vector<std::string> warnings;
  std::ranges::transform(summarize(plans, std::nullopt).skipped, std::back_inserter(warnings), describe);
  if (has_every_file && std::ranges::all_of(plans, [&](const Plan& plan) {
        return plan.matched_rules.empty() && plan.parse_error.empty();
      })) {
    warnings.push_back(no_match_warning(search.rule, nearest_functions(search.rule.pattern, plans)));
  }
  return warnings;
}

}  // namespace

std::vector<std::string> forecast(const std::vector<Rule>& rules, const std::vector<std::string>& roots,
                                  const std::vector<CommandLine>& commands) {
  std::vector<Search> searches(rules.begin(), rules.end());
  for (const std::string& file : source_files(roots, commands)) {
    const std::string text = text_of(file);
    for (Search& search : searches) {
      search.read(file, text, roots);
    }
  }
  std::vector<std::string> warnings;
  for (const Search& search : searches) {
    const Selection selection{.roots = roots, .rules = {search.rule}};
    if (search.is_doubtful()) {
      append(warnings, warnings_by_parsing(search, selection, commands));
    } else if (!search.is_found) {
      std::vector<Plan> plans;
      if (!search.rule.pattern.starts_with(file_prefix)) {
        std::ranges::transform(commands, std::back_inserter(plans),
                               [&](const CommandLine& command) { return unparsed_plan(command, selection); });
      }
      warnings.push_back(no_match_warning(search.rule, nearest_functions(search.rule.pattern, plans)));
    }
  }
  return warnings;
}

}  // namespace pprofkit::instrument
