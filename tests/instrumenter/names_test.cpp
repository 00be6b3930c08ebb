#include "base/format.hpp"
#include "project.hpp"

namespace pprofkit::test {
namespace {

class NamedFunctions : public Project {
 protected:
  // The lines of main.cpp on which each pattern chooses a function. One compilation answers for all of them,
  // since each is the pattern of a label with a key of its own.
  std::map<std::string, std::set<int>> lines_chosen_by(const Words& patterns) {
    write("compile_commands.json", R"([{"directory": ".", "file": "main.cpp", "command": ")" + cxx().front() +
                                       R"( -std=c++17 -c main.cpp"}])");
    Words arguments{"list"};
    for (std::size_t index = 0; index < patterns.size(); ++index) {
      arguments = arguments + Words{"--label", patterns[index], std::to_string(index), "0"};
    }
    std::map<std::string, std::set<int>> lines;
    for (const std::string& entry : base::split(instrument(arguments).output, '\n')) {
      if (const std::size_t label = entry.find(": label "); label != std::string::npos) {
        lines[patterns.at(std::stoul(entry.substr(label + 8)))].insert(
            std::stoi(entry.substr(entry.rfind(':', label - 1) + 1)));
      }
    }
    return lines;
  }
};
WITH_EACH_COMPILER(NamedFunctions);

// Each function allocates as many bytes as its line's number, so a report's row tells where it is defined.
TEST_P(NamedFunctions, EveryNameInAReportChoosesItsFunction) {
  write("main.cpp", R"(#include <cstdlib>
    #include <string>
    void* volatile kept;
    #define HERE kept = std::malloc(__LINE__)
    namespace app { inline namespace v1 { namespace {
    template <class T> struct Box {
      Box() { HERE; }
      ~Box() { HERE; }
      template <class... U> void set(const T&, U...) { HERE; }
      void operator()(unsigned long) const { HERE; }
      void operator[](int) { HERE; }
      void operator*=(int) { HERE; }
      void operator<(const Box&) { HERE; }
      template <class U> void operator<<(U) { HERE; }
      operator const char*() { HERE; return ""; }
      explicit operator std::string() { HERE; return ""; }
    };
    }}}
    std::string tagged(const std::string&, unsigned) { HERE; return ""; }
    void operator""_km(unsigned long long) { HERE; }
    typedef struct { int number; } Record;
    __attribute__((noinline)) static void cloned(Record*, int n, void (*)(int)) { HERE; if (n) std::abort(); }
    template <class Step> __attribute__((noinline)) void call(Step step) { step(1); }
    auto global = [](int) { HERE; };
    static const auto fixed = [](int) { HERE; };
    void siblings() {
      call([](int) { HERE; });
      { call([](long) { HERE;
        call([](int) { HERE; });
        call([](int) { HERE; }); }); }
      call([](auto) { HERE; });
      struct Local { static void run() { HERE; } };
      Local::run();
    }
    template <class T> void generic(T) {
      call([](int) { HERE; });
      call([](long) { HERE; });
    }
    int main() {
      app::Box<int> box;
      box.set(1, 2, 'c'); box(1); box[1]; box *= 1; box < box; box << 1;
      (void)static_cast<const char*>(box); (void)box.operator std::string();
      tagged("", 1); 1_km; cloned(nullptr, 0, nullptr); call(global); call(fixed); siblings(); generic(1);
    })");
  build(cxx() + Words{"-std=c++17", "-w", "-O2", "-fno-optimize-sibling-calls", "main.cpp"});
  record({"--mode", "mem", "--heap-interval", "exact"});

  std::map<std::string, int> defined_at;
  for (const std::string style : {"default", "templates", "full", "none"}) {
    const auto report =
        run_pprofkit({"report", "--text", "--trim=false", "--sample_index=alloc_space", "--unit=B",
                      "--symbolize=demangle=" + style, "--focus=main", "out/mem.pprof"},
                     folder.path());
    ASSERT_EQ(report.status, 0) << report.errors;
    int rows = 0;
    for (const std::string& row : base::split(report.output, '\n')) {
      const std::size_t name = row.rfind("%  ");
      const int bytes = name == std::string::npos ? 0 : std::atoi(row.c_str());
      rows += bytes > 0 ? 1 : 0;
      // A mangled name holds the compiler's own count of the lambdas.
      if (bytes > 0 && row.find("  _ZZ") == std::string::npos) {
        defined_at[row.substr(name + 3)] = bytes;
      }
    }
    EXPECT_EQ(rows, 23) << report.output;
  }
  Words names;
  for (const auto& [name, line] : defined_at) {
    names.push_back(name);
  }
  auto chosen = lines_chosen_by(names);
  for (const auto& [name, line] : defined_at) {
    const bool is_unnamed_global = name.find("$_") != std::string::npos;
    EXPECT_EQ(chosen[name], (is_unnamed_global ? std::set{24, 25} : std::set{line})) << name;
  }
}

TEST_P(NamedFunctions, ParametersChooseAnOverload) {
  write("main.cpp", R"(#include <string_view>
    namespace a { struct Key {}; } namespace b { struct Key {}; } using Text = std::string_view;
    void parse() {}
    void parse(Text text) {}
    void parse(const char* const) {}
    void parse(char*) {}
    void parse(unsigned, long long = 0) {}
    namespace a { void parse(const Key&) {} }
    void parse(const b::Key&) {}
    template <class T> void parse(T*, int) {}
    void parse(int, ...) {}
    struct Row { void get() {}
      void get() const {}
      void operator*(int) {}
      void operator+(int) {} };
    void parse(const Text&, int numbers[]) {})");
  const std::map<std::string, std::set<int>> expected{
      {"parse()", {3}},
      {"parse(void)", {3}},
      {"parse(std::string_view)", {4}},
      {"parse(string_view text)", {4}},
      {"parse(Text)", {4}},
      {"parse(std::basic_string_view<char, std::char_traits<char> >)", {4}},
      {"parse(const char *)", {5}},
      {"pars?(char const*)", {5}},
      {"parse(char*)", {6}},
      {"parse(unsigned int, long long int)", {7}},
      {"parse(const a::Key&)", {8}},
      {"parse(Key const&)", {8, 9}},
      {"parse(T*, int)", {10}},
      {"void parse<char>(char*, int)", {10}},
      {"parse(int, ...)", {11}},
      {"get() const", {13}},
      {"Row::operator*(int)", {14}},
      {"parse(const std::string_view&, int*)", {16}}};
  Words patterns{"parse(unsigned)", "parse(b::Key)"};
  for (const auto& [pattern, lines] : expected) {
    patterns.push_back(pattern);
  }
  EXPECT_EQ(lines_chosen_by(patterns), expected);
}

TEST_P(NamedFunctions, EachLambdaIsAScopeOfItsOwn) {
  write("main.cpp", R"(
    auto one = [] { return 0; }; auto two = [] { return 0; };
    int work() { return [] { return 0; }() + [] { return [] { return 0; }(); }(); }
    int tiny() { return [] { return 0; }() + [] { return 0; }(); }
    int main() { return work() + tiny() + one() + two() + two(); })");
  selection = {"--functions", "*::(lambda)", "--exclude", "tiny::(lambda)"};
  build(cxx() + Words{"main.cpp"});
  EXPECT_EQ(hits(), (Hits{{"one::(lambda)", 1},
                          {"two::(lambda)", 2},
                          {"work::(lambda#1)", 1},
                          {"work::(lambda#2)", 1},
                          {"work::(lambda#2)::(lambda)", 1}}));
}

}  // namespace
}  // namespace pprofkit::test
