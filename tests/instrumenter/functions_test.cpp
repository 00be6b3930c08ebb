#include "project.hpp"
#include "trace/reader.hpp"

namespace pprofkit::test {
namespace {

using Functions = Project;
WITH_EACH_COMPILER(Functions);

TEST_P(Functions, EveryFormGetsOneScopeForEachCall) {
  write("main.cpp", R"(
    namespace app { inline namespace v1 { namespace {
    int size(int) { return 1; }
    int size(const char*) { return 2; }
    template <class T> T twice(T value) { return value + value; }
    template <> char twice<char>(char value) { return value; }
    template <class T> struct Box {
      Box() : value() {}
      ~Box() {}
      T& operator[](int) { return value; }
      explicit operator bool() const { return true; }
      template <class U> void set(U);
      friend bool operator==(const Box&, const Box&) { return true; }
      T value;
    };
    template <class T> template <class U> void Box<T>::set(U other) { value = other; }
    template struct Box<long>;
    int guarded(int n) try { if (n) throw n; return 0; } catch (int) { return 1; }
    auto deduced() { return 0; }
    int nested() {
      struct Local { static int get() { return 0; } };
      auto generic = [](auto n) { return [n] { return n; }(); };
      return generic(0) + generic('\0') + Local::get();
    }
    }}}
    int main() {
      using namespace app;
      Box<int> box;
      box.set(size(1) + size("") + twice(1) + twice(1L) + twice('a'));
      box[0] = guarded(0) + guarded(1) + deduced() + nested();
      return box && box == box ? 0 : 1;
    })");
  selection = {"--functions", "app::*"};
  build(cxx() + Words{"-std=c++17", "-pedantic", "-Wno-unused", "-Wold-style-cast", "main.cpp"});
  EXPECT_EQ(hits(), (Hits{{"app::size", 2},
                          {"app::twice", 3},
                          {"app::Box::Box", 1},
                          {"app::Box::~Box", 1},
                          {"app::Box::operator[]", 1},
                          {"app::Box::operator bool", 1},
                          {"app::Box::set", 1},
                          {"app::operator==", 1},
                          {"app::guarded", 2},
                          {"app::deduced", 1},
                          {"app::nested", 1},
                          {"app::nested::Local::get", 1},
                          {"app::nested::(lambda)", 2},
                          {"app::nested::(lambda)::(lambda)", 2}}));
}

TEST_P(Functions, ALambdaIsChosenByItsVariable) {
  write("main.cpp", R"(
    auto global = [] { return 0; };
    int sort() { auto chosen = [] { return 0; }; auto other = [] { return 0; }; return chosen() + other(); }
    int main() { return sort() + global() + global(); })");
  selection = {"--functions", "sort::chosen", "--functions", "global"};
  build(cxx() + Words{"main.cpp"});
  EXPECT_EQ(hits(), (Hits{{"sort::(lambda#1)", 1}, {"(lambda)", 2}}));
}

TEST_P(Functions, HeadersAndSharedLibrariesAreReached) {
  write("include/shop/price.h", "#pragma once\ninline int price() { return 0; }\n");
  write("lib/stock.cpp", R"(#include "../include/shop/price.h"
    #include <shop/price.h>
    __attribute__((visibility("default"))) int stock() { return price(); })");
  write("src/main.cpp", "#include <shop/price.h>\nint stock();\nint main() { return stock() + price(); }");
  selection = {"--functions", "file:include/*", "--functions", "stock"};
  const auto library = launch(cxx() + Words{"-Iinclude", "-fPIC", "-fvisibility=hidden", "-shared",
                                            "lib/stock.cpp", "-o", "libstock.so"});
  ASSERT_EQ(library.status, 0) << library.errors;
  build(cxx() + Words{"-isystem", "include", "src/main.cpp", folder / "libstock.so"});
  EXPECT_EQ(hits(), (Hits{{"price", 2}, {"stock", 1}}));
}

TEST_P(Functions, StrictC89KeepsItsRules) {
  write("main.c", R"(
    #define _POSIX_C_SOURCE 200809L
    #include <stdio.h>
    static int empty(void) <% return 0; %>
    static int jumps(int n) {
      int total = 0;
      if (n) goto end;
      total = empty();
    end:
      return total;
    }
    int main(void) {
      int status = jumps(0) + jumps(1);
      return status + fileno(stdin);
    }
  )");
  selection = {"--functions", "*", "--label", "jumps", "n", "n", "--tasks", "empty"};
  const auto result =
      launch(cc() + Words{"-std=gnu89", "-Wdeclaration-after-statement", "main.c", "-o", "app"});
  ASSERT_EQ(result.errors, "");
  EXPECT_EQ(hits(), (Hits{{"main", 1}, {"jumps", 4}, {"empty", 2}}));

  write("main.c",
        "static int get(int n) {\n  int m = n;\n  return m;\n}\nint main(void) { return get(0); }\n");
  selection = {"--functions", "get", "--label", "get", "n", "n"};
  build(cc() + Words{"-std=c89", "-pedantic-errors", "-O0", "main.c"});
  EXPECT_EQ(hits(), (Hits{{"get", 2}}));
}

TEST_P(Functions, TheSpecialFormsOfCAreInstrumented) {
  write("sum.h", "inline int sum(int a) { return a; }\n");
  write("sum.c", "#include \"sum.h\"\nextern inline int sum(int a);\n");
  write("main.c", R"(
    #include "sum.h"
    #define PREFIXED(name) z_##name
    static int PREFIXED(pasted)(void) { return 0; }
    static int old(a) int a; { return a; }
    static int labelled(void) { __label__ out; goto out; out: return 0; }
    static int exact(void) {
      /* first */
    #pragma STDC FP_CONTRACT OFF
      return 0;
    }
    int main(void) { return sum(0) + z_pasted() + old(0) + labelled() + exact(); })");
  for (const char* name : {"sum", "z_pasted", "old", "labelled", "exact"}) {
    selection = selection + Words{"--functions", name};
  }
  build(cc() +
        Words{"-std=gnu11", "-Wno-unknown-pragmas", "-Wno-deprecated-non-prototype", "main.c", "sum.c"});
  EXPECT_EQ(hits(), (Hits{{"sum", 1}, {"z_pasted", 1}, {"old", 1}, {"labelled", 1}, {"exact", 1}}));
}

TEST_P(Functions, TheDefinitionThatTheCompilerBuildsIsChosen) {
  write("main.c", R"(
    #if defined(__clang__) || \
        defined(OTHER)
    static int get(void) { return 0; }
    #elif defined __GNUC__
    static int get(void) { return 0; }
    #else
    #error "neither"
    #endif
    int main(void) { return get(); })");
  selection = {"--functions", "get"};
  build(cc() + Words{"main.c"});
  const run::Run run = record();
  ASSERT_EQ(run.probes.size(), 1U);
  EXPECT_EQ(run.probes.front().line, is_clang() ? 4 : 6);
  EXPECT_TRUE(skipped().empty());
}

TEST_P(Functions, AHeaderInTwoGuardedPartsIsNotTakenForHiddenCode) {
  write("parts.h", R"(
    #ifndef FIRST
    #define FIRST
    struct first { int n; };
    #endif
    #if defined(MORE) && !defined(SECOND)
    #define SECOND
    static int get(void) { return 0; }
    #endif
  )");
  write("main.c", R"(
    #include "parts.h"
    #define MORE
    #include "parts.h"
    int main(void) { return get(); })");
  selection = {"--functions", "get"};
  build(cc() + Words{"main.c"});
  EXPECT_TRUE(contains(instrument({"gather"}).output, R"("warnings": [])"));
  EXPECT_EQ(hits(), (Hits{{"get", 1}}));
}

TEST_P(Functions, MarksChooseAndExclusionsRemove) {
  write("main.cpp", R"(
    #include <pprofkit/pprofkit.h>
    PPROFKIT_PROFILE int marked();
    int marked() { return 0; }
    PPROFKIT_PROFILE int marked_but_excluded() { return 0; }
    int unmarked() { return 0; }
    namespace db { int get() { return 0; } int tiny() { return 0; } }
    int main() { return marked() + marked_but_excluded() + unmarked() + db::get() + db::tiny(); })");
  selection = {"--functions", "db::*", "--exclude", "tiny", "--exclude", "*_excluded", "--tasks", "db::t*"};
  build(cxx() + Words{"-I", source_dir() / "runtime/include", "-DPPROFKIT_DISABLED", "main.cpp"});
  EXPECT_EQ(hits(), (Hits{{"marked", 1}, {"db::get", 1}}));
}

TEST_P(Functions, WhatCannotHaveAProbeIsListedWithTheReason) {
  write("twice.h", "int NAME() { return 0; }\n");
  write("main.cpp", R"(
    #define NAME first
    #include "twice.h"
    #undef NAME
    #define NAME second
    #include "twice.h"
    #define MAKE(name) int name() { return 0; }
    MAKE(made)
    constexpr int constant() { return [] { return 0; }(); }
    consteval int immediate() { return 0; }
    __attribute__((naked)) void bare() { asm("ret"); }
    struct Plain { Plain() = default; };
    int used_when_compiling() { auto zero = [] { return 0; }; static_assert(zero() == 0); return 0; }
    int main() { return made() + constant() + immediate() + first() + second() + used_when_compiling(); })");
  selection = {"--functions", "*"};
  build(cxx() + Words{"-std=c++20", "-Wno-attributes", "main.cpp"});
  auto reasons = skipped();
  EXPECT_EQ(reasons.size(), 9U);
  EXPECT_EQ(reasons["constant"], "it is constexpr");
  EXPECT_EQ(reasons["constant::(lambda)"], "it is a lambda in a constexpr function");
  EXPECT_EQ(reasons["immediate"], "it is consteval");
  EXPECT_EQ(reasons["bare"], "it is naked");
  EXPECT_EQ(reasons["made"], "its body comes from a macro");
  EXPECT_TRUE(contains(reasons["Plain::Plain"], "defaulted"));
  EXPECT_TRUE(contains(reasons["second"], "included more than once"));
  EXPECT_TRUE(contains(reasons["used_when_compiling::(lambda)"], "the compiler rejects it"));
  EXPECT_EQ(hits(), (Hits{{"main", 1}, {"used_when_compiling", 1}}));
}

TEST_P(Functions, AForcedTailCallIsLeftAlone) {
  write("main.c", R"(
    #if __has_attribute(musttail)
    #define TAIL __attribute__((musttail))
    #else
    #define TAIL
    #endif
    static int count(int n) { if (n == 0) return 0; TAIL return count(n - 1); }
    int main(void) { return count(5); })");
  selection = {"--functions", "count"};
  build(cc() + Words{"main.c"});
  EXPECT_EQ(skipped()["count"], "it has a musttail call");
}

TEST_P(Functions, ACoroutineLeavesNoScopeOnTheThreadItLeft) {
  write("main.cpp", R"(
    #include <coroutine>
    #include <pthread.h>
    #include <stdlib.h>
    struct Job {
      struct promise_type {
        Job get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
      };
      std::coroutine_handle<> handle;
    };
    void* volatile kept;
    Job job_plain() { co_await std::suspend_always(); }
    template <class T> Job job_generic(T pause) { co_await pause; }
    void* resume(void* address) { std::coroutine_handle<>::from_address(address).resume(); return nullptr; }
    int main() {
      Job jobs[] = {job_plain(), job_generic(std::suspend_always())};
      for (Job job : jobs) {
        pthread_t thread;
        pthread_create(&thread, nullptr, resume, job.handle.address());
        pthread_join(thread, nullptr);
      }
      kept = malloc(100);
    })");
  selection = {"--functions", "job_*"};
  build(cxx() + Words{"-std=c++20", "-pthread", "main.cpp"});
  EXPECT_EQ(hits(), (Hits{{"job_plain", 1}, {"job_generic", 1}}));
  EXPECT_EQ(label_values("scope"), Texts{});
}

// "name@depth" for each, in order.
std::string slices_in(const std::filesystem::path& run_folder) {
  const trace::Trace trace = trace::read_trace(run_folder / "trace.pftrace");
  std::string text;
  for (const trace::Slice& slice : trace.threads.at(0).slices) {
    text += (text.empty() ? "" : " ") + trace.names[slice.name].text + "@" + std::to_string(slice.depth);
  }
  return text;
}

TEST_P(Functions, AMainFromAMacroOrALibraryStartsTheProfiler) {
  write("macro.c", "#define MAIN(call) int main(void) { return call; }\nint work(void);\nMAIN(work())\n");
  write("work.c", "int work(void) { return 0; }\n");
  output_of(cc() + Words{"-c", "macro.c"}, folder.path());
  output_of({"ar", "rc", "libmain.a", "macro.o"}, folder.path());
  selection = {"--functions", "work"};
  for (const std::string main : {"macro.c", "libmain.a"}) {
    build(cc() + Words{"work.c", main});
    output_of({"env", "PPROFKIT_MODE=trace", "PPROFKIT_OUTPUT=from-" + main, "./app"}, folder.path());
    const auto file = folder / ("from-" + main) / "run.json";
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(file); }));
    EXPECT_EQ(slices_in(file.parent_path()), "main@0 work@1");
  }
}

