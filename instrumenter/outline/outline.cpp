#include "outline/outline.hpp"

#include <algorithm>

#include "outline/coroutines.hpp"
#include "outline/heads.hpp"

namespace pprofkit::instrument {
namespace {

class Outliner {
 public:
  Outliner(const Tokens& tokens, bool is_cxx) : tokens_(tokens), is_cxx_(is_cxx) {}

  std::vector<Definition> run() {
    read_declarations(0, tokens_.size(), {});
    return std::move(definitions_);
  }

 private:
  struct Context {
    std::vector<Scope> scopes;
    std::size_t namespaces = 0;  // How many of the scopes are.
    std::vector<std::string> used_namespaces;
    bool is_constant = false;
  };

  // What one function's text holds, without what is inside those.
  struct Contents {
    std::vector<Head> lambdas;
    std::vector<Head> classes;
    std::vector<Head> nested_functions;
    std::vector<std::size_t> coroutine_keywords;
    bool hides_suspension = false;  // If it is a coroutine.
    std::string_view obstacle;
  };

  static Context inside(Context context, const std::vector<Scope>& scopes) {
    context.scopes.insert(context.scopes.end(), scopes.begin(), scopes.end());
    return context;
  }

  bool has_word(std::size_t begin, std::size_t end, std::initializer_list<std::string_view> words) const {
    return tokens_.find(begin, end, words) < end;
  }

  void read_declarations(std::size_t at, std::size_t end, Context context) {
    std::vector<Head> lambdas;
    for (bool is_start = true; at < end;) {
      std::optional<Head> head;
      const auto finds = [&](auto read) { return (head = read(tokens_, at)).has_value(); };
      if (is_start && finds(read_function)) {
        add_function(*head, context);
      } else if (finds(read_namespace)) {
        Context inner = inside(context, head->scopes);
        inner.namespaces = inner.scopes.size();
        read_declarations(head->body + 1, head->end - 1, inner);
      } else if (finds(read_class)) {
        read_declarations(head->body + 1, head->end - 1, inside(context, head->scopes));
      } else if (is_cxx_ && finds(read_lambda)) {
        lambdas.push_back(*head);
      } else if (tokens_[at].text == "using" && tokens_[at + 1].text == "namespace") {
        context.used_namespaces.push_back(tokens_.text(at + 2, tokens_.find(at, end, {";"})));
      }
      is_start = head ? tokens_[at].text != "[" || !head->scopes.empty()
                      : tokens_[at].is({";", "{"}) || tokens_[at - 1].is({"public", "protected", "private"});
      const std::size_t next = head ? head->end : tokens_.after_arguments(at);
      if (!head && next > at + 1) {
        std::ranges::move(contents_of(at + 1, next).lambdas, std::back_inserter(lambdas));
      }
      at = next;
    }
    add_lambdas(lambdas, false, context);
  }

  Contents contents_of(std::size_t at, std::size_t end) const {
    Contents contents;
    while (at < end) {
      std::optional<Head> head;
      const auto finds = [&](auto read) { return (head = read(tokens_, at)).has_value(); };
      if (is_cxx_ && finds(read_lambda)) {
        contents.lambdas.push_back(*head);
      } else if (is_cxx_ && finds(read_class)) {
        contents.classes.push_back(*head);
      } else if (!is_cxx_ && tokens_[at].is_name() && tokens_[at + 1].text == "(" &&
                 tokens_[tokens_.after(at + 1)].text == "{" && finds(read_function)) {
        contents.nested_functions.push_back(*head);
      } else if (is_cxx_ && tokens_[at].is({"co_await", "co_yield", "co_return"}) &&
                 tokens_[at - 1].text != "operator") {
        contents.coroutine_keywords.push_back(at);
      } else if (is_cxx_ && starts_result_of_lambda(tokens_, at)) {
        contents.hides_suspension = true;
      } else if (tokens_[at].is({"musttail", "__musttail__"})) {
        contents.obstacle = obstacle::tail_call;
      }
      // The captures of a lambda are evaluated in the function around it.
      if (head && tokens_[at].text == "[" && has_word(at, tokens_.after(at), {"co_await", "co_yield"})) {
        contents.obstacle = obstacle::coroutine;
      }
      at = head ? head->end : at + 1;
    }
    return contents;
  }

