#pragma once

#include "record/arena/module_map.hpp"

namespace pprofkit::record {

struct UnnamedRegion {
  shared::Frame body;
  run::OpenMpRegion region;
};

// Those that have run to their end at least once.
std::vector<UnnamedRegion> read_openmp_regions(const shared::OpenMpCells& cells, ModuleMap& modules);

// The costliest first. It reads debug information, so it takes time; any thread may do it.
std::vector<run::OpenMpRegion> name_openmp_regions(std::vector<UnnamedRegion> regions, Catalog& catalog);

}  // namespace pprofkit::record
