#include "record/outside/memory_maps.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include <fmt/core.h>

#include "record/proc_files.hpp"

namespace pprofkit::record {
namespace {

MemoryMapping parse_mapping_head(const std::string& line) {
  MemoryMapping mapping;
  char dash = 0;
  std::istringstream fields(line);
  fields >> std::hex >> mapping.start >> dash >> mapping.end >> mapping.access >> mapping.offset >>
      mapping.device >> std::dec >> mapping.inode >> std::ws;
  std::getline(fields, mapping.name);
  return mapping;
}

// Of a line such as "Rss:   12 kB".
std::uint64_t bytes_in_field(const std::string& line) {
  return std::strtoull(line.c_str() + line.find(':') + 1, nullptr, 10) * 1024;
}

void add_mapping_field(MemoryMapping& mapping, const std::string& line) {
  static constexpr std::pair<std::string_view, std::uint64_t MemoryMapping::*> sizes[] = {
      {"Rss:", &MemoryMapping::resident},
      {"Pss:", &MemoryMapping::proportional},
      {"Private_Clean:", &MemoryMapping::unshared},
      {"Private_Dirty:", &MemoryMapping::unshared},
      {"Anonymous:", &MemoryMapping::anonymous},
      {"Swap:", &MemoryMapping::swapped},
      {"Private_Hugetlb:", &MemoryMapping::in_huge_pages},
      {"Shared_Hugetlb:", &MemoryMapping::in_huge_pages}};
  for (const auto& [name, size] : sizes) {
    if (line.starts_with(name)) {
      mapping.*size += bytes_in_field(line);
    }
  }
  if (constexpr std::string_view name = "VmFlags:"; line.starts_with(name)) {
    mapping.flags = line.substr(name.size());
  }
}

}  // namespace

std::uint64_t page_size() {
  return getpagesize();
}

std::vector<MemoryMapping> read_memory_mappings(pid_t pid) {
  std::vector<MemoryMapping> mappings;
  std::ifstream smaps(fmt::format("/proc/{}/smaps", live_thread(pid)));
  for (std::string line; std::getline(smaps, line);) {
    if (std::isupper(line[0] & 0xff) == 0) {
      MemoryMapping mapping = parse_mapping_head(line);
      // The file is made a piece at a time, and a mapping that has grown in between is listed again.
      while (!mappings.empty() && mappings.back().end > mapping.start) {
        mappings.pop_back();
      }
      mappings.push_back(std::move(mapping));
    } else if (!mappings.empty()) {
      add_mapping_field(mappings.back(), line);
    }
  }
  return mappings;
}

std::uint64_t read_resident_size(pid_t pid) {
  std::uint64_t all_pages = 0;
  std::uint64_t resident_pages = 0;
  std::istringstream(read_process_file(live_thread(pid), "statm")) >> all_pages >> resident_pages;
  return resident_pages * page_size();
}

std::uint64_t read_peak_resident_size(pid_t pid) {
  return std::atoll(proc_field(read_process_file(live_thread(pid), "status"), "VmHWM").c_str()) * 1024;
}

ProcessFile::ProcessFile(pid_t pid, const char* name)
    : descriptor_(open(fmt::format("/proc/{}/{}", live_thread(pid), name).c_str(), O_RDONLY | O_CLOEXEC)) {}

std::span<std::uint64_t> ProcessFile::read(std::uint64_t position, std::span<std::uint64_t> words) const {
  const ssize_t size =
      pread(descriptor_.get(), words.data(), words.size_bytes(), static_cast<off_t>(position));
  return words.first(std::max<ssize_t>(size, 0) / sizeof(std::uint64_t));
}

std::optional<PageMap::Page> PageMap::page_at(std::uint64_t address) {
  const std::uint64_t page = address / page_size();
  if (page - first_page_ >= entries_.size() && file_.is_open()) {
    first_page_ = page;
    entries_ = file_.read(page * sizeof(std::uint64_t), room_);
  }
  if (entries_.empty()) {
    return std::nullopt;
  }
  const auto bit = [entry = entries_[page - first_page_]](int number) { return (entry >> number & 1) != 0; };
  return Page{.is_resident = bit(63), .is_swapped = bit(62), .is_unshared = bit(56)};
}

}  // namespace pprofkit::record
