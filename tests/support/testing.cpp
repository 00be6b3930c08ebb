#include "support/testing.hpp"

#include <cstdlib>
#include <thread>
#include <utility>

#include <gtest/gtest.h>

#include "base/environment.hpp"
#include "base/format.hpp"

namespace pprofkit::test {

namespace fs = std::filesystem;

TempFolder::TempFolder() {
  std::string name = fs::temp_directory_path() / "pprofkit-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw Error("cannot create " + name);
  }
  path_ = fs::canonical(name);
}

TempFolder::~TempFolder() {
  if (!base::environment_variable("PPROFKIT_KEEP_TEMP")) {
    std::error_code error;
    fs::remove_all(path_, error);
  }
}

fs::path TempFolder::write(const fs::path& name, std::string_view contents) const {
  fs::path file = path_ / name;
  make_folder(file.parent_path());
  write_file(file, contents);
  return file;
}

fs::path source_dir() {
  return PPROFKIT_SOURCE_DIR;
}

fs::path build_dir() {
  return PPROFKIT_BUILD_DIR;
}

std::string pprofkit_program() {
  return build_dir() / "bin" / "pprofkit";
}

fs::path shared_dir() {
  const fs::path beside = source_dir().parent_path() / "shared";
  const auto chosen = base::environment_variable("PPROFKIT_SHARED_DIR");
  return chosen && !fs::exists(beside) ? fs::path(*chosen) : beside;
}

base::ProcessResult run(std::vector<std::string> arguments, const fs::path& directory) {
  return base::run_process({.arguments = std::move(arguments), .directory = directory});
}

base::ProcessResult run_pprofkit(std::vector<std::string> arguments, const fs::path& directory) {
  arguments.insert(arguments.begin(), pprofkit_program());
  return run(std::move(arguments), directory);
}

std::string output_of(std::vector<std::string> arguments, const fs::path& directory) {
  const std::string command = base::shell_join(arguments);
  const base::ProcessResult result = run(std::move(arguments), directory);
  if (result.status != 0) {
    throw Error(command + " ended with status " + std::to_string(result.status) + ":\n" + result.output +
                result.errors);
  }
  return result.output;
}

std::string go_pprof(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"go", "tool", "pprof"});
  return output_of(std::move(arguments));
}

std::string trace_query(const fs::path& trace, const std::string& sql) {
  if (base::environment_variable("PPROFKIT_NO_TRACE_PROCESSOR")) {
    [] { GTEST_SKIP() << "it needs Perfetto's trace processor; see CONTRIBUTING.md"; }();
    // GoogleTest takes this as reported already, and ends the test.
    throw testing::AssertionException({testing::TestPartResult::kSkip, __FILE__, __LINE__, ""});
  }
  return output_of({"node", source_dir() / "tests/support/trace_query.js", trace, sql});
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

bool eventually(const std::function<bool()>& condition, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace pprofkit::test
