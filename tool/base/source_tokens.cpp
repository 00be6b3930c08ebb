#include "base/source_tokens.hpp"

#include <algorithm>
#include <cctype>
#include <string>

namespace pprofkit::base {
namespace {

// Of the comment, literal, word or sign that starts the text.
std::size_t token_length(std::string_view text) {
  const auto through = [&](std::string_view end, std::size_t from) {
    const std::size_t at = text.find(end, from);
    return at == std::string_view::npos ? text.size() : at + end.size();
  };
  if (text.starts_with("//")) {
    return std::min(text.find('\n'), text.size());
  }
  if (text.starts_with("/*")) {
    return through("*/", 2);
  }
  if (text.starts_with("\\\n") || text.starts_with("\\\r\n")) {
    return through("\n", 0);
  }
  std::size_t end = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (end < text.size() && text[end] != text[0] && text[end] != '\n') {
      end += text[end] == '\\' ? 2 : 1;
    }
    return std::min(end + (end < text.size() && text[end] == text[0] ? 1 : 0), text.size());
  }
  const bool is_number = std::isdigit(static_cast<unsigned char>(text[0])) != 0;
  while (is_name_letter(text[0]) && end < text.size() &&
         (is_name_letter(text[end]) || (is_number && text[end] == '\''))) {
    ++end;
  }
  if (end <= 3 && text.substr(end - 1).starts_with("R\"")) {
    const std::string_view delimiter = text.substr(end + 1, text.find('(', end) - end - 1);
    return through(")" + std::string(delimiter) + '"', end);
  }
  return end;
}

}  // namespace

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::vector<SourceToken> source_tokens(std::string_view text) {
  std::vector<SourceToken> tokens;
  std::vector<std::size_t> open;
  bool is_directive = false;
  for (int line = 1; !text.empty();) {
    const std::string_view token = text.substr(0, token_length(text));
    text.remove_prefix(token.size());
    is_directive = token == "#" || (is_directive && token != "\n");
    if (!is_directive && static_cast<unsigned char>(token[0]) > ' ' && !token.starts_with("//") &&
        !token.starts_with("/*") && token[0] != '\\') {
      if (token == "(" || token == "[" || token == "{") {
        open.push_back(tokens.size());
      } else if ((token == ")" || token == "]" || token == "}") && !open.empty()) {
        tokens[open.back()].last = tokens.size();
        open.pop_back();
      }
      tokens.push_back({token, line, tokens.size()});
    }
    line += static_cast<int>(std::ranges::count(token, '\n'));
  }
  return tokens;
}

}  // namespace pprofkit::base
