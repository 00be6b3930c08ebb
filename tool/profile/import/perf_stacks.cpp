#include "import/perf_stacks.hpp"

#include <pprofkit/profile/limits.hpp>

#include <algorithm>

#include "checks.hpp"
#include "import/memory_map.hpp"
#include "import/named_function.hpp"

namespace pprofkit::profile {
namespace {

template <typename Maps, typename Key>
const PerfMap* last_map_up_to(const Maps& maps, const Key& key) {
  const auto above = maps.upper_bound(key);
  return above == maps.begin() ? nullptr : &std::prev(above)->second;
}

}  // namespace

bool is_in_kernel(const PerfFrame& frame) {
  return frame.address >> 48 == 0xffff || frame.file == "[kernel.kallsyms]";
}

void PerfStacks::add_map(const PerfMap& map) {
  if (!map.file.starts_with('/') || map.file.starts_with("//")) {
    return;
  }
  File& file = files_[map.file];
  file.by_process_and_start[{map.pid, map.start}] = map;
  file.by_start[map.start] = map;
  // The loader first maps a whole library, and then parts of it.
  if (PerfMap& known = file.by_offset[map.offset]; known.size < map.size) {
    known = map;
  }
  check_limit(files_.size() + file.by_process_and_start.size(), limits::table_rows, "mappings");
}

PerfStacks::Place PerfStacks::place_of(const PerfFrame& frame, std::string_view pid, bool is_chain) {
  const auto found = files_.find(frame.file);
  if (found == files_.end() || is_in_kernel(frame)) {
    return {};
  }
  const File& file = found->second;
  const auto at_offset = [&](std::uint64_t offset) {
    const PerfMap* map = last_map_up_to(file.by_offset, offset);
    return map != nullptr && offset - map->offset < map->size ? Place{map, offset} : Place{};
  };
  const auto holds = [&](const PerfMap* map) {
    return map != nullptr && frame.address >= map->start && frame.address - map->start < map->size;
  };
  const PerfMap* loaded = last_map_up_to(file.by_process_and_start, std::pair(pid, frame.address));
  // A forked process has its parent's mappings, and no events for them.
  if (!holds(loaded) || loaded->pid != pid) {
    loaded = last_map_up_to(file.by_start, frame.address);
  }
  const Place as_address =
      holds(loaded) ? at_offset(frame.address - loaded->start + loaded->offset) : Place{};
  if (!is_chain) {
    return as_address;
  }
  const Place as_offset = at_offset(frame.address);
  if (!chains_have_offsets_ && (as_offset.map == nullptr) != (as_address.map == nullptr)) {
    chains_have_offsets_ = as_offset.map != nullptr;
  }
  if (!chains_have_offsets_) {
    return {};
  }
  return *chains_have_offsets_ ? as_offset : as_address;
}

Line PerfStacks::line_of(const PerfFrame& frame) {
  return {add_named_function(builder_, frame.symbol, frame.source_file), frame.source_line};
}

std::span<const LocationId> PerfStacks::stack_of(std::span<const PerfFrame> frames, std::string_view pid,
                                                 bool is_chain) {
  // Any frame may be the one that shows what the addresses are.
  for (std::size_t depth = 0; !files_.empty() && !chains_have_offsets_ && depth < frames.size(); ++depth) {
    place_of(frames[depth], pid, is_chain);
  }
  stack_.clear();
  location_.lines.clear();
  bool is_caller = false;
  for (std::size_t depth = 0; depth < frames.size(); ++depth) {
    const PerfFrame& frame = frames[depth];
    if (!frame.symbol.empty()) {
      location_.lines.push_back(line_of(frame));
      check_limit(location_.lines.size(), limits::inline_depth, "inlined calls at one address");
    }
    if (frame.is_inlined && depth + 1 < frames.size() && frames[depth + 1].address == frame.address) {
      continue;
    }
    Mapping mapping{.file = builder_.add_string(frame.file), .has_functions = true};
    location_.address = 0;
    if (const Place place = place_of(frame, pid, is_chain); place.map != nullptr) {
      mapping.start = place.map->start;
      mapping.limit = place.map->start + place.map->size;
      mapping.offset = place.map->offset;
      location_.address = mapping.start + (place.offset - mapping.offset) - (is_caller ? 1 : 0);
    }
    location_.mapping = frame.file.empty() ? no_mapping : builder_.add_mapping(mapping);
    if (location_.lines.empty() && frame.file.empty()) {
      location_.lines.push_back(line_of({.symbol = "[unknown]"}));
    }
    stack_.push_back(builder_.add_location(location_));
    location_.lines.clear();
    // The first frame under the kernel's was interrupted, and made no call.
    is_caller = !is_in_kernel(frame);
  }
  const Profile& profile = builder_.profile();
  check_limit(profile.mappings.size() + profile.locations.size() + profile.functions.size(),
              limits::table_rows, "mappings, locations and functions");
  return stack_;
}

void PerfStacks::finish() {
  Profile& profile = builder_.profile();
  const auto main = std::ranges::find_if(profile.mappings, [&](const Mapping& mapping) {
    const std::string& file = profile.strings[mapping.file];
    return may_be_main_program(file) && !file.ends_with(".map") && file.find(".ko") == std::string::npos;
  });
  if (main == profile.mappings.end()) {
    return;
  }
  const auto id = static_cast<MappingId>(main - profile.mappings.begin());
  std::iter_swap(main, profile.mappings.begin());
  for (Location& location : profile.locations) {
    if (location.mapping == id || location.mapping == 0) {
      location.mapping = id - location.mapping;
    }
  }
}

}  // namespace pprofkit::profile
