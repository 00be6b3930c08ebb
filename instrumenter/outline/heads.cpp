#include "outline/heads.hpp"

#include <algorithm>

namespace pprofkit::instrument {
namespace {

bool opens_requirements(const Tokens& tokens, std::size_t at) {
  return tokens[at].text == "requires" &&
         (tokens[at + 1].text == "{" || tokens[at - 1].is({"requires", "&&", "||"}));
}

// Passes over a requires-expression too, whose braces are no body.
std::size_t after_part(const Tokens& tokens, std::size_t at) {
  if (!opens_requirements(tokens, at)) {
    return tokens.after_arguments(at);
  }
  const std::size_t brace = tokens[at + 1].text == "(" ? tokens.after(at + 1) : at + 1;
  return tokens[brace].text == "{" ? tokens.after(brace) : brace;
}

std::optional<Head> with_body(const Tokens& tokens, Head head, std::size_t at) {
  bool is_in_initializers = false;
  for (; at < tokens.size(); at = after_part(tokens, at)) {
    const bool is_initializer = is_in_initializers && !tokens[at - 1].is({")", "}", "..."});
    if (tokens[at].text == "{" && !is_initializer) {
      head.body = at;
      head.end = tokens.after(at);
      while (!head.scopes.empty() && tokens[head.end].text == "catch") {
        head.end = tokens.after(tokens.after(head.end + 1));
      }
      return head;
    }
    is_in_initializers |= tokens[at].text == ":" && !head.scopes.empty();
    if (tokens[at].is({";", "=", ")", "]", "}"}) || (tokens[at].text == "," && !is_in_initializers)) {
      break;
    }
  }
  return std::nullopt;
}

// Adds the name to a qualified one, or starts anew.
void add_name(const Tokens& tokens, std::size_t first, Scope scope, Head& head) {
  if (tokens[first - 1].text != "::" || tokens[first - 2].kind == Token::Kind::keyword) {
    head.scopes.clear();
  }
  head.scopes.push_back(std::move(scope));
  head.name = first;
}

// Returns the index of the parameters.
std::size_t add_operator(const Tokens& tokens, std::size_t at, Head& head) {
  const Token& first = tokens[at + 1];
  std::size_t end = first.is({"(", "["}) ? tokens.after(at + 1) : at + 1;
  while (end < tokens.size() && !tokens[end].is({"(", ";"})) {
    end = tokens.after_arguments(end);
  }
  std::string symbol = tokens.text(at + 1, end);
  if (first.is({"new", "delete", "co_await"})) {
    add_name(tokens, at, {.name = "operator " + symbol}, head);
  } else if (first.is_name() || first.kind == Token::Kind::keyword) {
    add_name(tokens, at, conversion_scope({symbol}), head);
  } else {
    std::erase(symbol, ' ');
    add_name(tokens, at, {.name = "operator" + symbol}, head);
  }
  return end;
}

}  // namespace

std::optional<Head> read_function(const Tokens& tokens, std::size_t begin) {
  Head head{.begin = begin};
  std::size_t outer_end = 0;  // Of the parentheses around the name, as in int (*f(int))(char).
  for (std::size_t at = begin; at < tokens.size() && !tokens[at].is({";", "=", "{", "}", ":"});) {
    std::size_t next = after_part(tokens, at);
    const bool is_named = tokens[at].text == "operator" || tokens[at].is_name();
    if (tokens[at].text == "operator") {
      next = add_operator(tokens, at, head);
    } else if (is_named) {
      const std::size_t first = tokens[at - 1].text == "~" ? at - 1 : at;
      add_name(tokens, first, {.name = tokens.text(first, at + 1)}, head);
    }
    const auto wraps_name = [&](std::size_t open) {
      return tokens[open].text == "(" && tokens[tokens.after(open)].is({"(", "["}) &&
             (tokens[open + 1].is({"*", "&"}) ||
              (tokens[open + 1].is_name() && tokens[open + 2].text == ")"));
    };
    if (wraps_name(at)) {
      outer_end = next;
      next = at + 1;
    }
    next += next + 1 == outer_end ? 1 : 0;
    if (is_named && tokens[next].text == "(" && !wraps_name(next)) {
      head.parameters = next;
      head.scopes.back().is_function = true;
      return with_body(tokens, head, std::max(tokens.after(next), outer_end));
    }
    at = next;
  }
  return std::nullopt;
}

std::optional<Head> read_lambda(const Tokens& tokens, std::size_t begin) {
  const Token& before = tokens[begin - 1];
  const bool follows_type_or_value =
      before.kind == Token::Kind::punctuation
          ? before.is({"]", ">", ">>", "*", "["}) ||
                (before.is({"&", "&&"}) && tokens[begin - 2].text == "auto")
          : !before.is({"return", "co_return", "co_await", "co_yield", "throw", "else", "do"});
  if (tokens[begin].text != "[" || tokens[begin + 1].text == "[" || follows_type_or_value) {
    return std::nullopt;
  }
  const std::size_t next = tokens.after_arguments(tokens.after(begin) - 1);
  if (!tokens[next].is({"(", "{", "->"}) && tokens[next].kind != Token::Kind::keyword) {
    return std::nullopt;
  }
  return with_body(tokens, {.begin = begin, .name = begin, .parameters = next}, next);
}

std::optional<Head> read_class(const Tokens& tokens, std::size_t begin) {
  if (!tokens[begin].is({"class", "struct", "union"}) || tokens[begin - 1].text == "enum") {
    return std::nullopt;
  }
  Head head{.begin = begin};
  bool is_in_bases = false;
  for (std::size_t at = begin + 1; at < tokens.size(); at = tokens.after_arguments(at)) {
    const Token& token = tokens[at];
    if (token.text == "{") {
      head.body = at;
      head.end = tokens.after(at);
      return head;
    }
    is_in_bases |= token.text == ":";
    const bool is_own_name = token.is_name() && token.text != "final" && !is_in_bases;
    // A second name is a variable's: struct timespec pause{0, 1};
    if (token.is({";", "=", ")", "}", ">"}) ||
        (is_own_name && !head.scopes.empty() && tokens[at - 1].text != "::")) {
      break;
    }
    if (is_own_name) {
      head.scopes.push_back({.name = token.text});
    }
  }
  return std::nullopt;
}

std::optional<Head> read_namespace(const Tokens& tokens, std::size_t begin) {
  Head head{.begin = begin, .body = begin + 2};
  if (tokens[begin].text == "namespace") {
    std::size_t& at = head.body;
    for (at = begin + 1; at < tokens.size() && !tokens[at].is({"{", ";"}); at = tokens.after(at)) {
      if (tokens[at].is_name()) {
        const bool is_inline =
            tokens[at - 1].text == "inline" || (at == begin + 1 && tokens[at - 2].text == "inline");
        head.scopes.push_back(is_inline ? Scope{.other_names = {tokens[at].text}}
                                        : Scope{.name = tokens[at].text});
      }
    }
  } else if (tokens[begin].text != "extern" || tokens[begin + 1].kind != Token::Kind::literal) {
    return std::nullopt;
  }
  head.end = tokens.after(head.body);
  return tokens[head.body].text == "{" ? std::optional(head) : std::nullopt;
}

std::vector<Parameter> read_parameters(const Tokens& tokens, const Head& head) {
  std::vector<Parameter> parameters;
  const std::size_t close = tokens[head.parameters].text == "(" ? tokens.after(head.parameters) - 1 : 0;
  for (std::size_t begin = head.parameters + 1, at = begin; begin < close; begin = ++at) {
    std::size_t end = close;
    for (; at < close && tokens[at].text != ","; at = tokens.after_arguments(at)) {
      end = tokens[at].text == "=" ? std::min(end, at) : end;
    }
    end = std::min(end, at);
    const bool has_name = end > begin + 1 && tokens[end - 1].is_name() &&
                          !tokens[end - 2].is({"::", "struct", "enum", "union"}) &&
                          !(end == begin + 2 && tokens[begin].text == "const");
    const std::string type = tokens.text(begin, has_name ? end - 1 : end);
    if (type != "void") {
      // Which names are a template's is not known here.
      parameters.push_back({.name = has_name ? tokens[end - 1].text : "",
                            .types = {type},
                            .is_dependent = true,
                            .is_pack = type != "..." && type.ends_with("...")});
    }
  }
  return parameters;
}

}  // namespace pprofkit::instrument
