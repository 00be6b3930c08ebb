#include "symbolize/source_names.hpp"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <set>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/cpp_name.hpp"
#include "base/paths.hpp"
#include "base/source_tokens.hpp"

namespace pprofkit::symbolize {
namespace {

constexpr std::size_t largest_scanned_source = 16 << 20;
// These bound the stack and the time that an odd file can take.
constexpr int deepest_scope = 64;
constexpr std::size_t longest_head = 512;

std::string without_spaces(std::string_view name) {
  std::string key(name);
  std::erase(key, ' ');
  return key;
}

}  // namespace

class SourceNames::Scanner {
 public:
  explicit Scanner(std::string_view source) : source_(source), tokens_(base::source_tokens(source)) {}

  // Nothing if the braces do not pair up, as when the branches of an #if each open one.
  Definitions scan() && {
    const auto count = [&](std::string_view brace) {
      return std::ranges::count(tokens_, brace, &base::SourceToken::text);
    };
    if (count("{") == count("}")) {
      scan_declarations(0, tokens_.size(), {});
    }
    return std::move(found_);
  }

 private:
  struct Scope {
    std::string prefix;      // As "shop::Cart::".
    std::string namespaces;  // As "shop::", where the class's friends belong.
    int depth = 0;
  };

  std::string_view text(std::size_t at) const { return at < tokens_.size() ? tokens_[at].text : ""; }
  std::size_t after(std::size_t at) const { return (at < tokens_.size() ? tokens_[at].last : at) + 1; }
  bool is_word(std::size_t at) const { return !text(at).empty() && base::is_name_letter(text(at)[0]); }
  bool is_colons(std::size_t at) const { return text(at) == ":" && text(at + 1) == ":"; }
  bool is(std::size_t at, std::initializer_list<std::string_view> texts) const {
    return std::ranges::find(texts, text(at)) != texts.end();
  }

  // A word and parentheses that declare no function.
  bool is_annotation(std::size_t at) const {
    const auto is_lower = [](unsigned char letter) { return std::islower(letter) != 0; };
    return is_word(at) && text(at + 1) == "(" &&
           (is(at, {"__attribute__", "__attribute", "__declspec", "alignas", "decltype", "explicit",
                    "requires"}) ||
            (text(at).size() > 1 && text(at - 1) != ":" && std::ranges::none_of(text(at), is_lower)));
  }

  // Takes a word's <...> along.
  std::size_t after_arguments(std::size_t at) const {
    if (!is_word(at) || text(at + 1) != "<" || text(at) == "operator") {
      return after(at);
    }
    int depth = 0;
    for (std::size_t end = at + 1; end < at + longest_head && !is(end, {";", "{", ""}); end = after(end)) {
      depth += text(end) == "<" ? 1 : 0;
      if (text(end) == ">" && text(end - 1) != "-" && --depth == 0) {
        return end + 1;
      }
    }
    return at + 1;
  }

  SourcePlace place_of(std::size_t at) const {
    const auto offset = static_cast<std::size_t>(tokens_[at].text.data() - source_.data());
    return {tokens_[at].line, static_cast<std::int64_t>(offset - source_.rfind('\n', offset))};
  }

  // What stands between the end of one declaration and an opening brace.
  struct Head {
    enum class Kind : std::uint8_t { unknown, name_space, linkage, type, function, other };
    Kind kind = Kind::unknown;
    std::string qualifiers;  // As "Cart::".
    std::string name;
    std::size_t name_at = 0;
    bool is_named = false;  // What follows is not part of the name.
    bool is_friend = false;
    bool has_initializers = false;
  };

  std::size_t read_operator(std::size_t at, Head& head) const {
    std::size_t end = text(at + 1) == "(" ? after(at + 1) : at + 1;
    while (!is(end, {"(", ";", "{", ""})) {
      ++end;
    }
    for (std::size_t part = at + 1; part < end; ++part) {
      head.name += (is_word(part) && is_word(part - 1) ? " " : "") + std::string(text(part));
    }
    return end;
  }

  // Returns the place of the next part.
  std::size_t read_part(std::size_t at, Head& head) const {
    using Kind = Head::Kind;
    if (is_annotation(at)) {
      return after(at + 1);
    }
    if (is_colons(at)) {
      return at + 2;
    }
    if (text(at) == ":" && is(at - 1, {"public", "protected", "private", "signals", "slots"})) {
      head = {};
    } else if (text(at) == ":") {
      head.has_initializers = head.kind == Kind::function;
      head.is_named = true;
    } else if (head.is_named) {
      return after_arguments(at);
    } else if (is(at, {"=", "enum"})) {
      head = {.kind = Kind::other, .is_named = true};
    } else if (is(at, {"namespace", "class", "struct", "union"})) {
      head = {.kind = text(at) == "namespace" ? Kind::name_space : Kind::type};
    } else if (text(at) == "extern" && text(at + 2) == "{") {
      head.kind = Kind::linkage;
    } else if (text(at) == "(" && !head.name.empty()) {
      head.kind = Kind::function;
      head.is_named = true;
    } else if (is_word(at) && !is(at, {"final", "inline"})) {
      const std::size_t first = text(at - 1) == "~" ? at - 1 : at;
      const bool is_qualified = is_colons(first - 2) && !head.name.empty();
      head.qualifiers = is_qualified ? head.qualifiers + head.name + "::" : "";
      head.name = (first == at ? "" : "~") + std::string(text(at));
      head.name_at = at;
      head.is_friend = head.is_friend || text(at) == "friend";
      return text(at) == "operator" ? read_operator(at, head) : after_arguments(at);
    }
    return after(at);
  }

