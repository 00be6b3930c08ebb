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

}  // namespace
}  // namespace pprofkit::viewer
