#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "record/catalog.hpp"
#include "run/run.hpp"
#include "shared/arena.hpp"

namespace pprofkit::record {

// The counts of probes, regions and states, summed over threads and processes.
class SiteTable {
 public:
  using Index = std::uint32_t;

  // The site's texts are the catalog's. Past a limit, new sites are counted together under the name `other`.
  Index add(shared::Site site, StringId other);

  void count_slice(Index index) { ++rows_[index].slices; }
  void add_cell(Index index, const shared::SiteCell& cell);
  void add_cell(Index index, const shared::StateCell& cell);

  void describe(run::Run& run, const Catalog& catalog, bool traced, bool during) const;

 private:
  struct Row {
    shared::Site site{};
    std::int64_t hits = 0;
    std::int64_t slices = 0;
    bool throttled = false;
    std::int64_t measures[shared::state_measure_count] = {};
    std::uint32_t unmeasured = 0;
  };

  static run::State state_of(const Row& row, const Catalog& catalog);

  std::map<std::tuple<shared::SiteKind, StringId, StringId, StringId, std::int32_t>, Index> indexes_;
  std::vector<Row> rows_;
};

}  // namespace pprofkit::record
