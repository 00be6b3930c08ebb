#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace pprofkit::instrument {

struct Token {
  enum class Kind : std::uint8_t { punctuation, identifier, keyword, literal };

  Kind kind = Kind::punctuation;
  std::string text;
  // Where it is written, or where the macro that it comes from is used.
  std::string_view file;
  int line = 0;
  std::size_t offset = 0;
  std::size_t length = 0;
  bool is_from_macro = false;

  bool is(std::initializer_list<std::string_view> texts) const;
  bool is_name() const { return kind == Kind::identifier; }
};

// The preprocessed text of a compilation's project files. Any index is valid: outside, tokens are empty.
class Tokens {
 public:
  explicit Tokens(std::vector<Token> tokens);

  const Token& operator[](std::size_t index) const { return index < size() ? tokens_[index] : none_; }
  std::size_t size() const { return tokens_.size(); }

  // The index after the token, or after the whole (...), [...] or {...} that it opens.
  std::size_t after(std::size_t index) const { return (index < size() ? last_[index] : index) + 1; }
  // As after, but a name or "template" also takes its <...> along.
  std::size_t after_arguments(std::size_t index) const;

  // The first of the texts from `begin` on, or else `end`.
  std::size_t find(std::size_t begin, std::size_t end, std::initializer_list<std::string_view> texts) const;
  std::string text(std::size_t begin, std::size_t end) const;

 private:
  std::vector<Token> tokens_;
  std::vector<std::size_t> last_;
  Token none_;
};

}  // namespace pprofkit::instrument
