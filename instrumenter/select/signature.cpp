#include "select/signature.hpp"

#include <algorithm>
#include <cctype>

#include "select/vocabulary.hpp"

namespace pprofkit::instrument {
namespace {

// A qualified name is one token.
using TypeTokens = std::vector<std::string>;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

TypeTokens tokens_of(std::string_view text) {
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  TypeTokens tokens;
  for (bool is_in_name = false; !text.empty(); text.remove_prefix(1)) {
    const char letter = text.front();
    if (text.starts_with(unnamed)) {
      text.remove_prefix(unnamed.size() - 1);
    } else if (letter == '@' || text.starts_with("[abi:")) {
      // A module's name, or a tag.
      const std::size_t end = letter == '@' ? text.find_first_of(" ,<>()*&:") - 1 : text.find(']');
      text.remove_prefix(std::min(end, text.size() - 1));
    } else {
      const bool was_in_name = is_in_name;
      is_in_name = is_word_letter(letter) || letter == ':' || static_cast<unsigned char>(letter) > 127;
      if (is_in_name && was_in_name) {
        tokens.back() += letter;
      } else if (letter != ' ') {
        tokens.emplace_back(1, letter);
      }
    }
  }
  return tokens;
}

// As demanglers write it, after the type that it qualifies.
void move_const_right(TypeTokens& tokens) {
  for (auto word = tokens.end(); word != tokens.begin();) {
    if (!is_one_of(*--word, {"const", "volatile"})) {
      continue;
    }
    auto end = word + 1;
    for (int depth = 0; end != tokens.end(); ++end) {
      if (depth == 0 && is_one_of(*end, {"*", "\\", "&", ",", ">", "(", ")", "[", ".", "volatile"})) {
        break;
      }
      depth += static_cast<int>(*end == "<") - static_cast<int>(*end == ">");
    }
    std::rotate(word, word + 1, end);
  }
}

void order_integer_words(TypeTokens& tokens) {
  const auto is_integer_word = [](const std::string& word) {
    return is_one_of(word, {"unsigned", "long", "short", "int"});
  };
  for (auto start = tokens.begin();
       (start = std::find_if(start, tokens.end(), is_integer_word)) != tokens.end();) {
    auto end = std::find_if_not(start, tokens.end(), is_integer_word);
    std::sort(start, end, std::greater());
    start = end - start > 1 && end[-1] == "int" ? tokens.erase(end - 1) : end;
  }
}

TypeTokens normal_tokens(TypeTokens tokens) {
  std::erase_if(tokens, [](const std::string& word) {
    return is_one_of(word, {"struct", "class", "enum", "union", "typename", "restrict", "__restrict"});
  });
  for (std::string& word : tokens) {
    if (std::isdigit(static_cast<unsigned char>(word.front())) != 0) {
      word.erase(word.find_last_not_of("uUlL") + 1);
    }
    word = word == "_Bool" ? "bool" : word;
  }
  move_const_right(tokens);
  order_integer_words(tokens);
  return tokens;
}

// A const on the parameter itself is no part of the function's type.
TypeTokens parameter_tokens(TypeTokens tokens) {
  tokens = normal_tokens(std::move(tokens));
  if (!tokens.empty() && tokens.back() == "const") {
    tokens.pop_back();
  }
  return tokens;
}

bool fits_token(const std::string& given, const std::string& actual) {
  return given == actual || given == "::" + actual || actual.ends_with("::" + given);
}

bool fits_parameter(TypeTokens given, const Parameter& parameter) {
  const auto fits = [&] {
    const TypeTokens wanted = parameter_tokens(given);
    return std::ranges::any_of(parameter.types, [&](const std::string& type) {
      return std::ranges::equal(wanted, parameter_tokens(tokens_of(type)), fits_token);
    });
  };
  if (fits()) {
    return true;
  }
  return std::erase(given, parameter.name) > 0 && fits();
}

std::vector<TypeTokens> split_list(std::string_view list) {
  std::vector<TypeTokens> items(1);
  int depth = 0;
  for (const std::string& token : tokens_of(list.substr(1, list.size() - 2))) {
    depth += static_cast<int>(is_one_of(token, {"<", "("})) - static_cast<int>(is_one_of(token, {">", ")"}));
    if (token == "," && depth == 0) {
      items.emplace_back();
    } else {
      items.back().push_back(token);
    }
  }
  if (items.size() == 1 && (items.front().empty() || items.front() == TypeTokens{"void"})) {
    items.clear();
  }
  return items;
}

}  // namespace

std::string normal_type(std::string_view type) {
  std::string text;
  for (const std::string& token : normal_tokens(tokens_of(type))) {
    text += !text.empty() && is_word_letter(text.back()) && is_word_letter(token.front()) ? " " : "";
    text += token;
  }
  return text;
}

bool fits_parameters(std::string_view list, bool is_instantiation, const std::vector<Parameter>& parameters) {
  const std::vector<TypeTokens> given = split_list(list);
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const Parameter& parameter = parameters[index];
    if (is_instantiation && parameter.is_pack) {
      return true;
    }
    if (index == given.size() ||
        !((is_instantiation && parameter.is_dependent) || fits_parameter(given[index], parameter))) {
      return false;
    }
  }
  return given.size() == parameters.size();
}

}  // namespace pprofkit::instrument