TEST_P(Functions, MainIsFoundInTheSamePlaceWithAndWithoutAParse) {
  write("compile_commands.json",
        R"([{"directory": ".", "file": "a.cpp", "command": ")" + cxx().front() + R"( -c a.cpp"}])");
  // A $ marks the sources that have a main, at the place of its probe.
  for (const std::string marked : {
           "\nint main (int argc,\r\n  char* argv[])\r\n{$\r\n}\r\n",
           "/*\nint main() {\n*/\n#if 0\nint main() {\n#endif\n  int main() {$ }\n",
           "int main(int /* ) { */, char**) {$ }\n",
           "int main();\nauto main() -> int {$ }\n",
           "int main() try {$ } catch (...) {}\n",
           "int main() {\n  __label__ out;$ out: return 0; }\n",
           "const char* text = R\"(\nint main() {}\n)\";\n",
           "namespace inner {\nint main() { return 0; }\n}\n",
           "struct A { A(); int main; };\nA::A() :\nmain(0) {}\n",
           "#define main other\nint main() { return 0; }\n",
           "#define TWICE(code) code const char* text = #code;\nTWICE(\nint main() {}\n)\n",
       }) {
    std::string source = marked;
    const bool has_main = std::erase(source, '$') != 0;
    write("a.cpp", source + "int chosen() { return 0; }\n");
    const std::string unparsed = instrument({"diff"}).output;
    EXPECT_EQ(!unparsed.empty(), has_main) << marked;
    EXPECT_EQ(instrument({"diff", "--functions", "chosen", "--exclude", "chosen"}).output, unparsed)
        << marked;
  }
}

