#include "serve/push/client.hpp"

#include <httplib.h>
#include <re2/re2.h>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "serve/credentials.hpp"
#include "serve/http_server.hpp"
#include "serve/threads.hpp"

namespace pprofkit::serve {
namespace {

constexpr std::size_t longest_answer = 65536;
constexpr std::size_t longest_quote = 300;

// A server or proxy may repeat the request's headers in its answer.
std::string quote_answer(std::string answer, const std::vector<std::string>& secrets) {
  for (const std::string& secret : secrets) {
    if (!secret.empty()) {
      RE2::GlobalReplace(&answer, RE2(RE2::QuoteMeta(secret), RE2::Latin1), "***");
    }
  }
  std::string message;
  if (RE2::PartialMatch(answer, R"re("message"\s*:\s*"((?:[^"\\]|\\.)*)")re", &message)) {
    answer = message;
  }
  return printable(truncate_utf8(base::trim(answer), longest_quote));
}

std::string advice_for(int status) {
  if (status == 401 || status == 403) {
    return ". Check the credentials and the tenant";
  }
  if (status == 404 || status == 405 || status / 100 == 3) {
    return ". Check the URL: it is the server's address, without /ingest or /push";
  }
  return "";
}

Reply judge_answer(const httplib::Response& response, const std::string& quote) {
  const int status = response.status;
  if (status / 100 == 2) {
    return {.status = status};
  }
  int seconds = 0;
  RE2::FullMatch(response.get_header_value("Retry-After"), R"((\d{1,6}))", &seconds);
  return {.verdict = status == 408 || status == 429 || status >= 500 ? Verdict::try_again : Verdict::refused,
          .status = status,
          .problem = fmt::format("it answered {}{}{}", status, quote.empty() ? "" : " (" + quote + ")",
                                 advice_for(status)),
          .retry_after = std::chrono::seconds(seconds)};
}

// Only newer versions of httplib give a certificate for another host an error of its own.
template <class Failure>
Failure as_in_every_version(Failure error) {
  if constexpr (requires { Failure::SSLServerHostnameVerification; }) {
    return error == Failure::SSLServerHostnameVerification ? Failure::SSLServerVerification : error;
  }
  return error;
}

Reply judge_failure(httplib::Error error, long verification) {
  switch (as_in_every_version(error)) {
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout:
      return {.verdict = Verdict::unreachable,
              .problem = "no connection could be made. Check the URL and that the server runs"};
    case httplib::Error::SSLConnection:
      return {.verdict = Verdict::unreachable,
              .problem = "the TLS handshake failed. Check that the server speaks HTTPS"};
    case httplib::Error::SSLLoadingCerts:
      return {
          .verdict = Verdict::misconfigured,
          .problem = "the trusted certificates cannot be loaded. Name a PEM file with the ca-file option"};
    case httplib::Error::SSLServerVerification:
      return {.verdict = Verdict::misconfigured,
              .problem = fmt::format(
                  "its certificate is not trusted ({}). Name its authority with the ca-file option",
                  verification == X509_V_OK ? "it is for another host"
                                            : X509_verify_cert_error_string(verification))};
    default:
      return {
          .verdict = Verdict::try_again,
          .problem = "it did not answer in time, or closed the connection, but may have stored the upload"};
  }
}

// httplib's timeouts are for each read and write, so a server that trickles could hold a request for ever.
void send_within(std::chrono::nanoseconds limit, httplib::Client& client, const std::function<void()>& send) {
  client.set_connection_timeout(limit);
  client.set_read_timeout(limit);
  client.set_write_timeout(limit);
  StopSignal done;
  std::thread sender = start_thread([&] {
    try {
      send();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a malformed answer counts as none.
    }
    done.set();
  });
  for (auto deadline = Clock::now() + limit; !done.wait_until(deadline);
       deadline += std::chrono::milliseconds(100)) {
    client.stop();
  }
  sender.join();
}

}  // namespace

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool is_plain = std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
    encoded += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

PushClient::PushClient(PushOptions options, const Warn& warn) : options_(std::move(options)) {
  if (options_.url.find('@') != std::string::npos) {
    throw Error(
        "the upload URL holds credentials, which other users could see. Put them in PPROFKIT_PUSH_USER "
        "and PPROFKIT_PUSH_PASSWORD");
  }
  std::string host;
  std::string port;
  const RE2 url(
      R"((https?://(\[[0-9a-fA-F:]+\]|[\w.-]+)(?::(\d{1,5}))?)((?:/[\w.~%+-]+)*?)(?:/ingest|/push\.v1\.PusherService/Push)?/*)");
  if (!RE2::FullMatch(options_.url, url, &origin_, &host, &port, &base_path_) ||
      std::stoi("0" + port) > 65535) {
    throw Error(fmt::format("'{}' is not a server's URL, such as http://localhost:4040",
                            options_.url.substr(0, options_.url.find('?'))));
  }
  options_.tenant = read_secret({}, options_.tenant, "tenant");
  if (!options_.ca_file.empty()) {
    read_file(options_.ca_file);
  }
  const std::string bare_host = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  if (!read_credentials().secret.empty() && origin_.starts_with("http:") && !is_loopback(bare_host)) {
    warn(fmt::format("credentials go to {} unencrypted; use https", origin_));
  }
}

PushClient::~PushClient() = default;

// Kept between requests, because loading the system's certificates costs far more than an upload.
httplib::Client& PushClient::http() {
  if (!http_) {
    http_ = std::make_unique<httplib::Client>(origin_);
    http_->set_url_encode(false);
    http_->enable_server_certificate_verification(true);
    if (!options_.ca_file.empty()) {
      http_->set_ca_cert_path(options_.ca_file);
    }
  }
  return *http_;
}

PushClient::Credentials PushClient::read_credentials() const {
  const std::string token = read_secret(options_.token_file, options_.token, "upload token");
  const std::string password = read_secret(options_.password_file, options_.password, "upload password");
  if (options_.user.empty() != password.empty()) {
    throw Error("basic credentials need both PPROFKIT_PUSH_USER and PPROFKIT_PUSH_PASSWORD (or its file)");
  }
  if (!token.empty() && !password.empty()) {
    throw Error("both a token and a password are set for uploads; unset one");
  }
  if (!password.empty()) {
    return {basic_authorization(options_.user, password), password};
  }
  return {token.empty() ? "" : "Bearer " + token, token};
}

Reply PushClient::send(const Upload& upload) {
  Credentials credentials;
  try {
    credentials = read_credentials();
  } catch (const Error& error) {
    return {.verdict = Verdict::misconfigured, .problem = error.what()};
  }
  httplib::Request request;
  request.method = "POST";
  request.path = base_path_ + upload.target;
  request.body = upload.body;
  request.headers = {{"Content-Type", upload.content_type},
                     {"User-Agent", fmt::format("pprofkit/{}", base::version())},
                     {"Connect-Protocol-Version", "1"},
                     {"Authorization", credentials.authorization},
                     {"X-Scope-OrgID", options_.tenant}};
  std::erase_if(request.headers, [](const auto& header) { return header.second.empty(); });
  std::string answer;
  request.content_receiver = [&](const char* bytes, std::size_t size, std::uint64_t, std::uint64_t) {
    return answer.append(bytes, size).size() < longest_answer;
  };

  httplib::Client& client = http();
  httplib::Response response;
  httplib::Error error = httplib::Error::Success;
  send_within(options_.timeout, client, [&] { client.send(request, response, error); });

  // The status decides, even if the rest of the answer was lost.
  if (response.status < 200) {
    const long verification = client.get_openssl_verify_result();
    // The next attempt reads the certificates again, in case they were the fault.
    http_.reset();
    return judge_failure(error, verification);
  }
  const std::string encoded = credentials.authorization.substr(credentials.authorization.find(' ') + 1);
  return judge_answer(response, quote_answer(answer, {encoded, credentials.secret}));
}

}  // namespace pprofkit::serve
