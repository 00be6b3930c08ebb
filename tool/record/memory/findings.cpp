#include "record/memory/findings.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "analysis/own_code.hpp"
#include "base/format.hpp"

namespace pprofkit::record {
namespace {

constexpr std::size_t stacks_named = 500;
constexpr std::size_t stacks_listed = 100;
constexpr std::size_t leaks_listed = 200;
constexpr std::size_t findings_of_a_kind = 5;

using StackEntry = std::pair<StackId, StackAccount>;

// The first few by objects, with the first few by bytes, in the order of their objects.
template <class Entry>
void keep_busiest(std::vector<Entry>& entries, std::size_t count, auto amount_of) {
  const auto by_objects = [&](const Entry& entry) { return -amount_of(entry).objects; };
  std::ranges::sort(entries, {}, by_objects);
  const auto rest = entries.begin() + static_cast<long>(std::min(count, entries.size()));
  std::ranges::sort(rest, entries.end(), {}, [&](const Entry& entry) { return -amount_of(entry).bytes; });
  entries.resize(std::min(2 * count, entries.size()));
  std::ranges::sort(entries, {}, by_objects);
}

struct NamedStack {
  run::CallSite site;
  std::string container;  // The kind of container that was outgrowing its storage, if one was.
};

std::string growing_container(std::string_view function) {
  static const std::pair<const char*, profile::Pattern> containers[] = {
      {"vector",
       {"^std::.*vector::(_M_(realloc_insert|realloc_append|default_append|range_insert|fill_insert)|"
        "__(push|emplace)_back_slow_path|__append)$",
        "names"}},
      {"string", {"^std::.*string(buf)?::(_M_mutate|overflow|__grow_by\\w*)$", "names"}},
      {"hash table", {"^std::.*::(_M_rehash\\w*|__(do_)?rehash)$", "names"}}};
  for (const auto& [name, pattern] : containers) {
    if (pattern.is_found_in(function)) {
      return name;
    }
  }
  return {};
}

class StackNamer {
 public:
  StackNamer(Catalog& catalog, const run::Run& run) : catalog_(catalog), own_code_(run) {}

  const NamedStack& name(StackId stack) {
    const auto [entry, is_new] = named_.try_emplace(stack);
    if (is_new) {
      entry->second = name_frames(catalog_.stack(stack));
    }
    return entry->second;
  }

 private:
  NamedStack name_frames(const std::vector<trace::Name>& frames) const {
    constexpr std::size_t callers_kept = 6;
    auto site = std::ranges::find_if(frames, [&](const trace::Name& frame) {
      return own_code_.contains({frame.text, frame.file, frame.module}) && !frame.text.starts_with('[');
    });
    NamedStack named;
    for (auto inner = frames.begin(); inner != site && named.container.empty(); ++inner) {
      named.container = growing_container(inner->text);
    }
    site = site != frames.end() ? site : frames.begin();
    if (site != frames.end()) {
      named.site = {site->text, site->file, site->line};
      for (++site; site != frames.end() && named.site.callers.size() < callers_kept; ++site) {
        if (!analysis::is_standard({site->text, site->file, site->module})) {
          named.site.callers.push_back(site->text);
        }
      }
    }
    return named;
  }

  Catalog& catalog_;
  analysis::OwnCode own_code_;
  std::unordered_map<StackId, NamedStack> named_;
};

// Figures of one kind, added up for each line of the user's code.
class SumsByLine {
 public:
  struct Sum {
    NamedStack stack;  // The first, which is the largest.
    double measure = 0;
    double other = 0;
  };

  void add(const NamedStack& stack, double measure, double other) {
    Sum& sum =
        sums_.try_emplace({stack.site.function, stack.site.file, stack.site.line}, Sum{stack}).first->second;
    sum.measure += measure;
    sum.other += other;
  }

  // `describe` gives "" for a sum that is not worth telling.
  void report(const char* kind, std::vector<run::MemoryFinding>& findings, auto describe) const {
    std::multimap<double, run::MemoryFinding, std::greater<>> by_measure;
    for (const auto& [line, sum] : sums_) {
      if (std::string text = describe(sum); !text.empty()) {
        by_measure.insert({sum.measure, {kind, sum.stack.site, std::move(text)}});
      }
    }
    std::size_t count = 0;
    for (auto entry = by_measure.begin(); entry != by_measure.end() && count++ < findings_of_a_kind;
         ++entry) {
      findings.push_back(entry->second);
    }
  }

