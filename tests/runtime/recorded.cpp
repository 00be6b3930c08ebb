#include "runtime/recorded.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <pprofkit/profile/pprof.hpp>

#include "base/format.hpp"
#include "run/modes.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;

bool matches(const profile::Profile& profile, const profile::Sample& sample, const Where& where) {
  std::vector<std::string_view> names;
  for (const profile::LocationId location : sample.stack) {
    for (const profile::Line& line : profile.locations[location].lines) {
      names.emplace_back(profile.function_name(line.function));
    }
  }
  return (where.under.empty() || std::ranges::find(names, where.under) != names.end()) &&
         (where.in.empty() || (!names.empty() && names[0] == where.in)) &&
         std::ranges::all_of(where.labels, [&](const auto& label) {
           return profile.label_text(sample.labels, label.first) == label.second;
         });
}

}  // namespace

std::string subject(const std::string& name) {
  return build_dir() / "tests" / "subjects" / name;
}

std::string subject_source(const std::string& name) {
  return source_dir() / "tests" / "runtime" / "subjects" / name;
}

std::int64_t Facts::operator[](const std::string& name) const {
  if (!contains(name)) {
    throw Error("the program did not print " + name);
  }
  return at(name);
}

Facts read_facts(const std::string& output) {
  Facts facts;
  for (const std::string& line : base::split(output, '\n')) {
    std::string name;
    std::int64_t value = 0;
    if (std::istringstream(line) >> name >> value) {
      facts.try_emplace(name).first->second += value;
    }
  }
  return facts;
}

run::Run RunFolder::run() const {
  return run::read_run(folder_ / "run.json");
}

const profile::Profile& RunFolder::profile(const std::string& mode) const {
  if (!profiles_.contains(mode)) {
    profiles_[mode] = profile::read_pprof(folder_ / (mode + ".pprof"));
  }
  return profiles_[mode];
}

std::int64_t RunFolder::sum(const std::string& column, const Where& where) const {
  const run::Mode mode = run::describe_sample_type(column).mode.value_or(run::Mode::cpu);
  const profile::Profile& data = profile(std::string(run::mode_name(mode)));
  const std::size_t position = data.find_column(column).value();
  if (data.samples.empty()) {
    throw Error("the profile with " + column + " has no samples");
  }
  std::int64_t total = 0;
  for (const profile::Sample sample : data.samples) {
    total += matches(data, sample, where) ? sample.values[position] : 0;
  }
  return total;
}

double RunFolder::cpu_tolerance(int stretches) const {
  const double mean_sample =
      static_cast<double>(sum("cpu")) / static_cast<double>(std::max<std::int64_t>(sum("samples"), 1));
  // Samples between ticks do not last.
  return 8 * std::max(mean_sample, 4.0 * ms) * std::sqrt(stretches);
}

std::map<std::string, std::int64_t> RunFolder::megabytes_by_labels() const {
  const profile::Profile& heap = profile("mem");
  std::map<std::string, std::int64_t> megabytes;
  for (const profile::Sample sample : heap.samples) {
    std::vector<std::string> labels;
    for (const profile::Label& label : heap.label_sets[sample.labels]) {
      if (const std::string& key = heap.strings[label.key];
          key != "thread" && key != "pid" && !label.is_numeric()) {
        labels.push_back(key + "=" + heap.strings[label.text]);
      }
    }
    std::ranges::sort(labels);
    if (matches(heap, sample, {.in = "allocate"})) {
      megabytes[base::join(labels, " ")] += sample.values[1] / megabyte;
    }
  }
  return megabytes;
}

std::string RunFolder::slices() const {
  const std::string rows =
      trace_query(folder_ / "trace.pftrace",
                  "select s.name || '@' || depth || iif(dur < 0, ' unended', '') from slice s "
                  "join thread_track t on t.id = track_id where category is null order by ts, depth");
  std::vector<std::string> lines = base::split(base::trim(rows), '\n');
  lines.erase(lines.begin());
  return base::join(lines, ", ");
}

bool RunFolder::has_fact(std::string_view key) const {
  return std::ranges::count(run().facts, key, &run::Fact::key) > 0;
}

std::string RunFolder::warnings() const {
  return base::join(run().warnings, "\n");
}

std::vector<std::string> record_command(const fs::path& folder, const std::vector<std::string>& options,
                                        const std::vector<std::string>& command) {
  std::vector<std::string> arguments{pprofkit_program(), "record", "-o", folder};
  arguments.insert(arguments.end(), options.begin(), options.end());
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), command.begin(), command.end());
  return arguments;
}

Recorded::Recorded(const std::vector<std::string>& options, const std::vector<std::string>& command,
                   const std::map<std::string, std::optional<std::string>>& environment)
    : RunFolder(scratch / "run"),
      result(base::run_process({.arguments = record_command("run", options, command),
                                .environment = environment,
                                .directory = scratch.path()})),
      facts(read_facts(result.output)) {}

void copy_for_anyone(const TempFolder& folder, const std::string& program) {
  for (const fs::path file : {"bin/pprofkit", "lib/libpprofkit.so"}) {
    fs::create_directories(folder / file.parent_path());
    fs::copy_file(build_dir() / file, folder / file);
  }
  fs::copy_file(subject("libsubject_library.so"), folder / "lib" / "libsubject_library.so");
  fs::copy_file(program, folder / "bin" / fs::path(program).filename());
  fs::permissions(folder.path(), fs::perms::all);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder.path())) {
    fs::permissions(entry, fs::perms::all);
  }
}

RecordedUnprivileged::RecordedUnprivileged(const std::vector<std::string>& options,
                                           std::vector<std::string> command)
    : RunFolder(scratch / "run") {
  copy_for_anyone(scratch, command[0]);
  command[0] = scratch / "bin" / fs::path(command[0]).filename();
  std::vector<std::string> arguments = record_command("run", options, command);
  arguments[0] = scratch / "bin" / "pprofkit";
  arguments.insert(arguments.begin(), {subject("processes"), "restricted"});
  result = base::run_process({.arguments = arguments,
                              .environment = {{"LD_LIBRARY_PATH", scratch / "lib"}},
                              .directory = scratch.path()});
  facts = read_facts(result.output);
}

int wait_until_ready(const base::Process& process) {
  if (!eventually([&] { return read_facts(process.output()).contains("ready"); })) {
    throw Error("the program never got ready: " + process.errors());
  }
  return static_cast<int>(read_facts(process.output())["ready"]);
}

}  // namespace pprofkit::test
