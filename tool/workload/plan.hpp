#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace pprofkit::workload {

// One workload, as the CMake module writes it down in cmake/profiling/Plans.cmake: a `key=value` line for
// each value, in which %{XX} is the byte of that hexadecimal code and %{} is nothing. The bytes need not be
// UTF-8.
struct Plan {
  std::filesystem::path file;
  std::string name;
  std::string program;  // Empty if only a test was named.
  std::vector<std::string> args;
  std::vector<std::string> environment;
  std::filesystem::path working_directory;  // Empty for a test's own.
  std::filesystem::path input_file;
  std::string test;
  std::vector<std::string> load;
  std::optional<int> ready_port;
  std::optional<std::chrono::nanoseconds> ready_timeout;
  std::optional<std::chrono::nanoseconds> duration;
  bool during = false;
  std::string engine;  // Empty for the default.
  std::vector<std::string> record_args;
  std::filesystem::path suppressions;  // Of leaks; may be empty.
  bool is_quiet = false;               // What the program prints is shown only if it fails.

  std::filesystem::path source_dir;  // Of the CMakeLists.txt that describes the workload.
  std::filesystem::path build_dir;
  std::filesystem::path twin_dir;
  std::filesystem::path results_dir;
  std::filesystem::path baseline;
  std::filesystem::path probes_file;
  std::string ctest;
  std::vector<std::string> source_roots;
  std::vector<std::string> binaries;  // Every program and shared library that the twin can build.
};

Plan read_plan(const std::filesystem::path& file);

}  // namespace pprofkit::workload
