#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "export/push/options.hpp"
#include "net/client.hpp"

namespace pprofkit::exports {

enum class Verdict : std::uint8_t {
  accepted,
  try_again,      // 408, 429, 5xx, or no answer in time.
  unreachable,    // Nothing was sent.
  misconfigured,  // Nothing was sent: the certificate is not trusted, or a credential cannot be read.
  refused,
};

struct Reply {
  Verdict verdict = Verdict::accepted;
  int status = 0;       // 0 if there was no answer.
  std::string problem;  // Holds no secret.
  std::chrono::seconds retry_after{};
};

// Sends single requests to the server of PushOptions::url. It follows no redirect, so credentials go nowhere
// else.
class PushClient {
 public:
  // Throws Error for a URL, a credential or a certificate file that cannot be used.
  PushClient(PushOptions options, const Warn& warn);

  // Returns within about PushOptions::timeout, however slowly the server answers.
  Reply send(const Upload& upload);

  // Without a trailing slash.
  std::string url() const { return url_; }

 private:
  struct Credentials {
    std::string authorization;
    std::string secret;
  };
  Credentials read_credentials() const;

  PushOptions options_;
  std::string url_;
  net::HttpClient http_{options_.ca_file};
};

}  // namespace pprofkit::exports
