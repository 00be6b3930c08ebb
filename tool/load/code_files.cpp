#include "load/code_files.hpp"

#include <sys/stat.h>

#include <algorithm>

#include <pprofkit/profile/error.hpp>

namespace pprofkit::load {
namespace {

// 0 unless it is a file or a folder.
std::int64_t date_of(const std::filesystem::path& path, timespec stat::* which) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
    return 0;
  }
  return (status.*which).tv_sec * 1'000'000'000 + (status.*which).tv_nsec;
}

}  // namespace

CodeFiles::CodeFiles(const std::vector<std::string>& sources, const LoadOptions& options)
    : given_binary_(options.binary), symbolizer_(search_paths(options.symbolization)) {
  for (const std::vector<std::string>* names : {&sources, &options.bases}) {
    for (const std::string& name : *names) {
      written_ns_ = std::min(written_ns_, date_of(name, &stat::st_mtim));
    }
  }
}

symbolize::Binary& CodeFiles::open(const profile::Profile& profile, profile::MappingId id) {
  const std::string& file = profile.strings[profile.mappings[id].file];
  const std::string& build_id = profile.strings[profile.mappings[id].build_id];
  if (!build_id.empty()) {
    const bool is_given = !given_binary_.empty() && symbolizer_.binary(given_binary_).build_id() == build_id;
    try {
      return symbolizer_.fetch_binary(is_given ? given_binary_.string() : file, build_id);
    } catch (const Error& error) {
      throw Error(
          std::string(error.what()) +
          ". Give the binary that ran before the profile, or its folder with --binary_path, or record again");
    }
  }
  // Loading has put a given library in its mapping. Any other given binary is the main one.
  const auto has_given = [&](const profile::Mapping& each) {
    return profile.strings[each.file] == given_binary_;
  };
  const bool is_given =
      id == 0 && !given_binary_.empty() && std::ranges::none_of(profile.mappings, has_given);
  symbolize::Binary& binary = symbolizer_.binary(is_given ? given_binary_.string() : file);
  // Unlike the time of its contents, this also moves when an older build is put in its place.
  if (date_of(binary.path(), &stat::st_ctim) > (profile.time_nanos != 0 ? profile.time_nanos : written_ns_)) {
    throw Error(
        binary.path().string() +
        " may be another build: it is not older than the profile, which has no build id to check it by. "
        "Link with -Wl,--build-id, and record again with pprofkit record");
  }
  return binary;
}

}  // namespace pprofkit::load
