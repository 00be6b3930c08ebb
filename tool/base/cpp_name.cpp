#include "base/cpp_name.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace pprofkit::base {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool is_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

bool starts_operator(std::string_view text, std::size_t position) {
  const std::size_t end = position + 8;
  return text.substr(position, 8) == "operator" && (position == 0 || !is_word(text[position - 1])) &&
         (end == text.size() || !is_word(text[end]));
}

// The length of the symbol after "operator"; 0 for new, delete and conversions.
std::size_t operator_symbol_length(std::string_view rest) {
  constexpr std::array<std::string_view, 25> longer{
      "<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=", ">=", "==", "!=", "&&",
      "||",  "++",  "--",  "->",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="};
  const bool less_with_arguments = rest.starts_with("<<") && rest.size() > 2 && is_word(rest[2]);
  for (const std::string_view symbol : longer) {
    if (rest.starts_with(symbol) && !less_with_arguments) {
      return symbol.size();
    }
  }
  return !rest.empty() && std::string_view("<>+-*/%^&|~!=,").find(rest[0]) != npos ? 1 : 0;
}

class NameSplitter {
 public:
  explicit NameSplitter(std::string_view name) : name_(name) { result_.parts.emplace_back(); }

  CppName split() {
    while (position_ < name_.size()) {
      step();
    }
    return std::move(result_);
  }

 private:
  NamePart& part() { return result_.parts.back(); }
  std::string_view rest() const { return name_.substr(position_); }

  std::string_view take(std::size_t length) {
    const std::string_view taken = rest().substr(0, length);
    position_ += taken.size();
    return taken;
  }

  bool skip(std::string_view text) { return rest().starts_with(text) && !take(text.size()).empty(); }

  void skip_through(char last) {
    const std::size_t found = rest().find(last);
    take(found == npos ? npos : found + 1);
  }

  unsigned take_number() {
    unsigned number = 0;
    take(std::from_chars(rest().data(), rest().data() + rest().size(), number).ptr - rest().data());
    return number;
  }

  void step() {
    if (rest().starts_with("(anonymous namespace)") || rest().starts_with("(lambda)") ||
        rest().starts_with("(lambda#")) {
      part().text += take(group_length(rest()));
    } else if (starts_operator(name_, position_)) {
      copy_operator();
    } else if (skip("[abi:") || skip(" [clone ")) {
      skip_through(']');
    } else if (skip("'lambda")) {
      const unsigned number = rest().starts_with('\'') ? 1 : take_number() + 2;
      skip("'");
      part().text += "{lambda#" + std::to_string(number) + "}";
    } else if (part().text.empty() && skip("$_")) {
      part().text += "{lambda#" + std::to_string(take_number() + 1) + "}";
    } else if (rest().starts_with('<')) {
      part().arguments += take(group_length(rest()));
    } else if (rest().starts_with('(')) {
      take_parameters();
    } else if (!in_operator_name_ && skip("::")) {
      result_.parts.emplace_back();
    } else if (!in_operator_name_ && skip(" ")) {
      end_word();
    } else {
      part().text += take(1);
    }
  }

  void copy_operator() {
    part().text += take(8);
    const std::size_t length = operator_symbol_length(rest());
    part().text += take(length);
    in_operator_name_ = length == 0;
    if (rest().starts_with(" <")) {
      take(1);
    }
  }

  void take_parameters() {
    part().parameters = take(group_length(rest()));
    in_operator_name_ = false;
    for (const std::string_view qualifier : {" const", " volatile", " &&", " &", " noexcept"}) {
      const bool is_whole = rest().size() <= qualifier.size() || !is_word(rest()[qualifier.size()]);
      if (is_whole && skip(qualifier)) {
        part().qualifiers += qualifier;
      }
    }
  }

  // What stands before a space is a return type, unless it ends a phrase such as "virtual thunk to".
  void end_word() {
    result_.has_return_type = result_.parts.size() > 1 || (part().text != "to" && part().text != "for");
    if (!result_.has_return_type) {
      result_.prefix = name_.substr(0, position_);
    }
    result_.parts.assign(1, {});
  }

  std::string_view name_;
  std::size_t position_ = 0;
  bool in_operator_name_ = false;
  CppName result_;
};

}  // namespace

CppName split_cpp_name(std::string_view name) {
  return NameSplitter(name).split();
}

std::size_t group_length(std::string_view text) {
  int round = 0;
  int angle = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '(' || c == ')') {
      round += c == '(' ? 1 : -1;
    } else if (round == 0 && starts_operator(text, i)) {
      i += 7 + operator_symbol_length(text.substr(i + 8));
    } else if (round == 0 && (c == '<' || (c == '>' && text[i - 1] != '-'))) {
      angle += c == '<' ? 1 : -1;
    }
    if (round == 0 && angle == 0) {
      return i + 1;
    }
  }
  return npos;
}

std::string_view without_clone_suffix(std::string_view symbol) {
  constexpr std::array<std::string_view, 9> marks{"cold",   "isra",     "constprop",  "part",       "llvm",
                                                  "__uniq", "lto_priv", "localalias", "specialized"};
  std::size_t end = symbol.size();
  for (std::string_view head = symbol; head.rfind('.') != npos && head.rfind('.') > 0;) {
    const std::string_view part = head.substr(head.rfind('.') + 1);
    head.remove_suffix(part.size() + 1);
    if (std::ranges::find(marks, part) != marks.end()) {
      end = head.size();
    } else if (part.find_first_not_of("0123456789") != npos) {
      break;
    }
  }
  return symbol.substr(0, end);
}

}  // namespace pprofkit::base
