#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace pprofkit::symbolize {

// Downloads from the servers in DEBUGINFOD_URLS through libdebuginfod, which keeps the files in its cache. It
// shows its progress and its failures on standard error. Any thread may call it.
//
// It gives up after DEBUGINFOD_TIMEOUT seconds without data, or DEBUGINFOD_MAXTIME seconds of downloading in
// all. From then on it finds only what is in the cache.
class Debuginfod {
 public:
  enum class Kind : std::uint8_t { debug_file, executable };

  // Asks for each file once. `name` is for the user.
  std::optional<std::filesystem::path> find(Kind kind, const std::string& build_id, const std::string& name);

 private:
  struct Download;

  std::optional<std::filesystem::path> download(Kind kind, const std::string& build_id,
                                                const std::string& name);
  void warn_once(const std::string& cause, const std::string& message);

  std::mutex mutex_;
  std::map<std::pair<Kind, std::string>, std::optional<std::filesystem::path>> answers_;
  std::set<std::string> causes_;
  std::chrono::steady_clock::duration spent_{};
  bool has_given_up_ = false;
};

}  // namespace pprofkit::symbolize
