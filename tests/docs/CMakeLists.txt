pprofkit_add_test(docs_test
  SOURCES docs_test.cpp includes_test.cpp recipes_test.cpp
  DEPENDS pprofkit pprofkit-instrument)
# Each recipe is a test, and CTest lists the tests again only when the program is newer than the list.
set_property(TARGET docs_test APPEND PROPERTY LINK_DEPENDS "${PROJECT_SOURCE_DIR}/docs/recipes.md")
