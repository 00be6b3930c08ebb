#include "project.hpp"

#include <nlohmann/json.hpp>
#include <pprofkit/profile/parse.hpp>

#include "base/environment.hpp"

namespace pprofkit::test {
namespace {

std::string checked(const base::ProcessResult& result) {
  if (result.status != 0) {
    throw Error("status " + std::to_string(result.status) + ": " + result.errors);
  }
  return result.output;
}

Words strict_flags() {
  return {"-O1", "-g", "-Wall", "-Wextra", "-Wshadow", "-Werror"};
}

}  // namespace

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

std::string instrumenter() {
  return build_dir() / "bin/pprofkit-instrument";
}

testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) == std::string::npos) {
    return testing::AssertionFailure() << "no '" << part << "' in:\n" << text;
  }
  return testing::AssertionSuccess();
}

void Project::SetUp() {
  if (is_clang() && base::find_program("clang-" PPROFKIT_LLVM_VERSION_MAJOR)) {
    suffix_ = "-" PPROFKIT_LLVM_VERSION_MAJOR;
  }
}

Words Project::cc() const {
  return Words{GetParam() + suffix_} + strict_flags();
}

Words Project::cxx() const {
  return Words{(is_clang() ? "clang++" : "g++") + suffix_} + strict_flags();
}

base::ProcessResult Project::instrument(const Words& arguments) const {
  return run(Words{instrumenter(), "--state", folder / "state"} + selection + arguments, folder.path());
}

void Project::build(const Words& command) const {
  checked(launch(command + Words{"-o", "app"}));
}

run::Run Project::record(const Words& options) const {
  checked(run_pprofkit(Words{"record", "-o", "out"} + options + Words{"--", "./app"}, folder.path()));
  return run::read_run(folder / "out/run.json");
}

Hits Project::hits() const {
  Hits result;
  for (const run::Probe& probe : record().probes) {
    result[probe.name] += probe.hits;
  }
  return result;
}

Texts Project::label_values(const std::string& key, const Words& options) const {
  record(Words{"--mode", "mem", "--heap-interval", "exact"} + options);
  const profile::Profile heap = profile::parse_profile(read_file(folder / "out/mem.pprof")).profile;
  Texts values;
  for (const profile::Sample sample : heap.samples) {
    values.emplace(heap.label_text(sample.labels, key));
  }
  values.erase("");
  return values;
}

Hits Project::heap(const std::string& column, const std::string& key) const {
  const profile::Profile data = profile::parse_profile(read_file(folder / "out/mem.pprof")).profile;
  Hits sums;
  for (const profile::Sample sample : data.samples) {
    std::string name(data.label_text(sample.labels, key));
    if (key.empty() && !sample.stack.empty() && !data.locations[sample.stack[0]].lines.empty()) {
      name = data.function_name(data.locations[sample.stack[0]].lines[0].function);
    }
    if (const std::int64_t value = sample.values[data.find_column(column).value()];
        value != 0 && !name.empty()) {
      sums[name] += value;
    }
  }
  return sums;
}

std::map<std::string, std::string> Project::skipped() const {
  const auto report = nlohmann::json::parse(checked(instrument({"gather"})));
  std::map<std::string, std::string> reasons;
  for (const auto& function : report.at("skipped")) {
    reasons[function.at("name")] = function.at("reason");
  }
  return reasons;
}

}  // namespace pprofkit::test
