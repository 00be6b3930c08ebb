#include "symbolize/source_names.hpp"

#include <algorithm>

#include <gtest/gtest.h>

#include "support/testing.hpp"

namespace pprofkit::symbolize {
namespace {

// The name of the function around the word HERE.
std::string name_in(const std::string& source, std::string_view short_name, bool has_column = true) {
  const test::TempFolder folder;
  const std::size_t here = source.find("HERE");
  const SourcePlace place{1 + std::ranges::count(source.substr(0, here), '\n'),
                          has_column ? static_cast<std::int64_t>(here - source.rfind('\n', here)) : 0};
  return SourceNames(std::filesystem::file_time_type::max())
      .qualified_name(short_name, folder.write("a.cpp", source), place);
}

TEST(SourceNames, FindsNamespacesAndClasses) {
  EXPECT_EQ(name_in("namespace a::b { struct C final : D<int> { public: int f() const { HERE; } }; }", "f"),
            "a::b::C::f");
  EXPECT_EQ(name_in("namespace std VISIBLE(default) { inline namespace v1 { void f() { HERE; } } }", "f"),
            "std::v1::f");
  EXPECT_EQ(name_in("template <class T = int> class API C<T*> { API ::R<T> f() { HERE; } };", "f"), "C::f");
  EXPECT_EQ(name_in("namespace { extern \"C\" { struct S* f(int a = {}) { HERE; } } }", "f"),
            "(anonymous namespace)::f");
  EXPECT_EQ(name_in("template <class T> std::vector<T> C<T>::D::f() { HERE; }", "f<int>"), "C::D::f<int>");
  EXPECT_EQ(name_in("namespace n { class C { friend void f(C) { HERE; } }; }", "f"), "n::f");
  EXPECT_EQ(name_in("struct A { int f() { return 1; } };\r\n\r\nstruct B { int f() { HERE; } };", "f"),
            "B::f");
}

TEST(SourceNames, FindsSpecialMembers) {
  EXPECT_EQ(name_in("struct Cart { Cart() : a{1}, b(2), c{HERE} {} };", "Cart"), "Cart::Cart");
  EXPECT_EQ(name_in("namespace n { struct Cart { int a = HERE; }; }", "Cart"), "n::Cart::Cart");
  EXPECT_EQ(name_in("namespace { struct C { C(); }; } C::C() { HERE; }", "C"), "(anonymous namespace)::C::C");
  EXPECT_EQ(name_in("Cart::~Cart() { HERE; }", "~Cart"), "Cart::~Cart");
  EXPECT_EQ(name_in("struct C { bool operator<(C) { HERE; } };", "operator<"), "C::operator<");
  EXPECT_EQ(name_in("struct C { C& operator=(C) { HERE; } };", "operator="), "C::operator=");
  EXPECT_EQ(name_in("struct C { explicit operator unsigned int() { HERE; } };", "operator unsigned int"),
            "C::operator unsigned int");
}

TEST(SourceNames, CountsLambdasInSourceOrder) {
  const std::string source = "void f() { a[0] = [] { g(); }; h([&](int) -> P<int, int> { [] {}; HERE; }); }";
  EXPECT_EQ(name_in(source, "operator()"), "f::{lambda#2}::operator()");
  EXPECT_EQ(name_in(source, "operator()", false), "");
  EXPECT_EQ(name_in("void f() { struct L { void g() { HERE; } }; }", "g"), "f::L::g");
}

TEST(SourceNames, GivesNothingWhenInDoubt) {
  EXPECT_EQ(name_in("struct C { void f() { HERE; } };", "g"), "");
  EXPECT_EQ(name_in("struct C { void f() {} };\nDEFINE(HERE)", "f"), "");
  EXPECT_EQ(name_in("#if A\nnamespace a {\n#else\nnamespace b {\n#endif\nvoid f() { HERE; } }", "f"), "");
  std::string deep;
  for (int depth = 0; depth < 50'000; ++depth) {
    deep += "struct S {";
  }
  EXPECT_EQ(name_in(deep + "void f() { HERE; }" + std::string(50'000, '}'), "f"), "");
}

}  // namespace
}  // namespace pprofkit::symbolize
