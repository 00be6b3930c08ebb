#pragma once

#include <map>

#include "record/collect/collector.hpp"

namespace pprofkit::record {

// With the gperftools engine, a process's samples are in files. This owns their folder.
class GperftoolsReader {
 public:
  GperftoolsReader(Books& books, const Collectors& collectors);
  GperftoolsReader(const GperftoolsReader&) = delete;
  GperftoolsReader& operator=(const GperftoolsReader&) = delete;
  ~GperftoolsReader();

  // Tells the collectors what a process that has ended wrote, and removes its files.
  void read(const Process& process, const shared::ProcessSlot& slot);

 private:
  void read_cpu(const Process& process, const profile::Profile& profile);
  void read_heap(const Process& process, const profile::Profile& profile, const std::string& bytes);
  Place place_of(const Process& process, const profile::Profile& profile,
                 std::span<const profile::LocationId> stack, bool is_cut);
  std::size_t module_of(const std::string& file, const profile::Mapping& mapping);

  Books& books_;
  const Collectors& collectors_;
  std::filesystem::path folder_;  // Empty with the default engine.
  std::map<std::string, std::size_t> modules_;
};

}  // namespace pprofkit::record
