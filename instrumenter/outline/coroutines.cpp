#include "outline/coroutines.hpp"

namespace pprofkit::instrument {
namespace {

bool is_word(const Token& token) {
  return token.is_name() || token.kind == Token::Kind::keyword;
}

// After a word and its template arguments. In "a < b && c > d" there are none.
std::size_t after_word(const Tokens& tokens, std::size_t at) {
  if (tokens[at].text.ends_with("_cast") && tokens[at].kind == Token::Kind::keyword) {
    while (at < tokens.size() && !(tokens[at].is({">", ">>"}) && tokens[at + 1].text == "(")) {
      at = tokens.after(at);
    }
    return at + 1;
  }
  const std::size_t next = tokens.after_arguments(at);
  for (std::size_t inner = at + 1; inner < next; inner = tokens.after(inner)) {
    if (tokens[inner].is({"&&", "||"}) && !tokens[inner + 1].is({">", ">>", ",", "..."})) {
      return at + 1;
    }
  }
  return tokens[next].is({"(", "{", "::", ";", ")", ",", "."}) ? next : at + 1;
}

std::size_t after_qualified_name(const Tokens& tokens, std::size_t at) {
  for (;;) {
    while (tokens[at].is({"::", "typename", "template"})) {
      ++at;
    }
    at = tokens[at].text == "decltype" ? tokens.after(at + 1) : after_word(tokens, at);
    if (tokens[at].text != "::") {
      return at;
    }
  }
}

// The operand of co_await is a cast-expression. 0 if it has a shape that is not known here.
std::size_t after_awaited(const Tokens& tokens, std::size_t at) {
  while (tokens[at].is({"*", "&", "!", "-", "+", "~", "++", "--", "co_await"})) {
    ++at;
  }
  if (const auto lambda = tokens[at].text == "[" ? read_lambda(tokens, at) : std::nullopt) {
    at = lambda->end;
  } else if (tokens[at].text == "(" || tokens[at].kind == Token::Kind::literal) {
    at = tokens.after(at);
    // What follows a cast may also follow a value in parentheses.
    if (tokens[at].is({"*", "&", "-", "+", "++", "--"}) && tokens[at - 1].text == ")") {
      return 0;
    }
  } else if ((is_word(tokens[at]) || tokens[at].text == "::") && !tokens[at].is({"new", "sizeof"})) {
    at = after_qualified_name(tokens, at);
  } else {
    return 0;
  }
  while (tokens[at].is({"(", "[", "{", "++", "--", ".", "->"})) {
    at = tokens[at].is({".", "->"}) ? after_qualified_name(tokens, at + 1) : tokens.after(at);
  }
  return tokens[at].kind == Token::Kind::punctuation ? at : 0;
}

// That of co_yield is an assignment-expression, or a list in braces.
std::size_t after_yielded(const Tokens& tokens, std::size_t at) {
  for (int conditions = 0; at < tokens.size() && !tokens[at].is({";", ",", ")", "]", "}"});) {
    conditions += tokens[at].text == "?" ? 1 : 0;
    if (tokens[at].text == ":" && conditions-- == 0) {
      break;
    }
    at = is_word(tokens[at]) ? after_word(tokens, at) : tokens.after(at);
  }
  return at;
}

// A name may be that of a bit-field or of overloads, and a 0 may stand for a null pointer.
bool is_name_or_literal(const Tokens& tokens, std::size_t at, std::size_t end) {
  while (at < end && !tokens[at].is({"co_await", "co_yield"}) &&
         (tokens[at].kind != Token::Kind::punctuation || tokens[at].is({"::", ".", "->"}))) {
    ++at;
  }
  return at == end;
}

std::size_t opening_before(const Tokens& tokens, const Head& head, std::size_t inner) {
  std::size_t at = inner - 1;
  while (at > head.body && tokens.after(at) <= inner) {
    --at;
  }
  return at;
}

// As an argument, or as the object of a member function. Nothing can keep a reference to the value then.
bool feeds_call(const Tokens& tokens, const Head& head, std::size_t begin, std::size_t end) {
  const std::size_t open = opening_before(tokens, head, begin);
  if (!tokens[begin - 1].is({"(", ","}) || !tokens[end].is({")", ","}) || tokens[open].text != "(") {
    return false;
  }
  if (tokens[open - 1].is_name()) {
    const bool may_declare_reference = tokens[open - 2].is({"&", "&&"});
    return !may_declare_reference;
  }
  if (tokens[open - 1].is({">", ">>"})) {
    std::size_t name = open - 1;
    while (name > head.body && !(tokens[name].is_name() && tokens.after_arguments(name) == open)) {
      --name;
    }
    return name > head.body;
  }
  return open + 1 == begin && tokens[end].text == ")" && tokens[end + 1].is({".", "->"}) &&
         tokens[end + 3].text == "(";
}

std::size_t after_type(const Tokens& tokens, std::size_t at) {
  while ((is_word(tokens[at]) || tokens[at].is({"::", "*", "&"})) &&
         !tokens[at].is({"override", "final", "requires", "try"})) {
    at = tokens[at].text == "decltype" ? tokens.after(at + 1) : tokens.after_arguments(at);
  }
  return at;
}

// Where the qualifiers before a function's name begin.
std::size_t start_of_name(const Tokens& tokens, const Head& head, std::size_t at) {
  std::size_t start = at;
  for (; at < head.name; at = tokens.after_arguments(at)) {
    start = tokens[at - 1].text == "::" || tokens[at].text == "::" ? start : at;
  }
  return tokens[head.name - 1].text == "::" ? start : head.name;
}

// Only gcc needs it. Where it is not understood, "void" leaves the promise unknown.
std::string result_of(const Tokens& tokens, const Head& head) {
  for (std::size_t at = head.parameters; at < head.body; at = tokens.after(at)) {
    if (tokens[at].text == "->") {
      return tokens.text(at + 1, after_type(tokens, at + 1));
    }
  }
  std::size_t at = head.begin;
  while (
      tokens[at].is({"template", "[", "__attribute__", "static", "inline", "virtual", "friend", "extern"})) {
    at = tokens[at].text == "__attribute__" ? tokens.after(at + 1) : tokens.after_arguments(at);
  }
  const std::size_t end = head.scopes.empty() ? at : start_of_name(tokens, head, at);
  const bool is_plain = at < end && after_type(tokens, at) >= end &&
                        tokens.find(at, end, {"static", "inline", "virtual", "friend"}) == end;
  return is_plain ? tokens.text(at, end) : "void";
}

}  // namespace

std::string_view read_coroutine(const Tokens& tokens, const Head& head,
                                const std::vector<std::size_t>& keywords, Coroutine& coroutine) {
  coroutine.result = result_of(tokens, head);
  coroutine.result = coroutine.result.empty() ? "void" : coroutine.result;
  for (const std::size_t at : keywords) {
    const Token& keyword = tokens[at];
    if (keyword.text == "co_return") {
      continue;
    }
    const bool is_yield = keyword.text == "co_yield";
    const std::size_t end = is_yield ? after_yielded(tokens, at + 1) : after_awaited(tokens, at + 1);
    const Token& last = tokens[end - 1];
    if (keyword.is_from_macro || (last.is_from_macro && last.offset == tokens[end].offset)) {
      return obstacle::suspension_in_macro;
    }
    const bool is_list = tokens[at + 1].text == "{";
    if (end == 0 || keyword.file != tokens[head.body].file || tokens[end].file != keyword.file ||
        (is_list && tokens.find(at + 1, end, {"co_await", "co_yield"}) < end)) {
      return obstacle::coroutine;
    }
    coroutine.suspensions.push_back(
        {.keyword = keyword.offset,
         .operand = keyword.offset + keyword.length,
         .end = last.is_from_macro ? tokens[end].offset : last.offset + last.length,
         .is_yield = is_yield,
         .keeps_operand = is_yield && (is_list || is_name_or_literal(tokens, at + 1, end)),
         .feeds_call = feeds_call(tokens, head, at, end)});
  }
  return "";
}

bool starts_result_of_lambda(const Tokens& tokens, std::size_t at) {
  return tokens[at].text == "->" && tokens[after_type(tokens, at + 1)].text == "{";
}

}  // namespace pprofkit::instrument
