#include "record/memory/leak_check.hpp"

#include <algorithm>

#include "analysis/own_code.hpp"
#include "base/format.hpp"
#include "base/shortened.hpp"
#include "run/fact_kinds.hpp"
#include "symbolize/names.hpp"

namespace pprofkit::record {

// They keep their blocks where no scan finds them, and may free them out of the runtime's sight.
bool LeakCheck::is_of_loader_or_allocator(StackId stack) const {
  const Frames frames = catalog_.frames(stack);
  const std::string& module = catalog_.module(frames.empty() ? 0 : module_number_of(frames.front())).path;
  // A tcmalloc that is linked statically drops an object of its own as it starts.
  const auto is_tcmallocs = [](const symbolize::Frame& function) {
    return function.name.starts_with("MallocExtension::");
  };
  return module.find("/ld-linux") != std::string::npos || analysis::is_allocator_module(module) ||
         (!frames.empty() && std::ranges::any_of(catalog_.functions_at(frames.front()), is_tcmallocs));
}

bool LeakCheck::is_suppressed(StackId stack) {
  const auto [entry, is_new] = suppressed_stacks_.try_emplace(stack);
  if (is_new && !suppressions_.is_empty()) {
    for (const trace::Name& name : catalog_.stack(stack)) {
      for (const std::string& text : {name.text, name.file, name.module}) {
        entry->second |= suppressions_.matches(text);
      }
    }
    // LeakSanitizer's reports have whole signatures, and people copy them from there.
    for (const shared::Frame frame : catalog_.frames(stack)) {
      for (const symbolize::Frame& function : catalog_.functions_at(frame)) {
        entry->second |=
            suppressions_.matches(symbolize::readable_name(function.system_name, symbolize::NameStyle::full));
      }
    }
  }
  return entry->second;
}

// A pattern that is not needed does no harm, unless it was meant for a leak that is still reported.
void LeakCheck::add_facts(run::Run& run) const {
  const std::vector<std::string> unused = suppressions_.unused();
  if (totals_ && totals_->objects > 0 && !unused.empty()) {
    run::add_fact(run, "suppression_unused", 1, base::shortened(base::join(unused, ", "), 400));
  }
}

bool LeakCheck::check(pid_t pid, profile::Label pid_label, const Layout& layout, const AddressSpace& space,
                      std::span<const ThreadRegisters> threads) {
  const Place early =
      catalog_.add_place(std::array{catalog_.placeholder("[before the recording]")}, std::array{pid_label});
  const auto place_of = [&](const Block& block) {
    return block.account != nullptr ? block.account->place : early;
  };
  std::unordered_map<StackId, bool> root_stacks;
  const auto is_root_stack = [&](StackId stack) {
    const auto [entry, is_new] = root_stacks.try_emplace(stack);
    entry->second = is_new ? is_of_loader_or_allocator(stack) : entry->second;
    return entry->second;
  };
  const bool has_allocator_library =
      std::ranges::any_of(layout.mappings, analysis::is_allocator_module, &MemoryMapping::name);
  const std::optional<std::vector<JudgedBlock>> blocks = scan_for_leaks(
      pid, layout, space, threads,
      {.is_root =
           [&](const Block& block) {
             return block.account != nullptr
                        ? is_root_stack(block.account->place.stack)
                        : has_allocator_library && block.standing == Block::Standing::early;
           },
       .is_suppressed = [&](const Block& block) { return is_suppressed(place_of(block).stack); }});
  if (!blocks) {
    return false;
  }
  run::Leaks& totals = totals_ ? *totals_ : totals_.emplace();
  for (const auto& [block, size, reach] : *blocks) {
    if (!block->is_counted() && block->standing != Block::Standing::early) {
      continue;
    }
    const auto bytes = static_cast<std::int64_t>(size);
    if (reach == Reach::reachable) {
      totals.reachable_bytes += bytes;
      ++totals.reachable_objects;
    } else if (reach == Reach::suppressed) {
      totals.suppressed_bytes += bytes;
      ++totals.suppressed_objects;
    } else {
      totals.bytes += bytes;
      ++totals.objects;
      LeakedAmount& leaked = places_[place_of(*block)];
      ++leaked.objects;
      leaked.bytes += bytes;
      leaked.indirect_bytes += reach == Reach::leaked_indirectly ? bytes : 0;
    }
  }
  return true;
}

}  // namespace pprofkit::record
