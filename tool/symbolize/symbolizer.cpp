#include "symbolize/symbolizer.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cmath>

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

void fill_in(profile::Builder& builder, Binary& binary, Mapping& mapping, const std::string& file,
             const std::vector<Location*>& locations) {
  for (Location* location : locations) {
    const auto address = link_address(binary, mapping, location->address);
    if (!address) {
      continue;
    }
    if (const std::span<const Frame> frames = binary.frames(*address); !frames.empty()) {
      location->lines.clear();
      for (const Frame& frame : frames) {
        location->lines.push_back(line_for(builder, frame));
      }
    } else if (location->lines.empty()) {
      if (const std::string name = binary.range_name(*address, file); !name.empty()) {
        location->lines.push_back({builder.add_function(name)});
      }
    }
  }
  if (std::ranges::any_of(locations, [](const Location* location) { return !location->lines.empty(); })) {
    mapping.has_functions = true;
    mapping.has_filenames = mapping.has_line_numbers = mapping.has_inline_frames = binary.has_debug_info();
  }
}

bool changed_since(const Binary& binary, const profile::Profile& profile) {
  constexpr std::int64_t ns_per_second = 1'000'000'000;
  const std::int64_t end = profile.time_nanos / ns_per_second + profile.duration_nanos / ns_per_second + 1;
  struct stat status{};
  return profile.time_nanos != 0 && ::stat(binary.path().c_str(), &status) == 0 && status.st_mtime > end;
}

// The share of the profile's samples that end in these locations, or else that pass through them.
double share_of(const profile::Profile& profile, const std::vector<Location*>& locations, bool only_leaves) {
  std::vector<bool> is_counted(profile.locations.size());
  for (const Location* location : locations) {
    is_counted[location - profile.locations.data()] = true;
  }
  double part = 0;
  double whole = 0;
  const std::size_t column = profile.samples.empty() ? 0 : profile.default_column();
  for (const profile::Sample sample : profile.samples) {
    const double value = std::abs(static_cast<double>(sample.values[column]));
    const auto stack = only_leaves && !sample.stack.empty() ? sample.stack.first(1) : sample.stack;
    if (std::ranges::any_of(stack, [&](profile::LocationId id) -> bool { return is_counted[id]; })) {
      part += value;
    }
    whole += value;
  }
  return whole > 0 ? part / whole : 0;
}

bool is_of_the_system(std::string_view file) {
  const auto holds_it = [&](std::string_view folder) { return file.starts_with(folder); };
  return std::ranges::any_of(std::array{"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/"}, holds_it) &&
         !holds_it("/usr/local/");
}

// Nearly every stack passes through some stripped file of the system, such as a shell's, so one of those is
// named only if much of the cost is its own.
std::string explain_missing_names(const profile::Profile& profile, const Binary& binary,
                                  const std::vector<Location*>& unnamed, bool is_main) {
  constexpr double least_share = 0.01;
  constexpr double least_system_share = 0.1;
  const std::string file = binary.path();
  if (binary.was_overwritten()) {
    return file + " was overwritten while in use, so some of its functions have no names. Record again";
  }
  const bool is_system = is_of_the_system(file);
  const bool is_stripped = binary.is_stripped();
  const bool matters =
      (is_main && is_stripped && !is_system) ||
      share_of(profile, unnamed, is_system || !is_stripped) >= (is_system ? least_system_share : least_share);
  if (!matters || binary.path().filename().string().starts_with("libpprofkit.so")) {
    return "";
  }
  return fmt::format(
      "{} is {}stripped, so some of its functions have no names. {}", file, is_stripped ? "" : "partly ",
      is_system ? "Install its debug package, or set DEBUGINFOD_URLS to your distribution's server"
                : "Profile a build that is not, or put its debug file in a folder listed in "
                  "PPROFKIT_DEBUG_PATH");
}

