#include <regex>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/format.hpp"
#include "support/testing.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> pages() {
  std::vector<fs::path> found{source_dir() / "README.md", source_dir() / "CONTRIBUTING.md"};
  for (const fs::directory_entry& entry : fs::directory_iterator(source_dir() / "docs")) {
    if (entry.path().extension() == ".md") {
      found.push_back(entry);
    }
  }
  return found;
}

std::vector<std::string> code_blocks(const fs::path& page, const std::string& language) {
  const std::string text = read_file(page);
  const std::string opening = "```" + language + "\n";
  std::vector<std::string> blocks;
  for (std::size_t at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
    at += opening.size();
    blocks.push_back(text.substr(at, text.find("```", at) - at));
  }
  return blocks;
}

TEST(Docs, ApiExamplesCompileAndRecord) {
  std::size_t count = 0;
  for (const fs::path& page : {source_dir() / "README.md", source_dir() / "docs" / "api.md"}) {
    for (const auto& [language, compiler] :
         {std::pair<std::string, std::string>{"c", "gcc"}, {"cpp", "g++"}}) {
      for (const std::string& block : code_blocks(page, language)) {
        const TempFolder folder;
        const std::string library = build_dir() / "lib";
        const bool is_whole = block.find("int main") != std::string::npos;
        const fs::path source =
            folder.write("example." + language, is_whole ? block : block + "int main() {}\n");
        const char* standard = block.find("co_await") != std::string::npos ? "-std=c++20" : "-std=c++11";
        output_of({compiler, language == "c" ? "-std=c89" : standard, "-Wall", "-Wextra", "-pedantic",
                   "-Werror", source, "-I", source_dir() / "runtime" / "include", "-L", library, "-lpprofkit",
                   "-Wl,-rpath," + library},
                  folder.path());
        output_of({folder / "a.out"}, folder.path());
        EXPECT_EQ(fs::exists(folder / "run" / "cpu.pprof"), block.find("\"run\"") != std::string::npos)
            << block;
        ++count;
      }
    }
  }
  EXPECT_GE(count, 3);
}

TEST(Docs, LibraryExamplesCompileAndSplitARecording) {
  const TempFolder folder;
  const std::string library = build_dir() / "lib";
  const fs::path source =
      folder.write("example.cpp", base::join(code_blocks(source_dir() / "docs" / "library.md", "cpp"), "\n"));
  output_of({"g++", "-std=c++20", "-Wall", "-Werror", source, "-I", build_dir() / "include", "-L", library,
             "-lpprofkit-profile", "-Wl,-rpath," + library},
            folder.path());
  folder.write("stacks", "main;serve;parse 12\n");
  output_of({pprofkit_program(), "report", "--proto", "-o", "cpu.pprof", "stacks"}, folder.path());
  EXPECT_EQ(output_of({folder / "a.out", "cpu.pprof"}, folder.path()),
            "shop.cpu{region=eu}\nmain;serve;parse 12\n");
}

// Applies a diff block to the one source that has its lines, and removes that source's object.
bool apply_edit(const fs::path& project, const std::string& diff) {
  std::string before;
  std::string after;
  for (const std::string& line : base::split(diff, '\n')) {
    if (!line.empty()) {
      (line[0] == '-' ? before : after) += line.substr(1) + "\n";
    }
  }
  for (const fs::directory_entry& file : fs::directory_iterator(project)) {
    std::string text = file.path().extension() == ".cpp" ? read_file(file) : "";
    if (const std::size_t at = text.find(before); at != std::string::npos) {
      write_file(file, text.replace(at, before.size(), after));
      fs::remove(fs::path(file).replace_extension(".o"));
      return true;
    }
  }
  return false;
}

TEST(Docs, TutorialsEditsApplyAndDrawTheSamePicture) {
  const TempFolder folder;
  fs::copy(source_dir() / "examples" / "mandelbrot", folder.path());
  const auto draw = [&] {
    output_of({"sh", "-ec",
               "for source in *.cpp; do [ -e ${source%.cpp}.o ] || g++ -std=c++17 -c $source; done; "
               "g++ *.o; ./a.out pool 101 a.ppm; ./a.out alloc 101 b.ppm"},
              folder.path());
    return read_file(folder / "a.ppm") + read_file(folder / "b.ppm");
  };
  const std::string original = draw();
  const std::vector<std::string> edits = code_blocks(source_dir() / "docs" / "tutorial.md", "diff");
  EXPECT_EQ(edits.size(), 3);
  for (const std::string& edit : edits) {
    EXPECT_TRUE(apply_edit(folder.path(), edit)) << edit;
  }
  EXPECT_TRUE(draw() == original);
}

bool has_heading(const fs::path& page, const std::string& anchor) {
  for (const std::string& line : base::split(read_file(page), '\n')) {
    std::string name;
    for (const char letter : line.starts_with('#') ? line.substr(line.find(' ') + 1) : "") {
      if (letter == ' ' || letter == '-' || letter == '_' ||
          std::isalnum(static_cast<unsigned char>(letter)) != 0) {
        name += letter == ' ' ? '-' : static_cast<char>(std::tolower(letter));
      }
    }
    if (name == anchor) {
      return true;
    }
  }
  return false;
}

TEST(Docs, LinksLeadSomewhere) {
  const std::regex link(R"(\]\(([\w./-]*)(#([\w-]+))?\))");
  int links = 0;
  for (const fs::path& page : pages()) {
    const std::string text = read_file(page);
    for (std::sregex_iterator match(text.begin(), text.end(), link); match != std::sregex_iterator();
         ++match, ++links) {
      const fs::path target = match->length(1) != 0 ? page.parent_path() / match->str(1) : page;
      EXPECT_TRUE(fs::exists(target) && (match->length(3) == 0 || has_heading(target, match->str(3))))
          << page << match->str();
    }
  }
  EXPECT_GT(links, 20);
}

}  // namespace
}  // namespace pprofkit::test
