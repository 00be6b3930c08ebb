#pragma once

#include <pprofkit/profile/parse.hpp>

#include <filesystem>
#include <string>

#include "symbolize/symbolizer.hpp"

// perf's own files are read by running `perf script`, which also unwinds their copies of the stack.
namespace pprofkit::load {

// `perf record --threads` writes a folder.
bool is_perf_data(const std::filesystem::path& path);

struct PerfNaming {
  symbolize::Symbolizer* symbolizer = nullptr;  // If set, it adds lines and inlined calls to perf's names.
  std::filesystem::path main_binary;
};

// Both throw Error if perf is missing, or refuses the data.
profile::ParsedProfile read_perf_data(const std::filesystem::path& path, const PerfNaming& naming);
// As profile::parse_file, and perf's data too.
profile::ParsedFile parse_any_profile(std::string bytes, const profile::ParseOptions& options,
                                      int folded_counts, const PerfNaming& naming);

}  // namespace pprofkit::load
