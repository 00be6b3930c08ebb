#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "record/descriptor.hpp"

// A process's memory, as /proc shows it.
namespace pprofkit::record {

std::uint64_t page_size();

// An entry of /proc/PID/smaps. Sizes are bytes.
struct MemoryMapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::string access;  // Such as "rw-p".
  std::uint64_t offset = 0;
  std::string device;
  std::uint64_t inode = 0;
  std::string name;
  std::string flags;  // Two letters each, with a space after.

  std::uint64_t resident = 0;
  std::uint64_t proportional = 0;  // Each resident page divided by the number of its users.
  std::uint64_t unshared = 0;
  std::uint64_t anonymous = 0;
  std::uint64_t swapped = 0;
  std::uint64_t in_huge_pages = 0;  // Those of hugetlbfs, which the kernel does not count as resident.

  bool has_flag(std::string_view flag) const { return flags.find(flag) != std::string::npos; }
};

// Empty if the process has ended, or may not be read.
std::vector<MemoryMapping> read_memory_mappings(pid_t pid);

// These are 0 if they cannot be read.
std::uint64_t read_resident_size(pid_t pid);
std::uint64_t read_peak_resident_size(pid_t pid);

// A file of /proc/PID that is read by position.
class ProcessFile {
 public:
  ProcessFile(pid_t pid, const char* name);

  bool is_open() const { return static_cast<bool>(descriptor_); }
  // The part of `words` that could be filled.
  std::span<std::uint64_t> read(std::uint64_t position, std::span<std::uint64_t> words) const;

 private:
  Descriptor descriptor_;
};

// Which pages are there. It is quickest when asked in ascending order.
class PageMap {
 public:
  struct Page {
    bool is_resident;
    bool is_swapped;
    bool is_unshared;
  };

  explicit PageMap(pid_t pid) : file_(pid, "pagemap") {}

  // Nothing if the kernel does not tell.
  std::optional<Page> page_at(std::uint64_t address);

 private:
  ProcessFile file_;
  std::vector<std::uint64_t> room_ = std::vector<std::uint64_t>(64);
  std::span<std::uint64_t> entries_;
  std::uint64_t first_page_ = 0;
};

}  // namespace pprofkit::record
