#include "symbolize/names.hpp"

#include <gtest/gtest.h>

#include "base/cpp_name.hpp"

namespace pprofkit::symbolize {
namespace {

TEST(Names, MangledNamesLoseParametersAndTemplateArguments) {
  EXPECT_EQ(readable_name("_ZN7leveldb6DBImpl5WriteERKNS_12WriteOptionsEPNS_10WriteBatchE"),
            "leveldb::DBImpl::Write");
  EXPECT_EQ(
      readable_name(
          "_ZNSt6vectorIiSaIiEE17_M_realloc_insertIJRKiEEEvN9__gnu_cxx17__normal_iteratorIPiS1_EEDpOT_"),
      "std::vector::_M_realloc_insert");
  EXPECT_EQ(readable_name("_ZN12_GLOBAL__N_14workEv"), "(anonymous namespace)::work");
  EXPECT_EQ(readable_name("_Z4nameB5cxx11v"), "name");
  EXPECT_EQ(readable_name("_ZN1AIiED2Ev"), "A::~A");
  EXPECT_EQ(readable_name("_Z1fv.isra.0.cold"), "f");
  EXPECT_EQ(readable_name("_Z8strangerPZ8strangervE18_Z8strangerv.Frame.actor"), "stranger");
  EXPECT_EQ(readable_name("_ZThn8_N1AIiE1fEv"), "non-virtual thunk to A::f");
}

TEST(Names, OperatorsKeepTheirSymbols) {
  EXPECT_EQ(readable_name("_ZNK1AclEi"), "A::operator()");
  EXPECT_EQ(readable_name("_ZltIiEbRK1AIT_ES4_"), "operator<");
  EXPECT_EQ(readable_name("_ZlsIiEbRK1AIT_ES4_"), "operator<<");
  EXPECT_EQ(readable_name("_ZNK1AIiEptEv"), "A::operator->");
  EXPECT_EQ(readable_name("_ZN1AeOEi"), "A::operator^=");
  EXPECT_EQ(readable_name("_Znam"), "operator new[]");
  EXPECT_EQ(readable_name("_ZNK1AcvjEv"), "A::operator unsigned int");
  EXPECT_EQ(readable_name("bool ns::operator< <int>(A<int> const&, A<int> const&)"), "ns::operator<");
  EXPECT_EQ(readable_name("ns::cooperator<int>::operators()"), "ns::cooperator::operators");
}

TEST(Names, LambdasReadTheSameFromEveryCompilerAndDemangler) {
  EXPECT_EQ(readable_name("_ZZ4mainENKUlvE_clEv"), "main::{lambda#1}::operator()");
  EXPECT_EQ(readable_name("_ZZ4mainENK3$_0clEv"), "main::{lambda#1}::operator()");
  EXPECT_EQ(readable_name("_ZZNK1A1fIiEEvT_ENKUliE0_clEi"), "A::f::{lambda#2}::operator()");
  EXPECT_EQ(readable_name("A::f(int) const::{lambda(int)#2}::operator()(int) const"),
            "A::f::{lambda#2}::operator()");
}

TEST(Names, DemangledNamesAreShortenedToo) {
  EXPECT_EQ(readable_name("unsigned long const* a::b<c<(1>2)>, void (*)(int)>(int) const &"), "a::b");
  EXPECT_EQ(readable_name("a::f(int) [clone .cold]"), "a::f");
  EXPECT_EQ(readable_name("a::b<" + std::string(20'000, 'x') + ">::c()"), "a::b::c");
}

TEST(Names, OtherLanguagesAreLeftAlone) {
  for (const char* name : {"main", "math/big.(*Int).Add", "java.lang.String.<init>", "(garbage collector)",
                           "<module>", "[plt]", "_Zebra", "", "Object.<anonymous>", "a < b", "main.part"}) {
    EXPECT_EQ(readable_name(name), name);
  }
}

TEST(Names, RustReadsAlikeInBothManglings) {
  EXPECT_EQ(readable_name("_ZN4bank6ledger4post17h0123456789abcdefE"), "bank::ledger::post");
  EXPECT_EQ(readable_name("_RNvNtCs9_4bank6ledger4post"), "bank::ledger::post");
  EXPECT_EQ(readable_name("_ZN4bank4post17h0123456789abcdefE.llvm.42"), "bank::post");
  EXPECT_EQ(readable_name("_RNvCs9_4bank4post.llvm.42"), "bank::post");
  EXPECT_EQ(readable_name("_ZN4bank4Book4open17h0123456789abcdefE"), "bank::Book::open");
  EXPECT_EQ(readable_name("_RNvMCs9_4bankNtB2_4Book4open"), "bank::Book::open");
  EXPECT_EQ(readable_name("_ZN41_$LT$bank..Book$u20$as$u20$bank..Open$GT$4open17h0123456789abcdefE"),
            "<bank::Book as bank::Open>::open");
  EXPECT_EQ(readable_name("_RNvXCs9_4bankNtB2_4BookNtB2_4Open4open"), "<bank::Book as bank::Open>::open");
  EXPECT_EQ(readable_name("_ZN4bank4post28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE"),
            "bank::post::{{closure}}");
  EXPECT_EQ(readable_name("_ZN4bank8caf$ue9$17h0123456789abcdefE"), "bank::caf\u00e9");
}

TEST(Names, RustKeepsMoreInTheLongerStyles) {
  EXPECT_EQ(readable_name("_RINvCs9_4bank3sumlE"), "bank::sum");
  EXPECT_EQ(readable_name("_RNvMCs9_4bankINtB2_4BookhE4open"), "bank::Book::open");
  EXPECT_EQ(readable_name("_RNvMCs9_4bankINtB2_4BookhE4open", NameStyle::templates),
            "<bank::Book<u8>>::open");
  EXPECT_EQ(readable_name("_ZN25fn$LP$$RP$$u20$.$GT$$u20$4call17h0123456789abcdefE"), "fn() -> ::call");
  EXPECT_EQ(readable_name("_RINvCs9_4bank3sumlE", NameStyle::templates), "bank::sum::<i32>");
  EXPECT_EQ(readable_name("_ZN4bank4post17h0123456789abcdefE", NameStyle::full),
            "bank::post::h0123456789abcdef");
}

TEST(Names, WhatOnlyLooksLikeRustIsNotTakenForIt) {
  EXPECT_EQ(readable_name("_ZN4bank17h0123456789abcdefEv"), "bank::h0123456789abcdef");
  for (const char* name : {"_Reset", "_R", "_ZN4bank17h0123", "core::fmt::num::<impl Debug for u8>::fmt",
                           "<&T as core::fmt::Debug>::fmt"}) {
    EXPECT_EQ(readable_name(name), name);
  }
}

TEST(Names, UnnamedTypesAmongTemplateArgumentsAreNotRust) {
  EXPECT_EQ(readable_name("ops::Less<Shop::find(int) const::<lambda(int, int)> >::operator()<int*, int*>"),
            "ops::Less::operator()");
  EXPECT_EQ(readable_name("std::move<main()::<unnamed struct>&>"), "std::move");
}

TEST(Names, WhatIsLocalToACoroutineIsNamedAfterIt) {
  EXPECT_EQ(readable_name("_ZZ1fPZ1fvE11_Z1fv.FrameENKUlvE_clEv.cold"), "f::{lambda#1}::operator()");
  EXPECT_EQ(readable_name("_ZN4shop3genEPZNS_3genIiEE4TaskT_E29_ZN4shop3genIiEE4TaskT_.Frame.actor",
                          NameStyle::templates),
            "shop::gen<int>");
}

TEST(Names, AResultTypeThatLlvmCannotReadDoesNotHideTheName) {
  const std::string name =
      "_ZNK25asio_execution_execute_fn4implclIN4asio15any_io_executorENS2_6detail7binder0INS4_17awaitable_"
      "handlerIS3_JEEEEEEENSt9enable_ifIXeqsrNS_11call_traitsIS0_T_FvT0_EvvvvvEE8overloadLNS_13overload_"
      "typeE0EENSE_11result_typeEE4typeEOSB_OSC_";
  EXPECT_EQ(readable_name(name), "asio_execution_execute_fn::impl::operator()");
  EXPECT_EQ(readable_name(name + std::string(100'000, 'i')), "asio_execution_execute_fn::impl::operator()");
  EXPECT_NE(readable_name(name, NameStyle::full).find("impl::operator()<asio::any_io_executor"),
            std::string::npos);
}

TEST(Names, StylesKeepMore) {
  const char* name = "_ZNK2db5TableIiE3getERK3Key";
  EXPECT_EQ(readable_name(name, NameStyle::templates), "db::Table<int>::get");
  EXPECT_EQ(readable_name(name, NameStyle::full), "db::Table<int>::get(Key const&) const");
  EXPECT_EQ(readable_name(name, NameStyle::mangled), name);
}

TEST(Names, ALambdaKeepsItsNumberInEveryStyle) {
  const char* name = "_ZZ1fIiEvvENKUllE_clEl";
  const char* brief = "f::{lambda#2}::operator()";
  EXPECT_EQ(restyled_name(name, brief, NameStyle::templates), "f<int>::{lambda#2}::operator()");
  EXPECT_EQ(restyled_name(name, brief, NameStyle::full),
            "f<int>()::{lambda#2}(long)::operator()(long) const");
  EXPECT_EQ(restyled_name(name, brief, NameStyle::mangled), name);
}

TEST(Names, DeepNestingDoesNotExhaustTheStack) {
  EXPECT_FALSE(readable_name("_Z1f" + std::string(32'000, 'P') + "i").empty());
  EXPECT_FALSE(readable_name("_Z1f" + std::string(1'000'000, 'P') + "i", NameStyle::full).empty());
}

TEST(Names, OnlyKnownSuffixesMarkAClone) {
  EXPECT_EQ(base::without_clone_suffix("parse.constprop.0.isra.0"), "parse");
  EXPECT_EQ(base::without_clone_suffix("parse.llvm.12345"), "parse");
  EXPECT_EQ(base::without_clone_suffix("main._omp_fn.0"), "main._omp_fn.0");
}

}  // namespace
}  // namespace pprofkit::symbolize
