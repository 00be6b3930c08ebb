#include "analysis/machine_code.hpp"

#include <pprofkit/profile/error.hpp>

#include <algorithm>
#include <map>
#include <tuple>

namespace pprofkit::analysis {
namespace {

using profile::LocationId;
using NameTest = std::function<bool(std::string_view)>;

class CodeFinder {
 public:
  CodeFinder(const profile::Profile& profile, load::CodeFiles& files, const NameTest& is_wanted)
      : profile_(profile), files_(files), is_wanted_(is_wanted) {
    for (profile::FunctionId id = 0; id < profile.functions.size(); ++id) {
      wanted_functions_.push_back(is_wanted(profile.function_name(id)));
    }
  }

  std::vector<MachineCode> find() && {
    std::map<profile::MappingId, std::vector<LocationId>> by_mapping;
    for (LocationId id = 0; id < profile_.locations.size(); ++id) {
      const profile::Location& location = profile_.locations[id];
      by_mapping[location.address == 0 ? profile::no_mapping : location.mapping].push_back(id);
    }
    for (const auto& [mapping, locations] : by_mapping) {
      if (std::ranges::any_of(locations, [&](LocationId id) { return has_wanted(id); })) {
        add_mapping(mapping, locations);
      }
    }
    for (auto& [key, failure] : failures_) {
      found_.push_back(std::move(failure));
    }
    return std::move(found_);
  }

 private:
  using Places = std::multimap<std::uint64_t, LocationId>;

  bool has_wanted(LocationId id) const {
    return std::ranges::any_of(profile_.locations[id].lines, [&](const profile::Line& line) -> bool {
      return wanted_functions_[line.function];
    });
  }

  void fail(LocationId id, const std::string& problem) {
    if (!has_wanted(id)) {
      return;
    }
    MachineCode start = describe(id);
    start.problem = problem;
    failures_.try_emplace({start.function, start.binary, problem}, start)
        .first->second.locations.push_back(id);
  }

  // The location must have a wanted function.
  MachineCode describe(LocationId id) const {
    const profile::Location& location = profile_.locations[id];
    const profile::FunctionId host = location.lines.back().function;
    return {.function = profile_.function_name(host),
            .binary = location.mapping == profile::no_mapping
                          ? ""
                          : profile_.strings[profile_.mappings[location.mapping].file],
            .is_partial = !wanted_functions_[host]};
  }

  // A file that has no build id must at least have the functions and lines that the profile says.
  void require_same_lines(symbolize::Binary& binary, const Places& places) const {
    for (const auto& [address, id] : places) {
      const std::span<const symbolize::Frame> frames = binary.frames(address);
      for (const profile::Line& line : profile_.locations[id].lines) {
        const std::string& symbol = profile_.strings[profile_.functions[line.function].system_name];
        const auto agrees = [&](const symbolize::Frame& frame) {
          return line.line != 0 ? frame.line == line.line : frame.system_name == symbol;
        };
        const bool has_moved =
            !symbolize::has_name(profile_, profile_.locations[id]) &&
            !profile_.function_name(line.function).ends_with(binary.range_name(address, ""));
        if (has_moved || ((line.line != 0 || !symbol.empty()) && std::ranges::none_of(frames, agrees))) {
          throw Error(
              binary.path().string() +
              " is not the build that was profiled: its functions and lines differ. Give the binary that "
              "ran before the profile, or record again");
        }
      }
    }
  }

  void add_mapping(profile::MappingId id, const std::vector<LocationId>& locations) {
    try {
      if (id == profile::no_mapping || profile_.mappings[id].file == profile::empty_string) {
        throw Error(
            "the profile gives no binary and address for it, as with generated code and folded stacks");
      }
      symbolize::Binary& binary = files_.open(profile_, id);
      Places places;
      for (const LocationId location : locations) {
        const auto address =
            link_address(binary, profile_.mappings[id], profile_.locations[location].address);
        places.emplace(address.value_or(0), location);
      }
      if (profile_.mappings[id].build_id == profile::empty_string) {
        require_same_lines(binary, places);
      }
      add_functions(binary, places);
    } catch (const Error& error) {
      for (const LocationId location : locations) {
        fail(location, error.what());
      }
    }
  }

  void add_functions(symbolize::Binary& binary, const Places& places) {
    std::uint64_t done = 0;
    for (const auto& [address, location] : places) {
      if (address < done || !has_wanted(location)) {
        continue;
      }
      if (const auto range = binary.function_at(address)) {
        found_.push_back(decode(binary, *range, places, describe(location)));
        done = range->address + range->size;
      } else {
        fail(location,
             binary.path().string() + " does not say where the function starts. Give its debug file");
      }
    }
  }

  MachineCode decode(symbolize::Binary& binary, symbolize::CodeRange range, const Places& places,
                     MachineCode code) const {
    code.binary = binary.path();
    for (symbolize::Instruction& instruction : binary.instructions(range)) {
      PlacedInstruction placed{instruction.address, std::move(instruction.text),
                               binary.frames(instruction.address)};
      // A caller's address lies inside its call.
      for (auto place = places.lower_bound(instruction.address);
           place != places.end() && place->first < instruction.address + instruction.size; ++place) {
        placed.locations.push_back(place->second);
      }
      if (!code.is_partial ||
          std::ranges::any_of(placed.locations, [&](LocationId id) { return has_wanted(id); }) ||
          std::ranges::any_of(placed.frames, is_wanted_, &symbolize::Frame::name)) {
        code.locations.insert(code.locations.end(), placed.locations.begin(), placed.locations.end());
        code.instructions.push_back(std::move(placed));
      }
    }
    return code;
  }

  const profile::Profile& profile_;
  load::CodeFiles& files_;
  const NameTest& is_wanted_;
  std::vector<bool> wanted_functions_;
  std::vector<MachineCode> found_;
  std::map<std::tuple<std::string, std::string, std::string>, MachineCode> failures_;
};

}  // namespace

std::vector<MachineCode> find_machine_code(const profile::Profile& profile, load::CodeFiles& files,
                                           const std::function<bool(std::string_view name)>& is_wanted) {
  return CodeFinder(profile, files, is_wanted).find();
}

std::vector<CodeHeading> headings_of(const PlacedInstruction& instruction, const PlacedInstruction* before) {
  const auto at_depth = [](const PlacedInstruction& each, std::size_t depth) -> const symbolize::Frame& {
    return each.frames[each.frames.size() - 1 - depth];
  };
  const auto is_unchanged = [&](std::size_t depth) {
    if (before == nullptr || depth >= before->frames.size()) {
      return false;
    }
    const symbolize::Frame& now = at_depth(instruction, depth);
    const symbolize::Frame& then = at_depth(*before, depth);
    const bool has_returned = depth + 1 == instruction.frames.size() && depth + 1 < before->frames.size();
    return !has_returned && now.name == then.name && now.file == then.file && now.line == then.line;
  };
  std::vector<CodeHeading> headings;
  for (std::size_t depth = 0; depth < instruction.frames.size(); ++depth) {
    const symbolize::Frame& frame = at_depth(instruction, depth);
    if ((!headings.empty() || !is_unchanged(depth)) && (depth > 0 || !frame.file.empty())) {
      headings.push_back({&frame, depth});
    }
  }
  return headings;
}

}  // namespace pprofkit::analysis