TEST_P(Functions, ARewrittenMainStartsTheProfilerWithoutTheWrapper) {
  write("main.c", "static int work(void) { return 0; }\nint main(void) { return work(); }\n");
  selection = {"--functions", "work"};
  ASSERT_EQ(launch(cc() + Words{"-c", "main.c"}).status, 0);
  const std::string lib = build_dir() / "lib";
  output_of(cc() + Words{"main.o", "-L" + lib, "-lpprofkit", "-Wl,-rpath," + lib, "-o", "app"},
            folder.path());
  output_of({"env", "PPROFKIT_MODE=trace", "PPROFKIT_OUTPUT=out", "./app"}, folder.path());
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(folder / "out/run.json"); }));
  EXPECT_EQ(slices_in(folder / "out"), "main@0 work@1");
}

TEST_P(Functions, MainIsOneSliceThatEndsAsItReturnsAndSetsNoLabel) {
  write("main.c", R"(#include <stdlib.h>
    static void* volatile block;
    static void at_end(void) {}
    static void work(void) { block = malloc(1); }
    int main(void) { atexit(at_end); block = malloc(1); work(); return 0; })");
  for (const std::string pattern : {"work", "*"}) {
    selection = {"--functions", pattern, "--functions", "at_end"};
    build(cc() + Words{"main.c"});
    EXPECT_EQ(label_values("scope", {"--mode", "mem,trace"}),
              (pattern == "*" ? Texts{"main", "work"} : Texts{"work"}));
    EXPECT_EQ(slices_in(folder / "out"), "main@0 work@1 at_end@0");
  }
}

TEST_P(Functions, AnAutomaticProbeIsIdleOutsideItsOwnWorkloadsTraces) {
  write("main.c", "static int work(void) { return 0; }\nint main(void) { return work(); }\n");
  write("selection.json", R"({"version": 1, "workloads": [{"name": "named", "functions": ["work"]},
      {"name": "chosen", "automatic": ["::work", "::gone"]}, {"name": "other"}]})");
  selection = {"--selection", "selection.json"};
  build(cc() + Words{"main.c"});
  EXPECT_EQ(instrument({"gather"}).status, 0);
  const auto probes_hit = [&](const std::string& workload, const std::string& mode) {
    return record({"--workload", workload, "--mode", mode}).probes.size();
  };
  EXPECT_EQ(probes_hit("named", "cpu"), 1U);
  EXPECT_EQ(probes_hit("chosen", "cpu,mem,wall"), 0U);
  EXPECT_EQ(probes_hit("other", "trace"), 1U);
  EXPECT_EQ(probes_hit("chosen", "trace"), 2U);
}

}  // namespace
}  // namespace pprofkit::test