// The locations to look up, by mapping. Those with no mapping come last.
std::vector<std::vector<Location*>> pending_locations(profile::Profile& profile, bool force) {
  std::vector<std::vector<Location*>> pending(profile.mappings.size() + 1);
  for (Location& location : profile.locations) {
    if (location.address != 0 && (force || !has_name(profile, location))) {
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
  paths.has_servers = !base::trim(base::environment_variable("DEBUGINFOD_URLS").value_or("")).empty();
  return paths;
}

Binary& Symbolizer::open_first(const std::vector<fs::path>& candidates, const fs::path& path,
                               const std::string& build_id) {
  const std::lock_guard lock(mutex_);
  if (const auto known = binaries_.find({path, build_id}); known != binaries_.end()) {
    return *known->second;
  }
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

Binary& Symbolizer::binary(const fs::path& path, const std::string& build_id, const fs::path& stand_in) {
  std::vector<fs::path> candidates;
  for (const fs::path& folder : paths_.binaries) {
    candidates.push_back(folder / build_id / path.filename());
    candidates.push_back(folder / path.filename());
    candidates.push_back(folder / path.relative_path());
  }
  std::erase_if(candidates, [](const fs::path& candidate) { return !base::is_there(candidate); });
  candidates.push_back(stand_in.empty() ? path : stand_in);
  return open_first(candidates, path, build_id);
}

Binary& Symbolizer::fetch_binary(const fs::path& path, const std::string& build_id) {
  if (!paths_.has_servers) {
    return binary(path, build_id);
  }
  Binary* found = nullptr;
  try {
    found = &binary(path, build_id);
  } catch (const Error&) {
    const auto downloaded = servers_.find(Debuginfod::Kind::executable, build_id, path.filename());
    if (!downloaded) {
      throw;
    }
    found = &open_first({*downloaded}, path, build_id);
  }
  found->download_debug_files(servers_, path.filename());
  return *found;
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
      Binary& found = options.downloads ? fetch_binary(file, build_id) : binary(file, build_id);
      fill_in(builder, found, mapping, file, pending[id]);
      mapping.file = builder.add_string(file);
      std::vector<Location*> unnamed = pending[id];
      std::erase_if(unnamed, [&](const Location* location) { return has_name(profile, *location); });
      if (!unnamed.empty()) {
        warn(explain_missing_names(profile, found, unnamed, is_main));
      }
      if (const auto shared = found.missing_shared_file()) {
        warn(
            fmt::format("part of the debug information of {} is in {}, which is missing or of another build, "
                        "so some inlined functions have no names. Put it in a folder listed in "
                        "PPROFKIT_DEBUG_PATH",
                        file, *shared));
      }
      if (options.notes_extra_names && found.has_extra_names()) {
        profile.comments.push_back(extra_names_comment(file));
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

// A mapping that covers all of memory says nothing, so its addresses are taken as the linker's.
std::optional<std::uint64_t> link_address(const Binary& binary, const Mapping& mapping,
                                          std::uint64_t address) {
  if (mapping.start == 0 && mapping.offset == 0 && (mapping.limit == 0 || mapping.limit == UINT64_MAX)) {
    return address;
  }
  return binary.address_at_offset(address - mapping.start + mapping.offset);
}

bool has_name(const profile::Profile& profile, const Location& location) {
  if (location.lines.size() != 1 || location.mapping == profile::no_mapping) {
    return !location.lines.empty();
  }
  const profile::Function& function = profile.functions[location.lines[0].function];
  const std::string_view name = profile.strings[function.name];
  const std::size_t mark = name.rfind("+0x");
  return function.system_name != profile::empty_string || mark == std::string_view::npos ||
         name.find_first_not_of("0123456789abcdef", mark + 3) != std::string_view::npos;
}

std::string extra_names_comment(const fs::path& file) {
  return "#pprofkit extra names: " + (file.empty() ? "perf map" : file.filename().string());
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
