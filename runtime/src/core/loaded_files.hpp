#pragma once

#include <link.h>

#include <span>

#include "core/texts.hpp"

// Which loaded file holds an address. It takes no lock, and is safe in a signal handler.
namespace pprofkit::runtime {

// Valid while the file stays loaded, as one with a frame on the calling thread's stack does.
struct LoadedFile {
  std::uintptr_t start;
  std::size_t size;
  std::uintptr_t bias;
  std::uint64_t key;     // The same in every process, wherever it is loaded. Never 0.
  bool key_tells_build;  // No other code in this process can come to have this key.
  bool is_executable;
  bool is_lasting;           // It is known never to be unloaded.
  const void* unwind_table;  // Its .eh_frame_hdr, or null.
  const char* path;
  Text build_id;
  std::span<const ElfW(Phdr)> segments;

  bool contains(std::uintptr_t address) const { return address - start < size; }
};

// Before the first search.
void prepare_loaded_files();

const char* executable_path();

// For the addresses of one stack.
class FileFinder {
 public:
  // Null if no file holds it. The answer lasts until the next call.
  const LoadedFile* find(std::uintptr_t address);

 private:
  static constexpr std::size_t max_recent = 4;

  std::size_t found_ = 0;
  LoadedFile recent_[max_recent];
};

}  // namespace pprofkit::runtime
