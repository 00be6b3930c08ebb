#pragma once

#include <map>

#include <gmock/gmock.h>
#include <pprofkit/profile/builder.hpp>

#include "base/format.hpp"
#include "support/testing.hpp"
#include "symbolize/symbolizer.hpp"

namespace pprofkit::symbolize {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Builds programs/caller.cpp in a scratch folder, and makes a profile of the places that it prints.
class Symbolize : public testing::Test {
 protected:
  std::string output_of(const std::string& command) const {
    return test::output_of(base::split(command, ' '), folder_.path());
  }
  void run(const std::string& command) const { output_of(command); }

  void build(const std::string& compiler_and_flags) const {
    fs::copy_file(test::source_dir() / "tests/symbolize/programs/caller.cpp", source_,
                  fs::copy_options::skip_existing);
    run(compiler_and_flags + " -O2 caller.cpp -o caller");
  }

  // Runs the program and keeps the addresses it prints, as a recorder would.
  void record() {
    profile_ = {.sample_types = {{"samples", "count"}}};
    profile::Builder builder(profile_);
    const std::vector<std::string> lines = base::split(test::output_of({program_}), '\n');
    for (const std::string& line : lines) {
      const std::vector<std::string> words = base::split(line, ' ');
      if (line.ends_with(program_.string()) && words[1] == "r-xp") {
        const std::vector<std::string> range = base::split(words[0], '-');
        builder.add_mapping(hex(range[0]), hex(range[1]), hex(words[2]), program_.string(),
                            ElfFile(program_).build_id());
      } else if (line.starts_with("at ")) {
        places_[words[1]] = {builder.add_address(0, hex(words[3])), std::stoi(words[2])};
        builder.add_sample(std::vector{places_[words[1]].first}, std::vector<std::int64_t>{1});
      }
    }
    ASSERT_EQ(profile_.mappings.size(), 1U);
  }

  std::vector<std::string> names_at(const std::string& place) const {
    std::vector<std::string> names;
    for (const profile::Line& line : profile_.locations[places_.at(place).first].lines) {
      names.push_back(profile_.function_name(line.function));
    }
    return names;
  }

  void expect_full_detail() const {
    EXPECT_THAT(names_at("inlined"), ElementsAre("shop::Cart::add", "shop::checkout"));
    EXPECT_THAT(names_at("local"), ElementsAre("shop::(anonymous namespace)::audit",
                                               "shop::refund::{lambda#1}::operator()", "shop::refund"));
    EXPECT_THAT(names_at("hidden"), ElementsAre("hidden"));
    const profile::Line lambda = profile_.locations[places_.at("local").first].lines.at(1);
    EXPECT_EQ(profile_.functions[lambda.function].start_line, lambda.line);
    for (const auto& [name, place] : places_) {
      const profile::Line line = profile_.locations[place.first].lines.at(0);
      const profile::Function& function = profile_.functions[line.function];
      EXPECT_EQ(line.line, place.second) << name;
      EXPECT_EQ(function.start_line, place.second - 1) << name;
      EXPECT_EQ(profile_.strings[function.file], source_) << name;
    }
  }

  void move_debug_info_to(const std::string& file) const {
    make_folder((folder_ / file).parent_path());
    run("objcopy --only-keep-debug caller " + file);
    run("strip caller");
  }

  static std::uint64_t hex(const std::string& text) { return std::stoull(text, nullptr, 16); }

  test::TempFolder folder_;
  fs::path source_ = folder_ / "caller.cpp";
  fs::path program_ = folder_ / "caller";
  profile::Profile profile_;
  std::map<std::string, std::pair<profile::LocationId, int>> places_;
  Symbolizer symbolizer_{{.binaries = {folder_ / "binaries"}, .debug_files = {folder_ / "debug"}}};
};

}  // namespace pprofkit::symbolize
