#pragma once

#include <pprofkit/profile/parse.hpp>
#include <pprofkit/profile/profile.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "load/fetch.hpp"
#include "run/folder.hpp"
#include "symbolize/names.hpp"

namespace pprofkit::symbolize {
struct SearchPaths;
}  // namespace pprofkit::symbolize

namespace pprofkit::load {

// Marks the base's samples, whose values are negated, in a comparison with diff_base.
inline constexpr std::string_view base_label = "pprof::base";

struct Symbolization {
  bool local = true;   // From binaries on this machine.
  bool remote = true;  // From the server that a profile came from.
  bool force = false;  // Even what already has names.
  std::optional<symbolize::NameStyle> names = symbolize::NameStyle::brief;  // Unset: as in the profile.
  std::vector<std::filesystem::path> binary_folders;
  std::vector<std::filesystem::path> debug_folders;
};

symbolize::SearchPaths search_paths(const Symbolization& symbolization);

struct LoadOptions {
  std::filesystem::path binary;   // The main program, if it is not at the path in the profile.
  std::optional<run::Mode> mode;  // Which data of a folder.
  run::TimeRange range;
  Symbolization symbolization;
  profile::ParseOptions parsing;
  int folded_counts = 0;  // As for profile::parse_file.
  FetchOptions fetching;

  std::vector<std::string> bases;  // Sources to subtract.
  bool is_diff_base = false;       // Label the bases' samples, so that percentages are of their total.
  bool normalize = false;          // First scale the profile to the bases' totals.
  bool keeps_base_apart = false;   // That of a differential file, which is otherwise a diff_base.
};

struct Loaded {
  profile::Profile profile;
  std::vector<std::string> warnings;
  std::optional<profile::Profile> base{};
  std::vector<std::string> outdated_facts{};  // The texts of those in run.json that no longer hold.
};

// Reads, symbolizes and merges profiles. A source is a file in any format, a run folder, a continuous folder,
// an http(s) URL, or "-" for standard input; a trace gives its CPU samples. Throws Error, naming the source.
Loaded load_profiles(const std::vector<std::string>& sources, const LoadOptions& options = {});

// Whether all are files of folded stacks with two counts, which hold their own base.
bool are_differential(const std::vector<std::string>& sources, const LoadOptions& options);
// Throws the Error for such a file where a single profile is needed.
[[noreturn]] void refuse_differential(const std::string& source);

// The mode that a folder must be read in to have this sample type, if any other than its first.
std::optional<run::Mode> mode_for(const std::string& sample_type);

// As pprof does, takes a first argument that is a program rather than a profile off the list, and returns it.
std::filesystem::path take_binary(std::vector<std::string>& arguments);

// Throws Error if `output` is one of the sources, the bases or the binary, or the data in such a folder.
void refuse_to_overwrite_input(const std::filesystem::path& output, std::vector<std::string> sources,
                               const LoadOptions& loading);

// The bytes of a file, a URL or standard input.
std::string read_source(const std::string& source, const FetchOptions& fetching);

// What to call a source in a message: printable, and without a URL's password or parameters.
std::string public_name(const std::string& source);

}  // namespace pprofkit::load
