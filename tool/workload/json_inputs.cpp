#include "workload/json_inputs.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <nlohmann/json.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

namespace pprofkit::workload {
namespace {

using nlohmann::json;

std::vector<std::string> texts_of(const json& value) {
  if (value.is_array()) {
    return value.get<std::vector<std::string>>();
  }
  return {value.is_string() ? value.get<std::string>() : value.dump()};
}

auto identity_of(const run::Probe& probe) {
  return std::tuple(probe.kind, probe.name, probe.key, probe.file, probe.line);
}

void add_idle_probes(const json& listed, const std::vector<run::Mode>& modes,
                     std::vector<run::Probe>& probes) {
  const bool is_trace = std::ranges::count(modes, run::Mode::trace) > 0;
  const bool has_heap = is_trace || std::ranges::count(modes, run::Mode::mem) > 0;
  std::set<decltype(identity_of({}))> known;
  for (const run::Probe& probe : probes) {
    known.insert(identity_of(probe));
  }
  for (const json& entry : listed) {
    const run::Probe probe{.kind = entry.at("kind"),
                           .name = entry.at("name"),
                           .key = entry.at("key"),
                           .file = entry.at("file"),
                           .line = entry.at("line")};
    const bool was_enabled =
        (is_trace || !entry.contains("automatic")) && (has_heap || !probe.kind.ends_with("allocator"));
    if (was_enabled && known.insert(identity_of(probe)).second) {
      probes.push_back(probe);
    }
  }
}

}  // namespace

std::vector<ListedTest> parse_test_list(std::string_view text) {
  try {
    const json listing = json::parse(text);
    std::vector<ListedTest> tests;
    for (const json& entry : listing.at("tests")) {
      ListedTest& test = tests.emplace_back();
      test.name = entry.at("name");
      test.command = texts_of(entry.value("command", json::array()));
      for (const json& property : entry.value("properties", json::array())) {
        const json& value = property.at("value");
        if (!value.is_array() || value.empty() || value.front().is_string()) {
          test.properties[property.at("name")] = texts_of(value);
        }
      }
    }
    return tests;
  } catch (const json::exception& error) {
    throw Error(std::string("cannot read CTest's list of tests: ") + error.what());
  }
}

ListedScopes read_listed_scopes(const std::filesystem::path& report) {
  try {
    const json found = json::parse(read_file(report));
    ListedScopes scopes;
    for (const json& entry : found.at("probes")) {
      if (entry.contains("automatic")) {
        scopes.automatic[entry.at("name")] = entry.at("automatic");
      } else {
        scopes.has_named |= entry.at("kind") == "scope";
      }
    }
    return scopes;
  } catch (const json::exception& error) {
    throw Error("cannot read " + report.string() + ": " + error.what());
  }
}

void add_instrumenter_report(const std::filesystem::path& report, run::Run& run) {
  try {
    const json found = json::parse(read_file(report));
    add_idle_probes(found.at("probes"), run.modes, run.probes);
    for (const json& entry : found.at("skipped")) {
      run.skipped.push_back({.name = entry.at("name"),
                             .file = entry.at("file"),
                             .line = entry.at("line"),
                             .reason = entry.at("reason")});
    }
    for (const json& warning : found.at("warnings")) {
      run.warnings.push_back(warning);
    }
  } catch (const json::exception& error) {
    throw Error("cannot read " + report.string() + ": " + error.what());
  }
}

}  // namespace pprofkit::workload
