#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "run/run.hpp"

namespace pprofkit::record {

// Google Benchmark runs each benchmark for a fixed time, so only the cost of an iteration means anything. Its
// own JSON report has that. This asks every process for one, unless the user has named a file.
class BenchmarkReports {
 public:
  BenchmarkReports(const std::vector<std::string>& command, const std::filesystem::path& run_folder);
  BenchmarkReports(const BenchmarkReports&) = delete;
  BenchmarkReports& operator=(const BenchmarkReports&) = delete;
  ~BenchmarkReports();

  // The value for shared::benchmark_variable.
  std::optional<std::string> variable() const;

  // Reads what has been written. Call it after each run of the program.
  void collect();
  // Adds a task for each benchmark.
  void describe(run::Run& run) const;

 private:
  // One measurement of a benchmark.
  struct Repetition {
    std::int64_t iterations;
    double cpu_ns;  // These two are for one iteration.
    double wall_ns;
  };

  void read(const std::filesystem::path& file);

  std::filesystem::path folder_;
  std::filesystem::path users_file_;
  std::filesystem::file_time_type users_file_time_;
  std::map<std::string, std::vector<Repetition>> benchmarks_;
  std::vector<std::string> failed_;
};

}  // namespace pprofkit::record
