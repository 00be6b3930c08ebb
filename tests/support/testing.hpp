#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/process.hpp"

namespace pprofkit::test {

// A fresh folder, removed on destruction unless PPROFKIT_KEEP_TEMP is set.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  // Creates the folders on the way, and returns the file's path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

std::filesystem::path source_dir();
// Laid out like an install prefix.
std::filesystem::path build_dir();
std::string pprofkit_program();

// Public sample profiles, which are not part of the repository: ../shared, or else PPROFKIT_SHARED_DIR. It
// may not exist.
std::filesystem::path shared_dir();

base::ProcessResult run(std::vector<std::string> arguments, const std::filesystem::path& directory = {});
base::ProcessResult run_pprofkit(std::vector<std::string> arguments,
                                 const std::filesystem::path& directory = {});

// These three return standard output, and throw with standard error if the program fails.
std::string output_of(std::vector<std::string> arguments, const std::filesystem::path& directory = {});
std::string go_pprof(std::vector<std::string> arguments);
std::string trace_query(const std::filesystem::path& trace, const std::string& sql);

// The message of the pprofkit::Error that the action throws, or "(no error)".
std::string error_of(const std::function<void()>& action);

// Polls the condition. The limit only ends a test that would hang.
bool eventually(const std::function<bool()>& condition,
                std::chrono::seconds limit = std::chrono::seconds(120));

}  // namespace pprofkit::test

// The only reason to skip. A test that lacks a program or a library fails.
#define SKIP_WITHOUT_SHARED(name)                                              \
  do {                                                                         \
    if (!std::filesystem::exists(::pprofkit::test::shared_dir() / (name))) {   \
      GTEST_SKIP() << (name) << " is not in ../shared or PPROFKIT_SHARED_DIR"; \
    }                                                                          \
  } while (false)
