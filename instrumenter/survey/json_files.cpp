#include "survey/json_files.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "select/paths.hpp"
#include "select/pattern.hpp"

namespace pprofkit::instrument {

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int public_version = 1;

void expect_object(const json& value, std::string_view what, std::initializer_list<std::string_view> keys) {
  if (!value.is_object()) {
    throw Error(fmt::format("{} must be an object", what));
  }
  for (const auto& item : value.items()) {
    if (std::ranges::find(keys, item.key()) == keys.end()) {
      throw Error(fmt::format("{} has the unknown key \"{}\"", what, item.key()));
    }
  }
}

json list_at(const json& object, const char* key) {
  json list = object.value(key, json::array());
  if (!list.is_array()) {
    throw Error(fmt::format("\"{}\" must be an array", key));
  }
  return list;
}

void read_workload(const json& workload, Selection& selection) {
  expect_object(workload, "a workload",
                {"name", "functions", "exclude", "labels", "tasks", "during", "automatic", "allocators",
                 "deallocators"});
  const std::string name = workload.value("name", "");
  selection.workloads.insert(name);
  for (const auto& [key, kind] : {std::pair{"functions", Kind::scope},
                                  {"exclude", Kind::exclude},
                                  {"tasks", Kind::task},
                                  {"during", Kind::during}}) {
    for (const json& pattern : list_at(workload, key)) {
      selection.rules.insert({name, kind, pattern.get<std::string>()});
    }
  }
  for (const json& pattern : list_at(workload, "automatic")) {
    selection.rules.insert({.workload = name, .pattern = pattern.get<std::string>(), .is_automatic = true});
  }
  for (const json& label : list_at(workload, "labels")) {
    expect_object(label, "a label", {"function", "key", "expression"});
    selection.rules.insert({name, Kind::label, label.value("function", ""), label.value("key", ""),
                            label.value("expression", "")});
  }
  for (const auto& [key, kind] :
       {std::pair{"allocators", Kind::allocator}, {"deallocators", Kind::deallocator}}) {
    for (const json& entry : list_at(workload, key)) {
      expect_object(entry, fmt::format("an entry of \"{}\"", key), {"function", "expression"});
      selection.rules.insert({name, kind, entry.value("function", ""), "", entry.value("expression", "")});
    }
  }
}

// Without the library's "[json.exception.parse_error.101] ".
std::string_view reason(const std::exception& error) {
  const std::string_view text = error.what();
  return text.starts_with("[json.") ? text.substr(text.find(' ') + 1) : text;
}

}  // namespace

Selection read_selection(const fs::path& file) {
  const std::string text = read_file(file);
  try {
    const json document = json::parse(text);
    if (document.is_object() && document.value("version", 0) != public_version) {
      throw Error(fmt::format("this pprofkit reads only \"version\": {}", public_version));
    }
    expect_object(document, "the selection", {"version", "roots", "workloads"});
    Selection selection;
    for (const json& root : list_at(document, "roots")) {
      selection.roots.push_back(canonical_path(fs::absolute(file).parent_path() / root.get<std::string>()));
    }
    for (const json& workload : list_at(document, "workloads")) {
      read_workload(workload, selection);
    }
    std::ranges::for_each(selection.rules, validate);
    return selection;
  } catch (const std::exception& error) {
    throw Error(fmt::format("the selection in {} is not valid: {}", file.string(), reason(error)));
  }
}

std::vector<Invocation> read_compilation_database(const fs::path& file) {
  const std::string text = read_file(file);
  try {
    std::vector<Invocation> invocations;
    for (const json& entry : json::parse(text).get<json::array_t>()) {
      auto words = entry.contains("arguments") ? entry.at("arguments").get<std::vector<std::string>>()
                                               : split_words(entry.at("command").get<std::string>());
      if (words.empty()) {
        throw Error("an entry has an empty command");
      }
      const fs::path directory = fs::absolute(file).parent_path() / entry.at("directory").get<std::string>();
      invocations.push_back({std::move(words), canonical_path(directory)});
    }
    return invocations;
  } catch (const std::exception& error) {
    throw Error(fmt::format("{} is not a compilation database: {}", file.string(), reason(error)));
  }
}

std::string to_json(const Report& report) {
  json document{{"version", public_version},
                {"probes", json::array()},
                {"skipped", json::array()},
                {"warnings", report.warnings}};
  for (const Placed& probe : report.probes) {
    document["probes"].push_back({{"kind", kind_name(probe.kind)},
                                  {"name", probe.name},
                                  {"key", probe.key},
                                  {"file", probe.file},
                                  {"line", probe.line}});
    if (!probe.automatic_pattern.empty()) {
      document["probes"].back()["automatic"] = probe.automatic_pattern;
    }
  }
  for (const Skipped& function : report.skipped) {
    document["skipped"].push_back({{"name", function.name},
                                   {"file", function.file},
                                   {"line", function.line},
                                   {"reason", function.reason}});
  }
  return document.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace pprofkit::instrument
