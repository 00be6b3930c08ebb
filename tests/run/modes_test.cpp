#include "run/modes.hpp"

#include <gtest/gtest.h>

#include "base/format.hpp"
#include "support/testing.hpp"

namespace pprofkit::run {
namespace {

// The module makes its targets before the tool is built, so it cannot ask.
TEST(Modes, TheCMakeModuleListsThoseOfTheTable) {
  const test::TempFolder folder;
  const auto script = folder.write("print.cmake", R"(
    include("${SOURCE}/cmake/profiling/Commands.cmake")
    _profiling_modes()
    message("${modes}\n${profile_modes}"))");
  std::vector<std::string> profile_modes;
  for (const ModeInfo& mode : all_modes) {
    if (mode.is_profile()) {
      profile_modes.emplace_back(mode.name);
    }
  }
  EXPECT_EQ(test::run({"cmake", "-DSOURCE=" + test::source_dir().string(), "-P", script}).errors,
            base::join(mode_names(), ";") + "\n" + base::join(profile_modes, ";") + "\n");
}

}  // namespace
}  // namespace pprofkit::run
