#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "net/fields.hpp"

namespace pprofkit::net {

std::string percent_encode(const std::string& text);
// A % that starts no escape stays.
std::string percent_decode(const std::string& text);

struct Query {
  std::string url;
  Headers headers;                  // One with an empty value is left out.
  std::optional<std::string> body;  // Makes it a POST.
  std::chrono::nanoseconds timeout = std::chrono::minutes(5);
  bool timeout_is_for_silence = false;  // Otherwise it is for the whole exchange.
  std::size_t longest_answer = SIZE_MAX;
};

enum class Failure : std::uint8_t {
  // With these, nothing was sent.
  bad_url,
  no_connection,
  no_handshake,
  unreadable_certificates,
  untrusted,
  // With these, the server may have acted.
  cut_short,
  too_long,
};

struct Answer {
  int status = 0;  // 0 if none came.
  Headers headers;
  std::string body;
  std::string redirect;  // The whole URL, if the answer is a redirect.
  std::optional<Failure> failure;
  std::string cause;  // Of the failure, in libcurl's words.
};

// Sends each query on a connection of its own. It uses no proxy, follows no redirect, decompresses nothing,
// and always verifies HTTPS. For one thread at a time.
//
// libcurl opens some descriptors without close-on-exec, so start no program while a client is in use.
class HttpClient {
 public:
  // With no file it trusts the system's certificates, or those of SSL_CERT_FILE and SSL_CERT_DIR.
  explicit HttpClient(std::filesystem::path ca_file = {}) : ca_file_(std::move(ca_file)) {}

  Answer send(const Query& query);

 private:
  std::filesystem::path ca_file_;
  // Kept between queries, because loading the system's certificates costs far more than an upload.
  std::shared_ptr<void> handle_;
};

}  // namespace pprofkit::net
