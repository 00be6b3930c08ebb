#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>

#include "record/catalog.hpp"
#include "record/descriptor.hpp"

namespace pprofkit::record {

// Executable memory, as /proc/PID/maps and perf events describe it.
struct CodeMapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::string path;  // With " (deleted)" after it if it is.
};

std::string without_deleted_mark(const std::string& path);

// A file at the place where one process has loaded it.
struct LoadedFile {
  std::size_t number = 0;  // In the catalog.
  std::uint64_t load_bias = 0;
  std::uint64_t low = 0;  // The span of all its segments.
  std::uint64_t high = 0;
  std::shared_ptr<Descriptor> elf;  // Null if it cannot be read.
  bool is_profiler = false;
};

// Which file's code is at each address of one process. It finds the very file that is mapped, even if that
// has been deleted or replaced, or is in another mount namespace. A file is read when it is first asked for.
class CodeMap {
 public:
  // One that `holds_files` opens each as soon as it is mapped, and so outlives its deletion or the process.
  CodeMap(Catalog& catalog, pid_t pid, bool holds_files);

  // Reads /proc again. If the process has ended, what is known stays.
  void list();
  // In the place of whatever it overlaps.
  void add(const CodeMapping& mapping);
  void clear() { regions_.clear(); }

  bool is_code(std::uint64_t address) { return region_at(address) != nullptr; }
  // Null for code that has no file.
  std::shared_ptr<const LoadedFile> file_at(std::uint64_t address);
  // Whether the process has that file there now.
  bool is_current(pid_t tid, std::uint64_t address);

 private:
  struct Region {
    CodeMapping mapping;
    std::uint64_t header = 0;  // Where the start of the file is mapped, if that is known.
    std::shared_ptr<Descriptor> file;
    std::shared_ptr<const LoadedFile> loaded;
    std::int64_t written_at = 0;  // The time of the file when it was read.
  };

  Region* region_at(std::uint64_t address);
  std::shared_ptr<Descriptor> open_file(pid_t tid, const CodeMapping& mapping) const;
  LoadedFile load(Region& region);
  std::size_t add_to_catalog(ModuleInfo info, const Region& region);

  Catalog& catalog_;
  pid_t pid_;
  bool holds_files_;
  Descriptor root_;  // Of the process's file system.
  std::string executable_;
  std::map<std::uint64_t, Region> regions_;  // By their ends.
};

}  // namespace pprofkit::record
