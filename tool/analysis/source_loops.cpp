#include "analysis/source_loops.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <string>

#include "base/source_tokens.hpp"

namespace pprofkit::analysis {
namespace {

using base::is_name_letter;
using base::source_tokens;
using base::SourceToken;

bool is_in_capitals(std::string_view word) {
  return word.size() > 1 && std::isupper(static_cast<unsigned char>(word[0])) != 0 &&
         std::ranges::none_of(word, [](unsigned char letter) { return std::islower(letter) != 0; });
}

}  // namespace

class SourceLoops::Scanner {
 public:
  Scanner(std::string_view text, SourceLoops& result) : tokens_(source_tokens(text)), result_(result) {}

  void scan() {
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (text(at) == "{" && at > function_end_ && follows_parameters(at)) {
        function_end_ = last_of(at);
        labels_.clear();
      } else if (text(at) == "]") {
        scan_lambda(at);
      } else if (is_name_letter(text(at)[0])) {
        scan_word(at);
      }
    }
    std::ranges::stable_sort(result_.loops_, {}, &Loop::start);
  }

 private:
  std::string_view text(std::size_t at) const { return at < tokens_.size() ? tokens_[at].text : ""; }
  std::size_t last_of(std::size_t at) const { return at < tokens_.size() ? tokens_[at].last : at; }

  Loop extent(std::size_t first, std::size_t last, double turns = 0) const {
    return {first, tokens_[first].line, tokens_[std::min(last, tokens_.size() - 1)].line, turns};
  }

  bool follows_parameters(std::size_t at) const {
    while (text(at - 1) == "const" || text(at - 1) == "noexcept" || text(at - 1) == "override") {
      --at;
    }
    return text(at - 1) == ")";
  }

  void scan_word(std::size_t at) {
    const std::string_view word = text(at);
    const bool is_call = text(at + 1) == "(";
    if (word == "do") {
      const std::size_t condition = end_of_statement(at + 1) + 1;
      ends_of_do_.insert(condition);
      if (text(condition + 2) != "0" && text(condition + 2) != "false") {
        result_.loops_.push_back(extent(at, last_of(condition + 1)));
      }
    } else if (word == "goto" && labels_.contains(text(at + 1))) {
      result_.loops_.push_back(extent(labels_[text(at + 1)], at));
    } else if (text(at + 1) == ":" && text(at + 2) != ":" && text(at - 1).find_first_of(";{}") == 0) {
      labels_[word] = at;
    } else if (is_call &&
               (word == "for" || (word == "while" && !ends_of_do_.contains(at)) || is_loop_macro(at))) {
      result_.loops_.push_back(extent(at, end_of_statement(last_of(at + 1) + 1), literal_turns(at + 1)));
    } else if (is_call && is_in_capitals(word)) {
      for (int line = tokens_[at].line; line <= tokens_[last_of(at + 1)].line; ++line) {
        result_.macro_lines_.insert(line);
      }
    }
  }

  // As in FOR_EACH(item, list) { ... }
  bool is_loop_macro(std::size_t at) const {
    return at < function_end_ && text(last_of(at + 1) + 1) == "{" &&
           (is_in_capitals(text(at)) || text(at).find("each") != std::string_view::npos);
  }

  void scan_lambda(std::size_t bracket) {
    std::size_t at = bracket + 1;
    if (text(at) == "(") {
      at = last_of(at) + 1;
      while (at < tokens_.size() && (is_name_letter(text(at)[0]) || text(at).find_first_of("-><:&*") == 0)) {
        ++at;
      }
    }
    if (text(at) == "{") {
      result_.lambdas_.push_back(extent(bracket, last_of(at)));
    }
  }

  std::size_t end_of_statement(std::size_t at) const {
    // The heads of nested statements are passed in a loop, so that no text can exhaust the stack.
    for (int open_ifs = 0; at < tokens_.size();) {
      const std::string_view word = text(at);
      if (word == "if" || word == "for" || word == "while" || word == "switch") {
        open_ifs += word == "if" ? 1 : 0;
        at = last_of(text(at + 1) == "(" ? at + 1 : at + 2) + 1;
      } else if (word != ";" && word != "{" && word != "}") {
        at = last_of(at) + 1;
      } else if (open_ifs > 0 && text(last_of(at) + 1) == "else") {
        --open_ifs;
        at = last_of(at) + 2;
      } else {
        break;
      }
    }
    return last_of(at);
  }

  // Of "(... = 0; i < 100; ++i)".
  double literal_turns(std::size_t parenthesis) const {
    std::size_t at = parenthesis;
    while (at < last_of(parenthesis) && text(at) != ";") {
      ++at;
    }
    const std::size_t limit = text(at + 3) == "=" ? at + 4 : at + 3;
    const bool counts_up = text(at - 2) == "=" && (text(at - 1) == "0" || text(at - 1) == "1") &&
                           (text(at + 2) == "<" || text(at + 2) == "!") && text(limit + 1) == ";" &&
                           (text(limit + 2) == "+" || text(limit + 3) == "+");
    std::string digits(counts_up ? text(limit) : "");
    std::erase(digits, '\'');
    return !digits.empty() && digits[0] <= '9' ? std::strtod(digits.c_str(), nullptr) : 0;
  }

  const std::vector<SourceToken> tokens_;
  SourceLoops& result_;
  std::size_t function_end_ = 0;
  std::map<std::string_view, std::size_t> labels_;
  std::set<std::size_t> ends_of_do_;
};

SourceLoops::SourceLoops(std::string_view text) {
  Scanner(text, *this).scan();
}

std::vector<SourceLoops::Loop> SourceLoops::around(int line, bool is_in_lambda) const {
  const auto holds_line = [line](const Loop& each) {
    return each.first_line <= line && line <= each.last_line;
  };
  std::size_t first_token = 0;
  for (const Loop& lambda : lambdas_) {
    first_token = is_in_lambda && holds_line(lambda) ? lambda.start : first_token;
  }
  std::vector<Loop> found;
  std::ranges::copy_if(loops_, std::back_inserter(found),
                       [&](const Loop& loop) { return loop.start >= first_token && holds_line(loop); });
  return found;
}

}  // namespace pprofkit::analysis
