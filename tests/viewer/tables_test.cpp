#include "viewer/tables.hpp"

#include <gtest/gtest.h>

namespace pprofkit::viewer {
namespace {

TEST(Tables, RootsDecideWhoseCodeItIsOnlyIfTheyHoldSomeOfIt) {
  Tables tables;
  tables.set_own_code(analysis::OwnCode({.project_roots = {"/src/app"}}));
  tables.add_frame({"parse", "/ci/build/app/parse.cpp", "/opt/app"}, 1);
  tables.add_frame({"boost::split", "/usr/include/boost/split.hpp", "/opt/app"}, 1);
  EXPECT_TRUE(tables.is_own(tables.add_string("parse")));
  EXPECT_FALSE(tables.is_own(tables.add_string("boost::split")));

  tables.add_frame({"main", "/src/app/main.cpp", "/opt/app"}, 1);
  EXPECT_TRUE(tables.is_own(tables.add_string("main")));
  EXPECT_FALSE(tables.is_own(tables.add_string("parse")));
}

TEST(Tables, AFunctionThatIsInSeveralModulesIsNotCreditedToTheFirst) {
  Tables tables;
  for (const char* module : {"/usr/lib/libpprofkit.so", "/opt/app"}) {
    tables.add_frame({"std::atomic::load", "/usr/include/c++/12/atomic", module}, 1);
  }
  for (const char* module : {"/usr/lib/libssl.so.10", "/usr/lib/libssl.so.1", "/usr/lib/libssl.so.1"}) {
    tables.add_frame({"init", "", module}, 1);
  }
  const auto library_of = [&](const char* name) {
    return tables.strings()[tables.library_of(tables.add_string(name))];
  };
  EXPECT_EQ(library_of("std::atomic::load"), "C++ library");
  EXPECT_EQ(library_of("init"), "libssl.so.10 or libssl.so.1");
  tables.add_frame({"init", "", "/usr/lib/libz.so.1"}, 1);
  EXPECT_EQ(library_of("init"), "several libraries");
}

}  // namespace
}  // namespace pprofkit::viewer
