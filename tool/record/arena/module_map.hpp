#pragma once

#include <set>
#include <vector>

#include "record/catalog.hpp"
#include "shared/arena.hpp"

namespace pprofkit::record {

// Turns the stacks in records, which number modules as the arena does, into the catalog's.
class ModuleMap {
 public:
  ModuleMap(shared::Arena& arena, Catalog& catalog) : arena_(arena), catalog_(catalog) {}

  // Opens a module's file, for which its process may be waiting.
  void hold(std::size_t number);

  // Valid until the next call.
  Frames decode(Frames frames, bool without_profiler);

 private:
  struct Entry {
    std::size_t number = 0;
    bool is_profiler = false;
  };

  Entry look_up(shared::Frame frame);

  shared::Arena& arena_;
  Catalog& catalog_;
  std::vector<Entry> entries_ = std::vector<Entry>(shared::max_modules);
  std::vector<shared::Frame> frames_;
  std::set<std::string> paths_without_build_id_;
};

}  // namespace pprofkit::record