 private:
  std::map<std::tuple<std::string, std::string, std::int32_t>, Sum> sums_;
};

void find_growth(run::Run& run, std::vector<GrowingStack> stacks, StackNamer& namer) {
  std::ranges::sort(stacks, std::greater(), &GrowingStack::bytes_a_second);
  for (const bool is_only_resident : {false, true}) {
    SumsByLine sums;
    for (const GrowingStack& growing : stacks) {
      if (growing.is_only_resident == is_only_resident) {
        sums.add(namer.name(growing.stack), growing.bytes_a_second, growing.live_bytes);
      }
    }
    sums.report("growing", run.memory->findings, [&](const SumsByLine::Sum& sum) {
      return fmt::format("its {} keeps growing, by about {} a second, and has reached about {}.",
                         is_only_resident ? "resident memory" : "memory in use",
                         base::format_bytes(whole(sum.measure)), base::format_bytes(whole(sum.other)));
    });
  }
}

void find_waste(run::Run& run, const std::vector<StackEntry>& stacks, StackNamer& namer) {
  SumsByLine regrown;
  SumsByLine temporary;
  for (const auto& [stack, account] : stacks) {
    const NamedStack& named = namer.name(stack);
    const bool is_resized = account.resized_objects > account.allocated.objects / 2;
    if ((is_resized || !named.container.empty()) && account.sizes.buckets().size() >= 3) {
      regrown.add(named, account.allocated.bytes, account.allocated.objects);
    } else {
      temporary.add(named, account.temporary_objects, account.allocated.objects);
    }
  }
  const auto all_objects = static_cast<double>(run.totals.allocated_objects);
  const auto all_bytes = static_cast<double>(run.totals.allocated_bytes);
  const char* about = run.totals.allocated_objects_error != 0 ? "about " : "";
  regrown.report("regrowth", run.memory->findings, [&](const SumsByLine::Sum& sum) {
    const bool matters = (sum.measure >= all_bytes / 20 && sum.measure >= (1 << 20) && sum.other >= 8) ||
                         (sum.other >= all_objects / 20 && sum.other >= 1000);
    const std::string& container = sum.stack.container;
    return !matters ? std::string()
                    : fmt::format(
                          "a {} grows by repeated reallocation, {}{} times for {} in all. {}",
                          container.empty() ? "buffer" : container, about,
                          base::format_count(whole(sum.other)), base::format_bytes(whole(sum.measure)),
                          container.empty() ? "Allocate its final size at once, or grow it in larger steps."
                                            : "Call reserve() with its final size first.");
  });
  temporary.report("temporary", run.memory->findings, [&](const SumsByLine::Sum& sum) {
    const bool matters = sum.measure >= std::max({1000.0, all_objects / 20, sum.other / 2});
    return !matters
               ? std::string()
               : fmt::format(
                     "{}{} blocks, {:.0f}% of all, are freed before the thread's next allocation. Reuse one "
                     "buffer, or keep it on the stack.",
                     about, base::format_count(whole(sum.measure)),
                     std::min(100 * sum.measure / all_objects, 100.0));
  });
}

std::vector<run::Leak> largest_leaks(const LeaksByPlace& places, Catalog& catalog, StackNamer& namer) {
  std::map<std::pair<StackId, std::map<std::string, std::string>>, run::Leak> merged;
  for (const auto& [place, amount] : places) {
    std::map<std::string, std::string> labels;
    for (const auto& [key, value] : catalog.labels(place.labels)) {
      if (key != "pid" && key != "thread") {
        labels[key] = value;
      }
    }
    run::Leak& leak = merged[{place.stack, labels}];
    leak.labels = labels;
    leak.bytes += amount.bytes;
    leak.objects += amount.objects;
    leak.indirect_bytes += amount.indirect_bytes;
  }
  std::vector<std::pair<StackId, run::Leak>> sorted;
  sorted.reserve(merged.size());
  for (auto& [key, leak] : merged) {
    sorted.emplace_back(key.first, std::move(leak));
  }
  std::ranges::stable_sort(sorted, {}, [](const auto& entry) { return -entry.second.bytes; });
  std::vector<run::Leak> leaks;
  for (auto& [stack, leak] : std::span(sorted).first(std::min(sorted.size(), leaks_listed))) {
    leak.site = namer.name(stack).site;
    leaks.push_back(std::move(leak));
  }
  return leaks;
}

}  // namespace

std::vector<StackEntry> busiest_stacks(const HeapAccounts& accounts) {
  using Entry = const std::pair<const StackId, StackAccount>*;
  std::vector<Entry> entries;
  for (const auto& entry : accounts.stacks()) {
    if (whole(entry.second.allocated.objects) > 0) {
      entries.push_back(&entry);
    }
  }
  keep_busiest(entries, stacks_named, [](Entry entry) { return entry->second.allocated; });
  std::vector<StackEntry> stacks(entries.size());
  std::ranges::transform(entries, stacks.begin(), [](Entry entry) { return StackEntry(*entry); });
  return stacks;
}

void add_named_memory(run::Run& run, const UnnamedMemory& memory, Catalog& catalog) {
  StackNamer namer(catalog, run);
  find_growth(run, memory.growing, namer);
  find_waste(run, memory.stacks, namer);
  std::vector<StackEntry> listed = memory.stacks;
  keep_busiest(listed, stacks_listed, [](const StackEntry& entry) { return entry.second.allocated; });
  for (const auto& [stack, account] : listed) {
    run.memory->stacks.push_back({namer.name(stack).site, whole(account.allocated.objects),
                                  whole(account.allocated.bytes), whole(account.temporary_objects),
                                  account.sizes.buckets(), account.lifetimes_ns.buckets()});
  }
  if (run.memory->leaks) {
    run.memory->leaks->largest = largest_leaks(memory.leaks, catalog, namer);
  }
}

}  // namespace pprofkit::record
