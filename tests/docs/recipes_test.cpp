// Runs the commands of docs/recipes.md. A comment at the top of that page says how a recipe is written.

#include <regex>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/format.hpp"
#include "support/testing.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;

struct Step {
  std::string commands;
  std::vector<std::string> prints;
};

struct Recipe {
  std::string name;
  std::string cmake;
  std::vector<Step> steps;
};

std::vector<Recipe> read_recipes() {
  const std::regex prints("<!-- prints: (.+) -->");
  std::vector<Recipe> recipes;
  std::string fence;
  for (const std::string& line : base::split(read_file(source_dir() / "docs" / "recipes.md"), '\n')) {
    if (fence.empty() && line.starts_with("## ")) {
      recipes.emplace_back().name = std::regex_replace(line.substr(3), std::regex(R"(\W+)"), "_");
    } else if (recipes.empty()) {
      continue;
    } else if (line.starts_with("```")) {
      fence = fence.empty() ? line : "";
      if (fence == "```sh") {
        recipes.back().steps.emplace_back();
      }
    } else if (fence == "```cmake") {
      recipes.back().cmake += line + "\n";
    } else if (fence == "```sh") {
      recipes.back().steps.back().commands += line + "\n";
    } else if (std::smatch match; std::regex_match(line, match, prints)) {
      recipes.back().steps.at(recipes.back().steps.size() - 1).prints.push_back(match.str(1));
    }
  }
  return recipes;
}

// Returns both output streams, and throws with them if a command fails.
std::string run_script(const std::string& commands, const fs::path& project) {
  const base::ProcessResult result =
      run({"bash", "-ec", "PATH=$0:$PATH\nexport PPROFKIT_NO_BROWSER=1\nexec 2>&1\n" + commands,
           build_dir() / "bin"},
          project);
  if (result.status != 0) {
    throw Error(commands + "failed:\n" + result.output);
  }
  return result.output;
}

// A repository whose working tree is faster than HEAD and origin/main, configured in build.
void prepare_project(const TempFolder& project, const Recipe& recipe) {
  fs::copy(source_dir() / "tests" / "docs" / "project", project.path());
  project.write("CMakeLists.txt", read_file(project / "CMakeLists.txt") + recipe.cmake);
  const std::string rounds = read_file(project / "rounds.h");
  project.write("rounds.h", "#define ROUNDS 60\n");
  run_script(
      "git init -q\n"
      "git add .\n"
      "git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm slow\n"
      "git update-ref refs/remotes/origin/main HEAD\n"
      "cmake -B build -G 'Unix Makefiles' -DCMAKE_BUILD_TYPE=RelWithDebInfo\n",
      project.path());
  project.write("rounds.h", rounds);
}

// Only the programs that the commands name, as build/NAME, are built.
void build_programs(const fs::path& project, const std::string& commands) {
  for (const fs::directory_entry& source : fs::directory_iterator(project)) {
    const std::string name = source.path().stem();
    if ((source.path().extension() == ".c" || source.path().extension() == ".cpp") &&
        commands.find("build/" + name) != std::string::npos) {
      output_of({"cmake", "--build", "build", "--target", name}, project);
    }
  }
}

class DocsRecipe : public ::testing::TestWithParam<Recipe> {};

TEST_P(DocsRecipe, RunsAndPrintsWhatThePageExpects) {
  const TempFolder project;
  prepare_project(project, GetParam());
  int checks = 0;
  for (const Step& step : GetParam().steps) {
    build_programs(project.path(), step.commands);
    const std::string output = run_script(step.commands, project.path());
    for (const std::string& text : step.prints) {
      EXPECT_THAT(output, ::testing::HasSubstr(text)) << step.commands;
      ++checks;
    }
  }
  EXPECT_GT(checks, 0) << "a recipe needs an sh block with a 'prints:' comment after it";
}

INSTANTIATE_TEST_SUITE_P(Docs, DocsRecipe, ::testing::ValuesIn(read_recipes()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace pprofkit::test
