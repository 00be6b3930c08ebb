#include "workload/plan.hpp"

#include <charconv>
#include <map>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/format.hpp"

namespace pprofkit::workload {
namespace {

std::string decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    if (text.starts_with("%{}")) {
      text.remove_prefix(3);
    } else if (text.size() >= 5 && text.starts_with("%{") && text[4] == '}' &&
               std::from_chars(&text[2], &text[4], byte, 16).ptr == &text[4]) {
      decoded += static_cast<char>(byte);
      text.remove_prefix(5);
    } else {
      decoded += text.front();
      text.remove_prefix(1);
    }
  }
  return decoded;
}

class Entries {
 public:
  explicit Entries(const std::filesystem::path& file) : file_(file) {
    for (const std::string& line : base::split(read_file(file), '\n')) {
      const std::size_t equals = line.find('=');
      if (equals != std::string::npos) {
        values_[line.substr(0, equals)].push_back(decode(std::string_view(line).substr(equals + 1)));
      }
    }
  }

  std::vector<std::string> all(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::vector<std::string>{} : found->second;
  }

  std::string one(const std::string& key) const {
    const std::vector<std::string> values = all(key);
    return values.empty() ? "" : values.back();
  }

  std::string required(const std::string& key) const {
    if (one(key).empty()) {
      refuse(key);
    }
    return one(key);
  }

  std::optional<std::chrono::nanoseconds> seconds(const std::string& key) const {
    const auto duration = base::parse_duration(one(key));
    if (!duration && !one(key).empty()) {
      refuse(key);
    }
    return duration;
  }

  std::optional<int> integer(const std::string& key) const {
    const std::string text = one(key);
    if (text.empty()) {
      return std::nullopt;
    }
    int value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{}) {
      refuse(key);
    }
    return value;
  }

  [[noreturn]] void refuse(const std::string& key) const {
    throw Error(file_.string() + " has no usable '" + key +
                "'. Use the CMake module that came with this pprofkit, and configure the project again.");
  }

 private:
  std::filesystem::path file_;
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace

Plan read_plan(const std::filesystem::path& file) {
  const Entries entries(file);
  if (entries.integer("version") != 1) {
    entries.refuse("version");
  }
  Plan plan;
  plan.file = file;
  plan.name = entries.required("name");
  plan.test = entries.one("test");
  plan.program = plan.test.empty() ? entries.required("program") : entries.one("program");
  plan.args = entries.all("args");
  plan.environment = entries.all("environment");
  plan.working_directory = entries.one("working_directory");
  plan.input_file = entries.one("input_file");
  plan.load = entries.all("load");
  plan.ready_port = entries.integer("ready_port");
  plan.ready_timeout = entries.seconds("ready_timeout");
  plan.duration = entries.seconds("duration");
  plan.during = entries.integer("during") == 1;
  plan.engine = entries.one("engine");
  plan.record_args = entries.all("record_args");
  if (const std::optional<int> repeat = entries.integer("repeat")) {
    plan.record_args.insert(plan.record_args.begin(), "--repeat=" + std::to_string(*repeat));
  }
  plan.suppressions = entries.one("suppressions");
  plan.source_dir = entries.required("source_dir");
  plan.build_dir = entries.required("build_dir");
  plan.twin_dir = entries.required("twin_dir");
  plan.results_dir = entries.required("results_dir");
  plan.baseline = entries.required("baseline");
  plan.probes_file = entries.required("probes_file");
  plan.ctest = entries.required("ctest");
  plan.source_roots = entries.all("source_root");
  plan.binaries = entries.all("binary");
  return plan;
}

}  // namespace pprofkit::workload
