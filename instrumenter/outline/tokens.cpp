#include "outline/tokens.hpp"

#include <algorithm>

namespace pprofkit::instrument {

bool Token::is(std::initializer_list<std::string_view> texts) const {
  return std::ranges::find(texts, text) != texts.end();
}

Tokens::Tokens(std::vector<Token> tokens) : tokens_(std::move(tokens)), last_(size()) {
  std::vector<std::size_t> open;
  for (std::size_t index = 0; index < size(); ++index) {
    last_[index] = index;
    if (tokens_[index].is({"(", "[", "{"})) {
      open.push_back(index);
    } else if (tokens_[index].is({")", "]", "}"}) && !open.empty()) {
      last_[open.back()] = index;
      open.pop_back();
    }
  }
}

std::size_t Tokens::after_arguments(std::size_t index) const {
  const Tokens& tokens = *this;
  if (tokens[index + 1].text != "<" || !(tokens[index].is_name() || tokens[index].is({"template", "]"}))) {
    return after(index);
  }
  int depth = 0;
  for (std::size_t at = index + 1; at < size() && !tokens[at].is({";", ")", "]", "}"}); at = after(at)) {
    depth += tokens[at].text == "<" ? 1 : 0;
    depth -= tokens[at].is({">", ">>"}) ? static_cast<int>(tokens[at].text.size()) : 0;
    if (depth <= 0) {
      return at + 1;
    }
  }
  return index + 1;
}

std::size_t Tokens::find(std::size_t begin, std::size_t end,
                         std::initializer_list<std::string_view> texts) const {
  while (begin < end && !(*this)[begin].is(texts)) {
    ++begin;
  }
  return begin;
}

std::string Tokens::text(std::size_t begin, std::size_t end) const {
  std::string result;
  for (std::size_t at = begin; at < end; ++at) {
    const bool is_word = (*this)[at].kind != Token::Kind::punctuation;
    result += at > begin && is_word && (*this)[at - 1].kind != Token::Kind::punctuation ? " " : "";
    result += (*this)[at].text;
  }
  return result;
}

}  // namespace pprofkit::instrument
