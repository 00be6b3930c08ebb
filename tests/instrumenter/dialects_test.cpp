#include <algorithm>

#include "project.hpp"

namespace pprofkit::test {
namespace {

using Dialects = Project;
WITH_EACH_COMPILER(Dialects);

using GccDialect = Project;
INSTANTIATE_TEST_SUITE_P(, GccDialect, testing::Values("gcc"),
                         [](const auto& compiler) { return compiler.param; });

// The enumerator's name shows that clang understood the function, which an outline would not.
TEST_P(Dialects, TheCompilersDefaultStandardIsUsed) {
  const auto build_with_default = [&](const std::string& name, const std::string& command,
                                      const std::string& source) {
    write(name, "#!/bin/sh\nexec " + command + " \"$@\"\n");
    std::filesystem::permissions(folder / name, std::filesystem::perms::owner_all);
    EXPECT_EQ(launch({folder / name, "-c", source}).errors, "");
    build(cxx() + Words{"main.o"});
  };
  const std::string rest =
      "{ kept = __builtin_malloc(1); }\nint main(void) { chosen(green, 0); return 0; }\n";
  selection = {"--label", "chosen", "colour", "colour"};

  write("main.cpp",
        "enum Colour { red, green }; void* volatile kept; template <class T> concept Any = true;\n"
        "void chosen(Colour colour, Any auto) " +
            rest);
  build_with_default("new-c++", cxx().front() + " -std=c++20", "main.cpp");
  EXPECT_EQ(label_values("colour"), Texts{"green"});

  write("main.c",
        "enum Colour { red, green }; void* volatile kept; typedef int inline;\n"
        "void chosen(enum Colour colour, inline restrict) " +
            rest);
  build_with_default("old-cc", cc().front() + " -std=c89", "main.c");
  EXPECT_EQ(label_values("colour"), Texts{"green"});
}

TEST_P(GccDialect, ItsExtensionsCostNoFunctionItsProbe) {
  write("main.c", R"(
    static int outer(int n) {
      int nested(int m) { return n + m; }
      struct { int sized[n + 1]; } odd;
      odd.sized[0] = 0;
      return nested(odd.sized[0]) + nested(0);
    }
    static _Decimal64 decimal(_Decimal64 value) { return value; }
    static int forward(int n; char text[n], int n) { return text[0] * n; }
    static int old(a) int a; { return a; }
    static int (*pointer(void))(int) { return outer; }
    int main(void) { return pointer()(0) + (int)decimal(0) + forward("", 1) + old(0); })");
  selection = {"--functions", "file:main.c", "--tasks", "nested"};
  const auto result = launch(cc() + Words{"-w", "main.c", "-o", "app"});
  EXPECT_EQ(result.errors, "");
  EXPECT_EQ(hits(), (Hits{{"outer", 1},
                          {"outer::nested", 4},
                          {"decimal", 1},
                          {"forward", 1},
                          {"old", 1},
                          {"pointer", 1},
                          {"main", 1}}));
  EXPECT_TRUE(skipped().empty());
}

// As Asio does, the library has its coroutines only for the compilers that it knows.
TEST_P(GccDialect, ACoroutineThatClangCannotSeeGetsItsProbe) {
  write("library/job.h", R"(
    #ifndef __clang__
    #include <coroutine>
    struct Job { struct promise_type {
      Job get_return_object() { return {}; }
      std::suspend_never initial_suspend() { return {}; }
      std::suspend_never final_suspend() noexcept { return {}; }
      void return_void() {}
      void unhandled_exception() {}
    }; };
    #endif
  )");
  write("src/main.cpp", R"(
    #include <job.h>
    #define FINISH co_return
    namespace net { struct Server { Job serve(); Job start(); }; }
    using namespace net;
    int plain() { return 0; }
    Job Server::serve() { plain(); FINISH; }
    Job Server::start() { return [] () -> Job { [] { plain(); }(); co_return; }(); }
    int main() { Server().serve(); Server().start(); })");
  selection = {"--root", "src", "--functions", "net::Server::*", "--functions", "plain"};
  build(cxx() + Words{"-std=c++17", "-fcoroutines", "-Ilibrary", "src/main.cpp"});
  EXPECT_TRUE(skipped().empty());
  EXPECT_EQ(hits().size(), 5U);
  EXPECT_EQ(hits()["plain"], 2);
}

TEST_P(GccDialect, AnOutlineFindsWhatAParseFinds) {
  const std::string source = R"(
    namespace app { inline namespace v1 { namespace {
    template <class T, int N = (1 > 2)> struct [[nodiscard]] Box final : Base<T>, Other {
      Box() : Base<T>{}, value{1}, other(2) {}
      Box(Text) try : value() {} catch (...) {}
     public:
      ~Box() noexcept {}
      Text operator()(Text = {}) const& { return {}; }
      Text operator[](Text) { return {}; }
      Text operator<(Text) { return {}; }
      Text operator>>=(Text) { return {}; }
      static void* operator new[](unsigned long, Text) { return nullptr; }
      explicit operator Text() const { return {}; }
      friend Text operator+(Box, Text) { return {}; }
      template <class U> requires requires(U u) { u + 1; } auto set(U, Text) -> Base<Base<U>> requires requires { 1; } { return {}; }
      enum class Kind : int { one };
      struct Inner { Text get(); };
      int value{0}, other = 1;
    };
    template <class T, int N> Text Box<T, N>::Inner::get() { return {}; }
    } } }
    namespace a::b { extern "C" { Text (parenthesised)(Text) { return {}; } } }
    constexpr Text constant() { return [] { return Text(); }(); }
    #define MAKE(name) Text name() { return {}; }
    MAKE(made)
    Text table[] = {Text{}, [] { return Text(); }()};
    auto row(Text (&rows)[2]) -> Text (&)[2] { return rows; }
    Text lambdas(Text text) {
      int numbers[2]{1, 2};
      auto& [first, second]{numbers};
      delete[] new Text*[first]{};
      if (numbers[0]) [[likely]] { second = 0; }
      auto held = [&, copy = text]<class T>(T) mutable noexcept -> Base<T> { return [] { return Base<T>(); }(); };
      struct Local { Text get() { return {}; } } local;
      struct Text other{};
      return [=] { return text; }();
    })";
  write("types.h", "struct Text {}; struct Other {}; template <class> struct Base {};\n");
  write(
      "compile_commands.json",
      R"([{"directory": ".", "file": "src/a.cpp", "command": "g++ -std=c++20 -I. -Ilibrary -c src/a.cpp"}])");
  selection = {"--root", "src", "--functions", "*"};
  write("src/a.cpp", "#include <types.h> " + source);
  const std::string parsed = instrument({"list"}).output;
  const std::string edits = instrument({"diff"}).output;
  EXPECT_EQ(std::ranges::count(parsed, '\n'), 23) << parsed;
  write("src/a.cpp", "#include <hidden.h>" + source);
  for (const std::string fault : {"", "#include <no-such-header>", "#pragma clang __debug parser_crash"}) {
    write("library/hidden.h", "#ifdef __clang__\n" + fault + "\n#else\n#include <types.h>\n#endif\n");
    EXPECT_EQ(instrument({"list"}).output, parsed) << fault;
    EXPECT_EQ(instrument({"diff"}).output, edits) << fault;
  }
}

TEST_P(Dialects, ModuleUnitsAndTheirImportersAreReached) {
  write("shared.h", "inline int in_header() { return 0; }\n");
  write("part.cppm", "export module engine:part;\nexport struct Fuel { int amount() { return 0; } };\n");
  write("engine.cppm", R"(// The interface.
module;
#include "shared.h"
export module engine;
export import :part;
export namespace car {
struct Engine { int run(Fuel); };
template <class T> T generic(T value) { return value + in_header(); }
}
export {
int line() { return __LINE__ - 11; }
}
)");
  write("body.cpp",
        "module engine;\nnamespace car { int Engine::run(Fuel fuel) { return fuel.amount(); } }\n");
  write("main.cpp", R"(#include "shared.h"
import engine;
int drive(car::Engine engine) { return engine.run(Fuel()) + [] { return car::generic(0); }(); }
int main() { return drive({}) + line() + in_header(); }
)");
  selection = {"--functions", "*"};
  const Words compiler =
      cxx() + Words{"-std=c++20", "-fPIC", is_clang() ? "-fprebuilt-module-path=." : "-fmodules-ts"};
  const auto compile = [&](const Words& words) {
    const auto result = launch(compiler + words);
    ASSERT_EQ(result.status, 0) << result.errors;
  };
  if (is_clang()) {
    compile({"--precompile", "part.cppm", "-o", "engine-part.pcm"});
    compile({"-c", "engine-part.pcm", "-o", "part.o"});
    compile({"-c", "-x", "c++-module", "engine.cppm", "-fmodule-output=engine.pcm"});
  } else {
    compile({"-c", "-x", "c++", "part.cppm"});
    compile({"-c", "-x", "c++", "engine.cppm"});
  }
  compile({"-c", "body.cpp"});
  compile({"-shared", "part.o", "engine.o", "body.o", "-o", "libengine.so"});
  build(compiler + Words{"main.cpp", folder / "libengine.so"});
  EXPECT_TRUE(skipped().empty());
  EXPECT_EQ(hits(), (Hits{{"Fuel::amount", 1},
                          {"car::Engine::run", 1},
                          {"car::generic", 1},
                          {"in_header", 2},
                          {"line", 1},
                          {"drive", 1},
                          {"drive::(lambda)", 1},
                          {"main", 1}}));
}

TEST_P(Dialects, ModuleIsAnOrdinaryNameElsewhere) {
  write("main.cpp",
        "struct module {};\nmodule global;\nint get(module) { return 0; }\nint main() { return get(global); "
        "}\n");
  selection = {"--functions", "get"};
  build(cxx() + Words{"-std=c++17", "main.cpp"});
  EXPECT_EQ(hits(), (Hits{{"get", 1}}));
}

}  // namespace
}  // namespace pprofkit::test
