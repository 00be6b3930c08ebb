#include "record/collect/site_table.hpp"

#include <algorithm>
#include <array>

#include "run/fact_kinds.hpp"

namespace pprofkit::record {

SiteTable::Index SiteTable::add(shared::Site site, StringId other) {
  constexpr std::size_t max_rows = 2 * shared::max_sites;
  if (rows_.size() >= max_rows &&
      !indexes_.contains({site.kind, site.name, site.key, site.file, site.line})) {
    site = {site.kind, other, site.kind == shared::SiteKind::state ? other : profile::empty_string};
  }
  const auto [entry, is_new] = indexes_.try_emplace({site.kind, site.name, site.key, site.file, site.line},
                                                    static_cast<Index>(rows_.size()));
  if (is_new) {
    rows_.push_back({.site = site});
  }
  return entry->second;
}

void SiteTable::add_cell(Index index, const shared::SiteCell& cell) {
  rows_[index].hits += static_cast<std::int64_t>(cell.hits.load());
  rows_[index].throttled |= cell.ticks.load() == shared::SiteCell::throttled;
}

void SiteTable::add_cell(Index index, const shared::StateCell& cell) {
  Row& row = rows_[index];
  row.hits += cell.entries;
  row.unmeasured |= cell.unmeasured;
  for (std::size_t measure = 0; measure < shared::state_measure_count; ++measure) {
    row.measures[measure] += cell.totals[measure];
  }
}

run::State SiteTable::state_of(const Row& row, const Catalog& catalog) {
  const bool was_settled =
      row.measures[shared::state_cycles] > 0 || row.measures[shared::state_instructions] > 0;
  const auto if_measured = [&](shared::StateMeasure measure) {
    return was_settled && (row.unmeasured >> measure & 1) == 0 ? std::optional(row.measures[measure])
                                                               : std::nullopt;
  };
  return {.key = catalog.text(row.site.key),
          .value = catalog.text(row.site.name),
          .entries = row.hits,
          .cpu_ns = row.measures[shared::state_cpu_ns],
          .wall_ns = row.measures[shared::state_wall_ns],
          .allocated_bytes = row.measures[shared::state_allocated_bytes],
          .page_faults = row.measures[shared::state_page_faults],
          .context_switches = row.measures[shared::state_context_switches],
          .cycles = if_measured(shared::state_cycles),
          .instructions = if_measured(shared::state_instructions),
          .cache_misses = if_measured(shared::state_cache_misses)};
}

void SiteTable::describe(run::Run& run, const Catalog& catalog, bool traced, bool during) const {
  constexpr std::array kind_names{"scope",  "label", "task",      "during",
                                  "region", "state", "allocator", "deallocator"};
  for (const Row& row : rows_) {
    const auto kind = static_cast<std::size_t>(row.site.kind);
    if (row.site.kind == shared::SiteKind::state &&
        (row.hits != 0 || row.measures[shared::state_wall_ns] != 0)) {
      run.states.push_back(state_of(row, catalog));
    } else if (kind < kind_names.size() && row.hits != 0) {
      const bool has_slices =
          traced && (row.site.kind == shared::SiteKind::scope || row.site.kind == shared::SiteKind::region);
      run.probes.push_back({.kind = kind_names[kind],
                            .name = catalog.text(row.site.name),
                            .key = catalog.text(row.site.key),
                            .file = catalog.text(row.site.file),
                            .line = row.site.line,
                            .hits = row.hits,
                            .slices = row.slices,
                            .dropped = has_slices ? row.hits - row.slices : 0,
                            .throttled = row.throttled && row.hits > row.slices});
      run.totals.slices += row.slices;
      run::add_fact(run, "slices_dropped", run.probes.back().dropped);
    }
  }
  std::ranges::sort(run.probes, std::greater(), &run::Probe::hits);
  std::ranges::sort(run.states, std::greater(), &run::State::cpu_ns);
  if (during && std::ranges::count(run.probes, "during", &run::Probe::kind) == 0) {
    run::add_fact(run, "never_on");
  }
}

}  // namespace pprofkit::record