  void scan_declarations(std::size_t at, std::size_t end, const Scope& scope) {
    for (Head head; at < end && scope.depth < deepest_scope;) {
      const bool is_initializer = head.has_initializers && !is(at - 1, {")", "}", "."});
      if (text(at) == "{" && !is_initializer) {
        scan_block(at, head, scope);
      } else if (text(at) != ";") {
        at = read_part(at, head);
        continue;
      }
      head = {};
      at = after(at);
    }
  }

  // A member may be defined outside the anonymous namespace that holds its class.
  std::string qualifiers_of(const Head& head, const Scope& scope) const {
    const std::string hidden = "(anonymous namespace)::" + head.qualifiers;
    return classes_.contains(scope.prefix + hidden) ? hidden : head.qualifiers;
  }

  void scan_block(std::size_t brace, const Head& head, const Scope& scope) {
    using Kind = Head::Kind;
    const std::string name = qualifiers_of(head, scope) + head.name;
    Scope inner{scope.prefix, scope.namespaces, scope.depth + 1};
    if (head.kind == Kind::function) {
      add_function(head.name, (head.is_friend ? scope.namespaces : scope.prefix) + name, head.name_at, brace,
                   inner);
      return;
    }
    if (head.kind == Kind::name_space) {
      inner.prefix += (name.empty() ? "(anonymous namespace)" : name) + "::";
      inner.namespaces = inner.prefix;
    } else if (head.kind == Kind::type && !name.empty()) {
      inner.prefix += name + "::";
      classes_.insert(inner.prefix);
      // The members that a compiler makes, and the initial values of fields, have their lines here.
      for (const std::string& member : {head.name, "~" + head.name}) {
        found_[member].push_back({inner.prefix + member, place_of(head.name_at), place_of(after(brace) - 1)});
      }
    }
    if (head.kind == Kind::name_space || head.kind == Kind::type || head.kind == Kind::linkage) {
      scan_declarations(brace + 1, after(brace) - 1, inner);
    }
  }

  // The opening brace of a lambda or a local class that starts here, or 0.
  std::size_t local_body(std::size_t at) const {
    const bool follows_value = is(at - 1, {")", "]", ">", "["}) ||
                               (is_word(at - 1) && !is(at - 1, {"return", "co_return", "co_await"}));
    const bool is_lambda = text(at) == "[" && text(at + 1) != "[" && !follows_value && text(after(at)) != ":";
    if (!is_lambda && !(is(at, {"class", "struct", "union"}) && text(at - 1) != "enum")) {
      return 0;
    }
    std::size_t brace = after(at);
    while (brace < at + longest_head && !is(brace, {"{", ";", ",", ")", "]", "}", "=", ""})) {
      brace = after_arguments(brace);
    }
    return text(brace) == "{" ? brace : 0;
  }

  void add_function(std::string_view short_name, const std::string& name, std::size_t first,
                    std::size_t brace, const Scope& scope) {
    const std::size_t end = after(brace) - 1;
    found_[without_spaces(short_name)].push_back({name, place_of(first), place_of(end)});
    const Scope inner{name + "::", scope.namespaces, scope.depth + 1};
    int lambdas = 0;
    for (std::size_t at = brace + 1; at < end && scope.depth < deepest_scope; ++at) {
      const std::size_t body = local_body(at);
      if (body != 0 && text(at) == "[") {
        add_function("operator()", inner.prefix + "{lambda#" + std::to_string(++lambdas) + "}::operator()",
                     at, body, inner);
      } else if (body != 0) {
        scan_declarations(at, after(body), inner);
      }
      at = body == 0 ? at : after(body) - 1;
    }
  }

  std::string_view source_;
  std::vector<base::SourceToken> tokens_;
  Definitions found_;
  std::set<std::string> classes_;
};

const SourceNames::Definitions& SourceNames::definitions_in(const std::string& file) {
  const auto [known, is_new] = files_.try_emplace(file);
  std::error_code error;
  if (is_new && base::is_file(file) && std::filesystem::last_write_time(file, error) <= built_) {
    try {
      const std::string source = read_file(file, largest_scanned_source);
      known->second =
          Scanner(std::string_view(source).substr(source.starts_with("\xef\xbb\xbf") ? 3 : 0)).scan();
    } catch (const Error&) {
      known->second.clear();  // Its functions keep their short names.
    }
  }
  return known->second;
}

std::string SourceNames::qualified_name(std::string_view short_name, const std::string& file,
                                        SourcePlace place) {
  const Definitions& definitions = definitions_in(file);
  const base::NamePart name = base::split_cpp_name(short_name).parts.back();
  const auto namesakes = definitions.find(without_spaces(name.text));
  if (namesakes == definitions.end()) {
    return "";
  }
  const Definition* innermost = nullptr;
  std::vector<const Definition*> on_the_line;
  for (const Definition& each : namesakes->second) {
    if (place.line == 0 || (each.begin.line <= place.line && place.line <= each.end.line)) {
      on_the_line.push_back(&each);
      innermost = place.column != 0 && each.begin <= place && place <= each.end ? &each : innermost;
    }
  }
  const auto agrees = [&](const Definition* each) { return each->name == on_the_line[0]->name; };
  if (innermost == nullptr && !on_the_line.empty() && std::ranges::all_of(on_the_line, agrees)) {
    innermost = on_the_line[0];
  }
  return innermost == nullptr ? "" : innermost->name + (name.text.ends_with('<') ? "" : name.arguments);
}

}  // namespace pprofkit::symbolize
