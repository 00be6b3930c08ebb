#include "symbolize/symbolizer.hpp"

#include <sys/stat.h>

#include <algorithm>

#include <fmt/core.h>
#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/error.hpp>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/paths.hpp"

namespace pprofkit::symbolize {
namespace {

namespace fs = std::filesystem;
using profile::Location;
using profile::Mapping;

std::vector<fs::path> folders_in(const std::string& variable) {
  const auto parts = base::split(base::environment_variable(variable).value_or(""), ':');
  return {parts.begin(), parts.end()};
}

bool names_a_file(std::string_view name) {
  return !name.empty() && !name.starts_with('[') && !name.starts_with("linux-vdso") &&
         !name.starts_with("//anon");
}

// A mapping that covers all of memory says nothing, so its addresses are taken as the linker's.
std::optional<std::uint64_t> link_address(const Binary& binary, const Mapping& mapping,
                                          std::uint64_t address) {
  if (mapping.start == 0 && mapping.offset == 0 && (mapping.limit == 0 || mapping.limit == UINT64_MAX)) {
    return address;
  }
  return binary.address_at_offset(address - mapping.start + mapping.offset);
}

profile::Line line_for(profile::Builder& builder, const Frame& frame) {
  // Go's pprof strips all brackets from a name that equals its system name, even those of operator().
  const bool would_be_stripped =
      frame.name == frame.system_name && frame.name.find_first_of("(<") != std::string_view::npos;
  const profile::Function function{
      .name = builder.add_string(frame.name),
      .system_name = builder.add_string(would_be_stripped ? "" : frame.system_name),
      .file = builder.add_string(frame.file),
      .start_line = frame.start_line};
  return {builder.add_function(function), frame.line, frame.column};
}

// Returns how many of the locations got a name.
std::size_t fill_in(profile::Builder& builder, Binary& binary, Mapping& mapping,
                    const std::vector<Location*>& locations) {
  std::size_t named = 0;
  for (Location* location : locations) {
    const auto address = link_address(binary, mapping, location->address);
    const std::span<const Frame> frames = address ? binary.frames(*address) : std::span<const Frame>();
    if (frames.empty()) {
      continue;
    }
    location->lines.clear();
    for (const Frame& frame : frames) {
      location->lines.push_back(line_for(builder, frame));
    }
    ++named;
  }
  if (named > 0) {
    mapping.has_functions = true;
    mapping.has_filenames = mapping.has_line_numbers = mapping.has_inline_frames = binary.has_debug_info();
  }
  return named;
}

bool changed_since(const Binary& binary, const profile::Profile& profile) {
  constexpr std::int64_t ns_per_second = 1'000'000'000;
  const std::int64_t end = profile.time_nanos / ns_per_second + profile.duration_nanos / ns_per_second + 1;
  struct stat status{};
  return profile.time_nanos != 0 && ::stat(binary.path().c_str(), &status) == 0 && status.st_mtime > end;
}

// Empty where the user can do nothing, as for the system's stripped libraries.
std::string explain_missing_names(const Binary& binary, const std::string& file, bool is_main) {
  if (binary.was_overwritten()) {
    return file + " was overwritten while in use, so some of its functions have no names. Record again";
  }
  if (is_main && binary.is_stripped()) {
    return file +
           " is stripped, so some of its functions have no names. Profile a build that is not, or put its "
           "debug file in a folder listed in PPROFKIT_DEBUG_PATH";
  }
  return "";
}

// The locations to look up, by mapping. Those with no mapping come last.
std::vector<std::vector<Location*>> pending_locations(profile::Profile& profile, bool force) {
  std::vector<std::vector<Location*>> pending(profile.mappings.size() + 1);
  for (Location& location : profile.locations) {
    if (location.address != 0 && (force || location.lines.empty())) {
      pending[std::min<std::size_t>(location.mapping, profile.mappings.size())].push_back(&location);
    }
  }
  return pending;
}

}  // namespace

SearchPaths SearchPaths::from_environment() {
  SearchPaths paths{.binaries = folders_in("PPROF_BINARY_PATH")};
  const std::vector<fs::path> debug_folders = folders_in("PPROFKIT_DEBUG_PATH");
  paths.debug_files.insert(paths.debug_files.begin(), debug_folders.begin(), debug_folders.end());
  return paths;
}

Binary& Symbolizer::binary(const fs::path& path, const std::string& build_id, const fs::path& stand_in) {
  const std::lock_guard lock(mutex_);
  if (const auto known = binaries_.find({path, build_id}); known != binaries_.end()) {
    return *known->second;
  }
  std::vector<fs::path> candidates;
  for (const fs::path& folder : paths_.binaries) {
    candidates.push_back(folder / build_id / path.filename());
    candidates.push_back(folder / path.filename());
    candidates.push_back(folder / path.relative_path());
  }
  std::erase_if(candidates, [](const fs::path& candidate) { return !base::is_there(candidate); });
  candidates.push_back(stand_in.empty() ? path : stand_in);

  std::string problem;
  for (const fs::path& candidate : candidates) {
    try {
      auto opened = std::make_unique<Binary>(candidate, paths_.debug_files);
      if (build_id.empty() || opened->build_id() == build_id) {
        return *(binaries_[{path, build_id}] = std::move(opened));
      }
      problem = fmt::format("{} is not the build that was profiled (its build id is {}, not {})",
                            candidate.string(), opened->build_id().empty() ? "missing" : opened->build_id(),
                            build_id);
    } catch (const Error& error) {
      problem = error.what();
    }
  }
  throw Error(problem);
}

std::vector<std::string> Symbolizer::symbolize(profile::Profile& profile, const Options& options) {
  std::vector<std::string> warnings;
  const auto warn = [&](const std::string& message) {
    if (!message.empty() && std::ranges::find(warnings, message) == warnings.end()) {
      warnings.push_back(message);
    }
  };
  profile::Builder builder(profile);
  const std::string main_file = profile.mappings.empty() ? "" : profile.strings[profile.mappings[0].file];
  const auto pending = pending_locations(profile, options.force);
  for (std::size_t id = 0; id < pending.size(); ++id) {
    Mapping everything;
    Mapping& mapping = id < profile.mappings.size() ? profile.mappings[id] : everything;
    const std::string& own_file = profile.strings[mapping.file];
    const bool is_main = id == 0 || (own_file == main_file && !own_file.empty());
    const bool is_replaced = is_main && !options.main_binary.empty();
    const std::string file = is_replaced ? options.main_binary.string() : own_file;
    const bool was_tried = mapping.has_functions && !options.force;
    if (pending[id].empty() || !names_a_file(file)) {
      continue;
    }
    const std::string& build_id = profile.strings[mapping.build_id];
    // With no build id to check, today's file must not be mixed with names from the day of the recording.
    if (was_tried && build_id.empty() && !is_replaced) {
      continue;
    }
    try {
      Binary& found = binary(file, build_id);
      const bool all_named = fill_in(builder, found, mapping, pending[id]) == pending[id].size();
      mapping.file = builder.add_string(file);
      if (!all_named) {
        warn(explain_missing_names(found, file, is_main));
      }
      if (build_id.empty() && changed_since(found, profile) && !found.was_overwritten()) {
        warn(file + " is newer than the profile and no build id was recorded, so its names may be wrong");
      }
    } catch (const Error& error) {
      if (!was_tried) {
        warn(
            fmt::format("{}, so its functions have no names. Put the profiled file in a folder listed in "
                        "PPROF_BINARY_PATH",
                        error.what()));
      }
    }
  }
  return warnings;
}

void rename_functions(profile::Profile& profile, NameStyle style) {
  for (profile::Function& function : profile.functions) {
    const bool has_system_name = function.system_name != profile::empty_string;
    const bool is_readable = function.name != profile::empty_string && function.name != function.system_name;
    if (has_system_name && (style != NameStyle::brief || !is_readable)) {
      function.name = profile.strings.intern(restyled_name(
          profile.strings[function.system_name], is_readable ? profile.strings[function.name] : "", style));
    }
  }
}

}  // namespace pprofkit::symbolize
