#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>

namespace pprofkit::exports {

enum class PushApi : std::uint8_t { push, ingest };

struct PushOptions {
  std::string url;
  std::string service;
  PushApi api = PushApi::push;

  std::map<std::string, std::string> labels;  // Put on every series.
  std::set<std::string> dropped_labels;
  int max_label_values = 100;
  bool all_trace_ids = false;  // The server is one that makes no series of them.

  // A secret comes from its file, which is read again for each request, or else from the text beside it.
  std::string tenant;
  std::string user;
  std::string password;
  std::filesystem::path password_file;
  std::string token;
  std::filesystem::path token_file;
  std::filesystem::path ca_file;  // Empty: the system's certificates.

  std::chrono::nanoseconds timeout = std::chrono::seconds(10);
  std::chrono::nanoseconds first_backoff = std::chrono::milliseconds(500);
  // How long to keep starting attempts once there is nothing else to do.
  std::chrono::nanoseconds patience = std::chrono::seconds(5);

  std::filesystem::path spool;
  std::int64_t spool_bytes = std::int64_t{256} << 20;
};

using Warn = std::function<void(const std::string&)>;

// One request, without anything that names the server or is secret.
struct Upload {
  std::string target;  // What follows the server's URL.
  std::string content_type;
  std::string body;
  std::int64_t profile_bytes = 0;  // Uncompressed, as the server's rate limit counts.
};

}  // namespace pprofkit::exports
