#include "record/arena/openmp_reader.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace pprofkit::record {

std::vector<UnnamedRegion> read_openmp_regions(const shared::OpenMpCells& cells, ModuleMap& modules) {
  std::vector<UnnamedRegion> regions;
  if (!cells.is_used) {
    return regions;
  }
  for (const shared::OpenMpCell& cell : cells.cells) {
    if (cell.count != 0) {
      regions.push_back({modules.decode(std::array{cell.body.load()}, false).front(),
                         {.count = cell.count,
                          .threads = cell.threads,
                          .wall_ns = cell.wall_ns,
                          .work_ns = cell.work_ns,
                          .busiest_ns = cell.busiest_ns,
                          .imbalance_ns = cell.imbalance_ns,
                          .spin_ns = cell.spin_ns}});
    }
  }
  return regions;
}

std::vector<run::OpenMpRegion> name_openmp_regions(std::vector<UnnamedRegion> regions, Catalog& catalog) {
  std::vector<run::OpenMpRegion> named;
  for (auto& [body, region] : regions) {
    if (const auto functions = catalog.functions_at(body); !functions.empty()) {
      region.name = functions.back().name;
      region.file = functions.back().file;
      region.line = static_cast<std::int32_t>(functions.back().line);
    }
    if (region.name.empty()) {
      const std::filesystem::path file = catalog.module(module_number_of(body)).path;
      region.name = fmt::format("{}+{:#x}", file.filename().string(), address_of(body));
    }
    named.push_back(std::move(region));
  }
  std::ranges::sort(named, std::greater(),
                    [](const run::OpenMpRegion& region) { return region.work_ns + region.spin_ns; });
  return named;
}

}  // namespace pprofkit::record
