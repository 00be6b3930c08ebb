#include "select/pattern.hpp"

#include <fnmatch.h>

#include <algorithm>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "select/name_pattern.hpp"
#include "select/paths.hpp"
#include "select/signature.hpp"

namespace pprofkit::instrument {
namespace {

// Tries the text, and what follows each separator that ends within its first `limit` characters.
bool matches_tail(std::string_view pattern, const std::string& text, std::string_view separator,
                  std::size_t limit = std::string::npos) {
  for (std::size_t start = 0; start <= limit;) {
    if (matches_wildcards(pattern, text.substr(start))) {
      return true;
    }
    const std::size_t next = text.find(separator, start);
    if (next == std::string::npos) {
      break;
    }
    start = next + separator.size();
  }
  return false;
}

bool matches_alias(std::string_view pattern, const Alias& alias) {
  if (pattern.starts_with("::")) {
    return matches_wildcards(pattern.substr(2), alias.name);
  }
  return matches_tail(pattern, alias.name, "::", alias.optional_prefix);
}

bool matches_name(std::string name, const Function& function) {
  const auto fits = [&](const Alias& alias) { return matches_alias(name, alias); };
  if (std::ranges::any_of(function.aliases, fits)) {
    return true;
  }
  const std::size_t lambda = name.find(any_lambda.substr(0, any_lambda.size() - 1));
  if (lambda == std::string::npos) {
    return false;
  }
  name.replace(lambda, name.find(')', lambda) + 1 - lambda, any_lambda);
  return std::ranges::any_of(function.aliases, fits);
}

// The links in the part before the first wildcard are resolved, as they are in the files' paths.
bool matches_absolute(const std::string& pattern, const std::string& file) {
  const std::size_t wildcard = pattern.find_first_of("*?");
  if (wildcard == std::string::npos) {
    return canonical_path(pattern) == file;
  }
  const std::size_t slash = pattern.rfind('/', wildcard);
  const std::string folder = slash == 0 ? "" : canonical_path(pattern.substr(0, slash));
  return file.starts_with(folder) && matches_wildcards(pattern.substr(slash), file.substr(folder.size()));
}

// Anything else would swallow the code that follows the expression.
bool is_self_contained(std::string_view expression) {
  int depth = 0;
  char quote = 0;
  for (std::size_t at = 0; at < expression.size() && depth >= 0; ++at) {
    const char letter = expression[at];
    const std::string_view rest = expression.substr(at);
    if (quote != 0) {
      at += letter == '\\' ? 1 : 0;
      quote = letter == quote ? '\0' : quote;
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
    } else if (rest.starts_with("//") || rest.starts_with("/*")) {
      return false;
    } else {
      depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
    }
  }
  return depth == 0 && quote == 0 && expression.find_first_of("\r\n") == std::string_view::npos;
}

}  // namespace

bool has_wildcard(std::string_view pattern) {
  for (std::size_t at = 0; at < pattern.size(); at += pattern[at] == '\\' ? 2 : 1) {
    if (pattern[at] == '*' || pattern[at] == '?') {
      return true;
    }
  }
  return false;
}

bool matches_wildcards(std::string_view pattern, const std::string& text) {
  std::string escaped;
  bool is_literal = false;
  for (const char letter : pattern) {
    if (letter == '[' && !is_literal) {
      escaped += '\\';
    }
    escaped += letter;
    is_literal = letter == '\\' && !is_literal;
  }
  return fnmatch(escaped.c_str(), text.c_str(), 0) == 0;
}

bool matches_file(std::string_view pattern, const std::string& file, const std::vector<std::string>& roots) {
  const std::string glob(pattern.substr(file_prefix.size()));
  if (glob.starts_with('/')) {
    return matches_absolute(glob, file);
  }
  if (glob.starts_with("./") || glob.starts_with("../")) {
    return std::ranges::any_of(
        roots, [&](const std::string& root) { return matches_absolute(root + "/" + glob, file); });
  }
  // The folders above the project do not count: file:src/* must not match all of ~/src/project.
  for (const std::string& root : roots) {
    if (is_within(file, root)) {
      const std::size_t start = root == roots.front() ? root.size() : root.rfind('/');
      return matches_tail(glob, file.substr(start), "/");
    }
  }
  return matches_tail(glob, file, "/");
}

bool may_match(std::string_view pattern, const Function& function, const std::vector<std::string>& roots) {
  return pattern.starts_with(file_prefix) ? matches_file(pattern, function.file, roots)
                                          : matches_name(read_name_pattern(pattern).name, function);
}

bool matches(std::string_view pattern, const Function& function, const std::vector<std::string>& roots) {
  if (pattern.starts_with(file_prefix)) {
    return matches_file(pattern, function.file, roots);
  }
  const NamePattern wanted = read_name_pattern(pattern);
  return matches_name(wanted.name, function) && (function.is_const || !wanted.is_const) &&
         (wanted.parameters.empty() ||
          fits_parameters(wanted.parameters, wanted.is_instantiation, function.parameters));
}

bool may_match_inside(std::string_view pattern, const Function& function) {
  if (pattern.starts_with(file_prefix)) {
    return false;
  }
  const std::string name = read_name_pattern(pattern).name;
  for (std::size_t at = 0; at < name.size(); ++at) {
    // The function's own name ends at a ::, or inside what a * stands for.
    const bool is_star = name[at] == '*';
    if ((is_star || name.compare(at, 2, "::") == 0) &&
        matches_name(name.substr(0, is_star ? at + 1 : at), function)) {
      return true;
    }
  }
  return false;
}

bool names_functions(std::string_view pattern) {
  return !pattern.starts_with(file_prefix) && !has_wildcard(read_name_pattern(pattern).name);
}

void validate(const Rule& rule) {
  if (rule.pattern.empty() || rule.pattern == file_prefix) {
    throw Error(fmt::format("{} has an empty pattern; give a function's name, or file:<path>",
                            kind_keyword(rule.kind)));
  }
  if (rule.workload.find(';') != std::string::npos) {
    throw Error(fmt::format("the workload name '{}' has a semicolon; choose another", rule.workload));
  }
  if (!has_expression(rule.kind)) {
    return;
  }
  if (rule.kind == Kind::label && (rule.key.empty() || rule.expression.empty())) {
    throw Error(fmt::format("LABEL '{}' needs a key and an expression", rule.pattern));
  }
  if (rule.expression.empty()) {
    throw Error(fmt::format("{} '{}' needs an expression for the block's {}", kind_keyword(rule.kind),
                            rule.pattern, rule.kind == Kind::allocator ? "size" : "address"));
  }
  if (!is_self_contained(rule.expression)) {
    throw Error(
        fmt::format("{} '{}': the expression '{}' must be one line with balanced parentheses and quotes, "
                    "and no comment",
                    kind_keyword(rule.kind), rule.pattern, rule.expression));
  }
}

}  // namespace pprofkit::instrument
