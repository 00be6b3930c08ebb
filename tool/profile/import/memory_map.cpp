#include "import/memory_map.hpp"

#include <pprofkit/profile/limits.hpp>

#include <algorithm>
#include <cctype>
#include <climits>
#include <map>

#include "checks.hpp"

namespace pprofkit::profile {
namespace {

using Variables = std::map<std::string_view, std::string_view>;

struct MapLine {
  Mapping mapping;
  std::string_view path;
  std::string_view build_id;
  std::int64_t inode = 0;
};

bool eat_permissions(Scanner& scanner, bool& is_executable) {
  Scanner ahead = scanner;
  const std::string_view word = ahead.word();
  if (word.empty() || word.find_first_not_of("rwxps-") != std::string_view::npos) {
    return false;
  }
  is_executable = word.find('x') != std::string_view::npos;
  scanner = ahead;
  return true;
}

bool scan_linux_fields(Scanner scanner, MapLine& line) {
  std::uint64_t offset = 0;
  std::uint64_t device = 0;
  if (!scanner.hex(offset) || !scanner.hex(device) || !scanner.eat(":") || !scanner.hex(device)) {
    return false;
  }
  // An inode past 63 bits counts as unknown.
  Scanner(scanner.word()).integer(line.inode);
  line.mapping.offset = offset;
  line.path = scanner.rest();
  constexpr std::string_view deleted = " (deleted)";
  if (line.path.ends_with(deleted)) {
    line.path.remove_suffix(deleted.size());
  }
  return true;
}

std::optional<MapLine> parse_executable_mapping(std::string_view text) {
  Scanner scanner(text);
  MapLine line;
  if (!scanner.hex(line.mapping.start) || !scanner.eat("-") || !scanner.hex(line.mapping.limit)) {
    return std::nullopt;
  }
  scanner.eat(":");
  bool is_executable = true;
  if (!eat_permissions(scanner, is_executable) || !scan_linux_fields(scanner, line)) {
    line.path = scanner.word();
    if (scanner.eat("(@") && scanner.hex(line.mapping.offset)) {
      scanner.eat(")");
    }
    const std::string_view last = scanner.word();
    if (std::ranges::all_of(last, [](unsigned char digit) { return std::isxdigit(digit); })) {
      line.build_id = last;
    }
  }
  return is_executable ? std::optional(line) : std::nullopt;
}

std::string expand(std::string_view path, const Variables& variables) {
  const std::size_t name_end = std::min(path.find('/'), path.size());
  if (path.starts_with('$')) {
    if (const auto found = variables.find(path.substr(1, name_end - 1)); found != variables.end()) {
      return std::string(found->second).append(path.substr(name_end));
    }
  }
  return std::string(path);
}

bool continues(const Mapping& earlier, const Mapping& later) {
  const auto agree = [](StringId left, StringId right) {
    return left == right || left == empty_string || right == empty_string;
  };
  const bool offsets_agree = earlier.offset == 0 || later.offset == 0 ||
                             earlier.offset + (earlier.limit - earlier.start) == later.offset;
  return earlier.limit == later.start && offsets_agree && agree(earlier.file, later.file) &&
         agree(earlier.build_id, later.build_id);
}

void append(std::vector<Mapping>& mappings, const Mapping& mapping) {
  if (mappings.empty() || !continues(mappings.back(), mapping)) {
    mappings.push_back(mapping);
    check_limit(mappings.size(), limits::table_rows, "mappings, locations and functions");
    return;
  }
  Mapping& joined = mappings.back();
  joined.limit = mapping.limit;
  joined.file = std::max(joined.file, mapping.file);
  joined.build_id = std::max(joined.build_id, mapping.build_id);
}

void start_at_file_start(Mapping& mapping) {
  mapping.start -= mapping.offset;
  mapping.offset = 0;
}

void put_main_program_first(Profile& profile) {
  std::vector<Mapping>& mappings = profile.mappings;
  const auto main = std::ranges::find_if(
      mappings, [&](const Mapping& mapping) { return may_be_main_program(profile.strings[mapping.file]); });
  if (main != mappings.end()) {
    std::iter_swap(mappings.begin(), main);
  }
  constexpr std::uint64_t usual_load_address = 0x400000;
  if (!mappings.empty() && mappings[0].start - mappings[0].offset == usual_load_address) {
    start_at_file_start(mappings[0]);
  }
}

void assign_mappings(Profile& profile) {
  std::map<std::uint64_t, MappingId> by_limit;
  for (MappingId id = 0; id < profile.mappings.size(); ++id) {
    by_limit.emplace(profile.mappings[id].limit, id);
  }
  MappingId catch_all = no_mapping;
  for (Location& location : profile.locations) {
    if (location.address == 0) {
      continue;
    }
    if (const auto above = by_limit.upper_bound(location.address); above != by_limit.end()) {
      Mapping& mapping = profile.mappings[above->second];
      // Text that was moved to huge pages leaves the map with only the file's later part.
      if (location.address < mapping.start && mapping.start - mapping.offset <= location.address) {
        start_at_file_start(mapping);
      }
      if (location.address >= mapping.start) {
        location.mapping = above->second;
        continue;
      }
    }
    if (catch_all == no_mapping) {
      catch_all = profile.mappings.size();
      profile.mappings.push_back({.limit = UINT64_MAX});
    }
    location.mapping = catch_all;
  }
}

}  // namespace

bool may_be_main_program(std::string_view path) {
  const std::size_t suffix = path.rfind(".so");
  const bool is_library = suffix != std::string_view::npos &&
                          path.find_first_not_of("._0123456789", suffix + 3) == std::string_view::npos;
  return !path.empty() && !path.starts_with('[') && !is_library;
}

void read_memory_map(LineReader& lines, ParsedProfile& parsed) {
  Profile& profile = parsed.profile;
  Variables variables;
  while (const auto text = lines.next()) {
    if (auto line = parse_executable_mapping(*text)) {
      const std::string path = expand(line->path, variables);
      check_limit(path.size(), PATH_MAX, "bytes in a path");
      line->mapping.file = profile.strings.intern(path);
      line->mapping.build_id = profile.strings.intern(line->build_id);
      append(profile.mappings, line->mapping);
      if (line->inode > 0) {
        parsed.inodes[path] = line->inode;
      }
    } else if (const std::size_t equals = text->find('='); equals != std::string_view::npos) {
      variables[trim_spaces(text->substr(0, equals))] = trim_spaces(text->substr(equals + 1));
      check_limit(variables.size(), 10'000, "variables in the memory map");
    }
  }
  put_main_program_first(profile);
  assign_mappings(profile);
}

}  // namespace pprofkit::profile