  void add_function(const Head& head, Context context) {
    if (has_word(head.begin, head.name, {"friend"})) {
      context.scopes.resize(context.namespaces);
    }
    // A qualified name may repeat the namespaces that it stands in.
    const auto repeated = std::ranges::find(context.scopes, head.scopes.front().name, &Scope::name);
    if (head.scopes.size() > 1 && repeated < context.scopes.begin() + context.namespaces &&
        repeated != context.scopes.end()) {
      context.scopes.erase(repeated, context.scopes.end());
    }
    // Which of them holds its class is not known, so a pattern may name any.
    if (head.scopes.size() > 1) {
      context.scopes.push_back({.other_names = context.used_namespaces});
    }
    context.is_constant = false;
    add(head, inside(context, head.scopes));
  }

  void add_lambdas(const std::vector<Head>& lambdas, bool is_in_function, const Context& context) {
    int number = 0;
    for (const Head& head : lambdas) {
      const bool is_held = tokens_[head.begin - 1].text == "=" && tokens_[head.begin - 2].is_name() &&
                           !tokens_[head.begin - 3].is({".", "->", ";", "{", "}"}) &&
                           tokens_[head.end].is({";", ","});
      const std::string variable = is_held ? tokens_[head.begin - 2].text : "";
      add(head, inside(context, {lambda_scope(is_in_function ? ++number : 0, lambdas.size() > 1, variable)}));
    }
  }

  std::string_view obstacle_of(const Head& head, const Context& context, const Contents& contents) const {
    if (has_word(head.begin, head.body, {"consteval"})) {
      return obstacle::immediate;
    }
    if (context.is_constant) {
      return context.scopes.back().is_lambda ? obstacle::constant_lambda : obstacle::constant;
    }
    if (has_word(head.begin, head.body, {"naked", "__naked__"}) &&
        has_word(head.begin, head.body, {"__attribute__", "gnu"})) {
      return obstacle::naked;
    }
    return contents.obstacle.empty() && tokens_[head.body].is_from_macro ? obstacle::macro
                                                                         : contents.obstacle;
  }

  void add(const Head& head, Context context) {
    const std::size_t after_parameters =
        tokens_[head.parameters].text == "(" ? tokens_.after(head.parameters) : head.parameters;
    // A constructor's code starts with its initialisers.
    std::size_t code = after_parameters;
    while (code < head.body && tokens_[code].text != ":") {
      code = tokens_.after(code);
    }
    const Contents contents = contents_of(std::min(code, head.body), head.end);
    context.is_constant |= has_word(head.begin, head.name, {"constexpr", "consteval"});
    const Token& brace = tokens_[head.body];
    Function function{
        .file = std::string(brace.file),
        .line = tokens_[head.name].line,
        .end_line = tokens_[head.end - 1].line,
        .offset = brace.offset + brace.length,
        .obstacle = std::string(obstacle_of(head, context, contents)),
        .parameters = read_parameters(tokens_, head),
        .is_const = context.scopes.back().is_lambda || tokens_[after_parameters].text == "const",
        .is_marked = has_word(head.begin, head.body, {"\"pprofkit\""}),
        .is_main = context.scopes.size() == 1 && context.scopes.front().name == "main"};
    if (!contents.coroutine_keywords.empty()) {
      const std::string_view unread =
          read_coroutine(tokens_, head, contents.coroutine_keywords, function.coroutine);
      if (function.obstacle.empty()) {
        function.obstacle = contents.hides_suspension ? obstacle::coroutine : unread;
      }
    }
    definitions_.push_back({std::move(function), context.scopes, brace.is_from_macro ? 0 : brace.offset});

    add_lambdas(contents.lambdas, true, context);
    for (const Head& type : contents.classes) {
      read_declarations(type.body + 1, type.end - 1, inside(context, type.scopes));
    }
    // The symbol of a nested function has its own name alone, so a pattern may too.
    context.scopes.back().is_function = false;
    for (const Head& nested : contents.nested_functions) {
      add(nested, inside(context, nested.scopes));
    }
  }

  const Tokens& tokens_;
  bool is_cxx_;
  std::vector<Definition> definitions_;
};

}  // namespace

std::vector<Definition> outline(const Tokens& tokens, bool is_cxx) {
  return Outliner(tokens, is_cxx).run();
}

}  // namespace pprofkit::instrument
