#include "survey/nearest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "base/format.hpp"
#include "parse/run_parser.hpp"
#include "select/name_pattern.hpp"
#include "select/pattern.hpp"
#include "survey/parallel.hpp"

namespace pprofkit::instrument {
namespace {

constexpr std::size_t suggestion_count = 5;
constexpr std::size_t parsed_count = 8;

// The edit distance, without regard to case, where the wildcards stand for any text at no cost.
std::size_t distance(std::string_view pattern, std::string_view text) {
  std::vector<std::size_t> row(text.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char wanted : pattern) {
    const std::size_t gap = wanted == '*' ? 0 : 1;
    std::size_t diagonal = row[0];
    row[0] += gap;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const bool fits =
          wanted == '?' || std::tolower(wanted) == std::tolower(static_cast<unsigned char>(text[at - 1]));
      const std::size_t best = std::min({diagonal + (fits ? 0 : 1), row[at] + gap, row[at - 1] + gap});
      diagonal = row[at];
      row[at] = best;
    }
  }
  return row.back();
}

std::size_t tail_distance(std::string_view pattern, std::string_view text, char separator) {
  std::size_t best = distance(pattern, text);
  for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator, at + 1)) {
    best = std::min(best, distance(pattern, text.substr(at + 1)));
  }
  return best;
}

// The last part counts once more by itself, so that the right name in another scope ranks high.
std::vector<std::string> nearest(std::string_view pattern, const std::set<std::string>& candidates,
                                 char separator) {
  const auto last_part = [&](std::string_view text) { return text.substr(text.rfind(separator) + 1); };
  std::set<std::pair<std::size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const std::size_t own = distance(last_part(pattern), last_part(candidate));
    ranked.emplace(tail_distance(pattern, candidate, separator) + own, candidate);
  }
  std::vector<std::string> result;
  for (const auto& [score, candidate] : ranked) {
    if (result.size() < suggestion_count) {
      result.push_back(candidate);
    }
  }
  return result;
}

std::size_t distance_to_plan(const std::string& pattern, const Plan& plan) {
  std::size_t total = 0;
  for (const std::string& part : base::split(pattern, ':')) {
    std::size_t best = part.size();
    for (const std::string& word : plan.vocabulary.heads) {
      best = std::min(best, distance(part, word));
    }
    total += best;
  }
  return total;
}

std::string with_parameters(const Function& function) {
  std::vector<std::string> types;
  types.reserve(function.parameters.size());
  for (const Parameter& parameter : function.parameters) {
    types.push_back(parameter.types.front());
  }
  return function.name + "(" + base::join(types, ", ") + (function.is_const ? ") const" : ")");
}

}  // namespace

std::vector<std::string> nearest_functions(const std::string& pattern, const std::vector<Plan>& plans) {
  const std::string name = read_name_pattern(pattern).name;
  std::vector<std::pair<std::size_t, const Plan*>> ranked;
  for (const Plan& plan : plans) {
    if (!plan.vocabulary.heads.empty()) {
      ranked.emplace_back(distance_to_plan(name, plan), &plan);
    }
  }
  std::ranges::sort(ranked);
  std::vector<ParseResult> results(std::min(ranked.size(), parsed_count));
  in_parallel(results.size(), [&](std::size_t index) {
    const Plan& plan = *ranked[index].second;
    const CommandLine command(plan.invocation);
    const Preprocessed unit = preprocess(command, plan.selection.roots, Dependencies::skip);
    results[index] =
        run_parser(command, unit, {.selection = {.rules = {{.pattern = pattern}}}, .list_all = true});
  });
  std::set<std::string> names;
  std::set<std::string> overloads;
  for (const ParseResult& result : results) {
    for (const Function& function : result.functions) {
      names.insert(function.name);
      if (may_match(pattern, function, {})) {
        overloads.insert(with_parameters(function));
      }
    }
  }
  return !overloads.empty() ? std::vector(overloads.begin(), overloads.end()) : nearest(name, names, ':');
}

std::vector<std::string> nearest_files(const std::string& pattern, const std::vector<Plan>& plans) {
  std::set<std::string> files;
  for (const Plan& plan : plans) {
    files.insert(plan.vocabulary.files.begin(), plan.vocabulary.files.end());
  }
  return nearest(std::string_view(pattern).substr(file_prefix.size()), files, '/');
}

}  // namespace pprofkit::instrument
