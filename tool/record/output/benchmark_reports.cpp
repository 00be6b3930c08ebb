#include "record/output/benchmark_reports.hpp"

#include <cmath>
#include <fstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <pprofkit/profile/units.hpp>

#include "analysis/histogram.hpp"
#include "base/environment.hpp"
#include "run/fact_kinds.hpp"
#include "shared/arena.hpp"

namespace pprofkit::record {
namespace {

namespace fs = std::filesystem;

// As the library reads them: the last option beats the variable.
std::string users_report_file(const std::vector<std::string>& command) {
  constexpr std::string_view option = "--benchmark_out=";
  std::string file = base::environment_variable(shared::benchmark_variable).value_or("");
  for (const std::string& word : command) {
    file = word.starts_with(option) ? word.substr(option.size()) : file;
  }
  return file.find(shared::benchmark_folder_end) == std::string::npos ? file : "";
}

// Percentiles are of the repetitions' means. The deviation is scaled as if the iterations were independent
// calls, so that it gives the right error of their mean.
template <typename Repetition>
run::Distribution distribution_of(const std::vector<Repetition>& repetitions, double Repetition::* cost) {
  analysis::Histogram histogram;
  double total = 0;
  double iterations = 0;
  for (const Repetition& each : repetitions) {
    histogram.add(std::llround(each.*cost));
    total += each.*cost * static_cast<double>(each.iterations);
    iterations += static_cast<double>(each.iterations);
  }
  double squares = 0;
  for (const Repetition& each : repetitions) {
    squares += std::pow(each.*cost - total / iterations, 2);
  }
  const auto count = static_cast<double>(repetitions.size());
  run::Distribution distribution = histogram.distribution();
  distribution.total = std::llround(total);
  distribution.standard_deviation = std::sqrt(squares / std::max(count - 1, 1.0) * iterations / count);
  return distribution;
}

}  // namespace

BenchmarkReports::BenchmarkReports(const std::vector<std::string>& command, const fs::path& run_folder)
    : folder_(run_folder / fmt::format(".pprofkit-{}{}", getpid(), shared::benchmark_folder_end)),
      users_file_(users_report_file(command)) {
  std::error_code ignored;
  users_file_time_ = fs::last_write_time(users_file_, ignored);
  fs::create_directory(folder_, ignored);
}

BenchmarkReports::~BenchmarkReports() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::optional<std::string> BenchmarkReports::variable() const {
  return users_file_.empty() ? folder_.string() + "0000000000"
                             : base::environment_variable(shared::benchmark_variable);
}

void BenchmarkReports::collect() {
  std::error_code error;
  if (const auto time = fs::last_write_time(users_file_, error);
      !error && time != users_file_time_ && fs::is_regular_file(users_file_, error)) {
    users_file_time_ = time;
    read(users_file_);
  }
  for (fs::directory_iterator entry(folder_, error); entry != end(entry); entry.increment(error)) {
    read(entry->path());
    fs::remove(entry->path(), error);
  }
}

void BenchmarkReports::read(const fs::path& file) {
  try {
    const nlohmann::json report = nlohmann::json::parse(std::ifstream(file));
    for (const nlohmann::json& entry : report.at("benchmarks")) {
      const std::string name = entry.at("name");
      if (entry.value("error_occurred", false)) {
        failed_.push_back(name);
        continue;
      }
      // With --benchmark_report_aggregates_only, the mean's count is that of its repetitions.
      const std::string benchmark = entry.value("run_name", name);
      const bool is_only_mean =
          entry.value("aggregate_name", "") == "mean" && !benchmarks_.contains(benchmark);
      const auto iterations = entry.value("iterations", std::int64_t{0});
      if (iterations > 0 && (entry.value("run_type", "") != "aggregate" || is_only_mean)) {
        const double to_ns = profile::conversion_factor(entry.value("time_unit", "ns"), "ns").value_or(1);
        benchmarks_[benchmark].push_back({iterations, entry.at("cpu_time").get<double>() * to_ns,
                                          entry.at("real_time").get<double>() * to_ns});
      }
    }
  } catch (const nlohmann::json::exception&) {
    // One that only listed its benchmarks leaves an empty file.
    if (std::error_code ignored; fs::file_size(file, ignored) != 0) {
      failed_.emplace_back("a program whose report is cut short or not JSON");
    }
  }
}

void BenchmarkReports::describe(run::Run& run) const {
  for (const auto& [name, repetitions] : benchmarks_) {
    run::Task& task = run.tasks.emplace_back(name);
    for (const Repetition& each : repetitions) {
      task.count += each.iterations;
    }
    task.iterations = task.count;
    task.cpu_ns = distribution_of(repetitions, &Repetition::cpu_ns);
    task.wall_ns = distribution_of(repetitions, &Repetition::wall_ns);
  }
  for (const std::string& name : failed_) {
    run::add_fact(run, "benchmarks_not_measured", 1, name);
  }
}

}  // namespace pprofkit::record
