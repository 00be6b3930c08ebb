#include "load/perf_data.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/gzip.hpp>
#include <pprofkit/profile/limits.hpp>
#include <pprofkit/profile/text.hpp>

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <map>
#include <optional>
#include <set>

#include "base/format.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "load/replaced_binaries.hpp"

namespace pprofkit::load {
namespace {

bool has_perf_magic(std::string_view bytes) {
  return bytes.starts_with("PERFILE2") || bytes.starts_with("2ELIFREP");
}

std::string perf_said(const std::string& errors) {
  std::vector<std::string> lines = base::split(errors, '\n');
  std::ranges::transform(lines, lines.begin(),
                         [](const std::string& line) { return printable(base::trim(line)); });
  std::erase(lines, "");
  return std::string(truncate_utf8(base::join(lines, " "), 600));
}

base::ProcessResult run_perf(const base::Command& command) {
  std::optional<base::Process> perf;
  try {
    perf.emplace(command);
  } catch (const Error& error) {
    throw Error(std::string("it is perf's data file, which takes perf to read, but ") + error.what() +
                ". Install perf (linux-perf on Debian, linux-tools-generic on Ubuntu), or run 'perf script > "
                "perf.txt' where it was recorded and give that file");
  }
  // Its output goes to a file in memory.
  const rlimit most{profile::limits::input_bytes, profile::limits::input_bytes};
  ::prlimit(perf->pid(), RLIMIT_FSIZE, &most, nullptr);
  return perf->wait();
}

void add_build_ids(const std::string& list, profile::Profile& profile) {
  std::map<std::string, std::string> ids;
  for (const std::string& line : base::split(list, '\n')) {
    const std::size_t space = std::min(line.find(' '), line.size());
    const std::string id = line.substr(0, space);
    // Which of two builds at one path a sample was in is not known.
    if (const auto [known, is_new] = ids.emplace(base::trim(line.substr(space)), id); known->second != id) {
      known->second.clear();
    }
  }
  for (profile::Mapping& mapping : profile.mappings) {
    mapping.build_id = profile.strings.intern(ids[profile.strings[mapping.file]]);
  }
}

// perf's names stay wherever the binary is gone or has no debug information: it may have a copy in its cache.
void add_lines(profile::Profile& profile, const PerfNaming& naming) {
  const std::vector<profile::Location> by_perf = profile.locations;
  naming.symbolizer->symbolize(profile, {.main_binary = naming.main_binary, .force = true});
  for (std::size_t id = 0; id < by_perf.size(); ++id) {
    const profile::Location& location = by_perf[id];
    if (!location.lines.empty() && location.mapping != profile::no_mapping &&
        !profile.mappings[location.mapping].has_line_numbers) {
      profile.locations[id] = location;
    }
  }
}

// So that the usual search for names is made for such a file, and says why it has none.
void mark_files_without_names(profile::Profile& profile) {
  for (profile::Mapping& mapping : profile.mappings) {
    mapping.has_functions = false;
  }
  for (const profile::Location& location : profile.locations) {
    if (!location.lines.empty() && location.mapping != profile::no_mapping) {
      profile.mappings[location.mapping].has_functions = true;
    }
  }
}

profile::ParsedProfile convert_with_perf(const std::string& path, std::string input,
                                         const PerfNaming& naming) {
  // Not all files have the field `time`. perf finds inlined calls slowly, and only in DWARF call graphs.
  base::Command command{
      .arguments = {"perf", "script", "-i", path, "-F", "comm,pid,tid,period,event,ip,sym,dso",
                    "--show-mmap-events", "--show-lost-events", "--no-inline", "--no-demangle", "--max-stack",
                    "1024"},
      .input = std::move(input)};
  const base::ProcessResult script = run_perf(command);
  if (script.signal == SIGXFSZ) {
    throw Error("perf script's text for it is past the limit of " +
                base::format_bytes(profile::limits::input_bytes) +
                "; choose a part with perf script --time, and give that text");
  }
  if (script.status != 0) {
    throw Error("perf script could not read it, and ended with status " + std::to_string(script.status) +
                ": " + perf_said(script.errors) +
                ". If it is cut short or from a newer perf, run 'perf script > " +
                "perf.txt' where it was recorded, or record again");
  }
  if (base::trim(script.output).empty()) {
    throw Error("perf found no samples in it; record for longer. " + perf_said(script.errors));
  }
  profile::ParsedProfile parsed = profile::parse_profile(script.output);
  if (const std::string said = perf_said(script.errors); !said.empty()) {
    parsed.warnings.push_back("perf script said: " + said);
  }
  command.arguments = {"perf", "buildid-list", "-i", path};
  add_build_ids(run_perf(command).output, parsed.profile);
  if (naming.symbolizer != nullptr) {
    add_lines(parsed.profile, naming);
  }
  mark_files_without_names(parsed.profile);
  return parsed;
}

}  // namespace

bool is_perf_data(const std::filesystem::path& path) {
  const std::filesystem::path file = base::is_folder(path) ? path / "data" : path;
  std::array<char, 8> magic{};
  return base::is_file(file) && std::ifstream(file, std::ios::binary).read(magic.data(), magic.size()) &&
         has_perf_magic({magic.data(), magic.size()});
}

profile::ParsedProfile read_perf_data(const std::filesystem::path& path, const PerfNaming& naming) {
  profile::ParsedProfile parsed = convert_with_perf(std::filesystem::absolute(path), "", naming);
  // What perf wrote to a pipe has no build ids, and it then names the samples by today's files.
  std::set<std::string> unchecked;
  for (const profile::Mapping& mapping : parsed.profile.mappings) {
    if (mapping.has_functions && mapping.build_id == profile::empty_string) {
      unchecked.insert(parsed.profile.strings[mapping.file]);
    }
  }
  for (const std::string& file : unchecked) {
    if (is_newer(file, path)) {
      parsed.warnings.push_back(printable(file) +
                                " is newer than the profile, which has no build id to check it by: if it was "
                                "rebuilt, its names are wrong");
    }
  }
  return parsed;
}

profile::ParsedFile parse_any_profile(std::string bytes, const profile::ParseOptions& options,
                                      int folded_counts, const PerfNaming& naming) {
  if (profile::is_gzip(bytes)) {
    bytes = profile::gunzip(bytes);
  }
  // Under the name "-", perf would take only what it wrote to a pipe.
  return has_perf_magic(bytes)
             ? profile::ParsedFile{convert_with_perf("/dev/stdin", std::move(bytes), naming)}
             : profile::parse_file(bytes, options, folded_counts);
}

}  // namespace pprofkit::load
