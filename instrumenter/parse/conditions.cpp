#include "parse/conditions.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"

namespace pprofkit::instrument {
namespace {

// The numbers of the lines with an #if, each #elif and #else, and the #endif.
using Chain = std::vector<int>;

constexpr const char* telling_words[] = {"{", "co_await", "co_yield", "co_return", "constexpr", "musttail"};

std::string_view directive_in(std::string_view line) {
  line = base::trim(line);
  if (!line.starts_with('#')) {
    return "";
  }
  line = base::trim(line.substr(1));
  return line.substr(0, line.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
}

class Lines {
 public:
  Lines(const std::string& text, const std::set<int>& live) : lines_(base::split(text, '\n')), live_(live) {}

  std::vector<Chain> chains() const {
    std::vector<Chain> closed;
    std::vector<Chain> open;
    for (int number = 1; number <= count(); ++number) {
      const std::string_view directive = directive_in(lines_[number - 1]);
      if (directive.starts_with("if")) {
        open.push_back({number});
      } else if (!open.empty() && (directive.starts_with("el") || directive == "endif")) {
        open.back().push_back(number);
        if (directive == "endif") {
          closed.push_back(open.back());
          open.pop_back();
        }
      }
    }
    return closed;
  }

  // A definition, or what keeps a probe out of one.
  bool may_matter(LineRange range) const {
    for (auto line = live_.upper_bound(range.first); line != live_.end() && *line < range.second; ++line) {
      if (*line <= count() && std::ranges::any_of(telling_words, [&](const char* word) {
            return lines_[*line - 1].find(word) != std::string::npos;
          })) {
        return true;
      }
    }
    return false;
  }

  void set_condition(int number, bool value) {
    const std::string_view directive = directive_in(lines_[number - 1]);
    if (directive == "else") {
      return;
    }
    std::string replacement =
        std::string(directive.starts_with("if") ? "#if " : "#elif ") + (value ? '1' : '0');
    for (bool continues = true; continues && number <= count(); ++number) {
      std::string& line = lines_[number - 1];
      continues = base::trim(line).ends_with('\\');
      replacement.resize(line.size(), ' ');
      line = std::exchange(replacement, "");
    }
  }

  std::string text() const { return base::join(lines_, "\n"); }

 private:
  int count() const { return static_cast<int>(lines_.size()); }

  std::vector<std::string> lines_;
  const std::set<int>& live_;
};

}  // namespace

std::optional<std::string> follow_compiler(const std::string& text, const std::set<int>& live_lines,
                                           const std::vector<LineRange>& hidden) {
  Lines lines(text, live_lines);
  bool has_changed = false;
  for (const Chain& chain : lines.chains()) {
    for (std::size_t branch = 0; branch + 1 < chain.size(); ++branch) {
      const bool is_hidden = std::ranges::any_of(hidden, [&](LineRange range) {
        return range.first <= chain[branch] && chain[branch + 1] <= range.second;
      });
      if (is_hidden && lines.may_matter({chain[branch], chain[branch + 1]})) {
        for (std::size_t earlier = 0; earlier <= branch; ++earlier) {
          lines.set_condition(chain[earlier], earlier == branch);
        }
        has_changed = true;
        break;
      }
    }
  }
  return has_changed ? std::optional(lines.text()) : std::nullopt;
}

}  // namespace pprofkit::instrument
