#include "symbolize/debug_files.hpp"

#include <lzma.h>

#include <algorithm>
#include <string>

#include <pprofkit/profile/error.hpp>

namespace pprofkit::symbolize {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_mini_debug_info = 256 << 20;

std::vector<fs::path> paths_by_build_id(const std::string& id, const std::vector<fs::path>& folders) {
  std::vector<fs::path> candidates;
  for (const fs::path& folder : folders) {
    if (id.size() > 2) {
      candidates.push_back(folder / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
    }
  }
  return candidates;
}

fs::path real_folder_of(const ElfFile& file) {
  std::error_code ignored;
  return fs::canonical(file.path(), ignored).parent_path();
}

template <typename Open>
std::unique_ptr<ElfFile> first_to_open(const ElfFile& file, const std::vector<fs::path>& candidates,
                                       Open open) {
  for (const fs::path& candidate : candidates) {
    if (auto opened = open(file, candidate)) {
      return opened;
    }
  }
  return nullptr;
}

template <typename... Source>
std::unique_ptr<ElfFile> open_or_null(const Source&... source) {
  try {
    return std::make_unique<ElfFile>(source...);
  } catch (const Error&) {
    return nullptr;
  }
}

// Empty if it is damaged or too large.
std::string from_xz(std::string_view packed) {
  lzma_stream stream = LZMA_STREAM_INIT;
  lzma_ret status = lzma_stream_decoder(&stream, largest_mini_debug_info, 0);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string bytes;
  while (status == LZMA_OK && stream.total_out < largest_mini_debug_info) {
    bytes.resize(std::min(2 * stream.total_out + packed.size(), largest_mini_debug_info));
    stream.next_out = reinterpret_cast<std::uint8_t*>(bytes.data()) + stream.total_out;
    stream.avail_out = bytes.size() - stream.total_out;
    status = lzma_code(&stream, LZMA_FINISH);
  }
  bytes.resize(status == LZMA_STREAM_END ? stream.total_out : 0);
  lzma_end(&stream);
  return bytes;
}

}  // namespace

std::unique_ptr<ElfFile> open_debug_file(const ElfFile& file, const fs::path& candidate) {
  auto debug = open_or_null(candidate);
  if (!debug || !(debug->has_debug_info() || debug->has_symbol_table())) {
    return nullptr;
  }
  const auto link = file.debug_link();
  const bool is_same_build = file.build_id().empty() ? link && debug->checksum() == link->checksum
                                                     : debug->build_id() == file.build_id();
  return is_same_build ? std::move(debug) : nullptr;
}

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::vector<fs::path>& folders) {
  std::vector<fs::path> candidates = paths_by_build_id(file.build_id(), folders);
  if (const auto link = file.debug_link()) {
    const fs::path home = real_folder_of(file);
    candidates.push_back(home / link->name);
    candidates.push_back(home / ".debug" / link->name);
    for (const fs::path& folder : folders) {
      candidates.push_back(folder / home.relative_path() / link->name);
      candidates.push_back(folder / link->name);
    }
  }
  return first_to_open(file, candidates, open_debug_file);
}

std::unique_ptr<ElfFile> open_shared_file(const ElfFile& debug, const fs::path& candidate) {
  const auto link = debug.shared_link();
  auto shared = link ? open_or_null(candidate) : nullptr;
  if (!link || !shared) {
    return nullptr;
  }
  const auto own = shared->shared_link();
  const std::string& id = own && own->name.empty() ? own->id : shared->build_id();
  return id == link->id ? std::move(shared) : nullptr;
}

std::unique_ptr<ElfFile> find_shared_file(const ElfFile& debug, const std::vector<fs::path>& folders) {
  const auto link = debug.shared_link();
  if (!link) {
    return nullptr;
  }
  const fs::path name = link->name;
  std::vector<fs::path> candidates = paths_by_build_id(link->id, folders);
  candidates.push_back(real_folder_of(debug) / name);
  candidates.push_back(real_folder_of(debug) / name.filename());
  // A debug package may have been unpacked somewhere else than in /usr/lib/debug.
  const std::size_t dwz_folder = link->name.find(".dwz/");
  for (const fs::path& folder : folders) {
    candidates.push_back(folder / (dwz_folder == std::string::npos ? name.filename().string()
                                                                   : link->name.substr(dwz_folder)));
  }
  return first_to_open(debug, candidates, open_shared_file);
}

std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& file) {
  const std::string_view packed = file.mini_debug_info();
  return packed.empty() ? nullptr : open_or_null(file.path(), from_xz(packed));
}

}  // namespace pprofkit::symbolize
