#include "context/sites.hpp"

#include "core/session.hpp"
#include "core/texts.hpp"
#include "core/thread.hpp"

namespace pprofkit::runtime {
namespace {

constexpr std::uint16_t max_values_of_a_state = 1024;

shared::Site sites[shared::max_sites];
std::atomic<SiteId> last_site;
std::atomic<std::uint16_t> state_values_of_key[shared::max_texts];

void send_site(shared::Arena& arena, SiteId id) {
  if (auto* record = process_stream.begin<shared::SiteRecord>(arena, Priority::essential,
                                                              shared::RecordType::site, id)) {
    record->site = sites[id];
    process_stream.commit();
  }
}

}  // namespace

SiteId find_site(const shared::Site& site) {
  SiteId id = text_table.entries[site.name].first_site.load(std::memory_order_acquire);
  while (id != 0 && (sites[id].kind != site.kind || sites[id].key != site.key ||
                     sites[id].file != site.file || sites[id].line != site.line)) {
    id = sites[id].next_of_same_name;
  }
  return id;
}

SiteId intern_site(const shared::Site& site) {
  if (const SiteId id = find_site(site)) {
    return id;
  }
  const Busy busy;
  if (busy.nested()) {
    return 0;
  }
  const Lock lock(process_mutex);
  if (const SiteId id = find_site(site)) {
    return id;
  }
  const SiteId id = last_site + 1;
  if (id == shared::max_sites) {
    return 0;
  }
  std::atomic<SiteId>& first = text_table.entries[site.name].first_site;
  sites[id] = site;
  sites[id].next_of_same_name = first.load(relaxed);
  last_site = id;
  if (site.kind == shared::SiteKind::state) {
    ++state_values_of_key[site.key];
  }
  if (shared::Arena* arena = current_arena()) {
    send_site(*arena, id);
  }
  first.store(id, std::memory_order_release);
  return id;
}

bool has_all_state_values(TextId key) {
  return state_values_of_key[key].load(relaxed) >= max_values_of_a_state;
}

void send_all_sites(shared::Arena& arena) {
  for (SiteId id = 1; id <= last_site; ++id) {
    send_site(arena, id);
  }
}

}  // namespace pprofkit::runtime
