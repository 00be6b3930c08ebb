#include "export/push/client.hpp"

#include <re2/re2.h>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"
#include "net/address.hpp"
#include "net/credentials.hpp"

namespace pprofkit::exports {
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

Reply judge_answer(const net::Answer& response, const std::string& quote) {
  const int status = response.status;
  if (status / 100 == 2) {
    return {.status = status};
  }
  int seconds = 0;
  RE2::FullMatch(response.headers.get("Retry-After"), R"((\d{1,6}))", &seconds);
  return {.verdict = status == 408 || status == 429 || status >= 500 ? Verdict::try_again : Verdict::refused,
          .status = status,
          .problem = fmt::format("it answered {}{}{}", status, quote.empty() ? "" : " (" + quote + ")",
                                 advice_for(status)),
          .retry_after = std::chrono::seconds(seconds)};
}

Reply judge_failure(const net::Answer& answer) {
  switch (answer.failure.value_or(net::Failure::cut_short)) {
    case net::Failure::bad_url:
    case net::Failure::no_connection:
      return {.verdict = Verdict::unreachable,
              .problem = "no connection could be made. Check the URL and that the server runs"};
    case net::Failure::no_handshake:
      return {.verdict = Verdict::unreachable,
              .problem = "the TLS handshake failed. Check that the server speaks HTTPS"};
    case net::Failure::unreadable_certificates:
      return {
          .verdict = Verdict::misconfigured,
          .problem = "the trusted certificates cannot be loaded. Name a PEM file with the ca-file option"};
    case net::Failure::untrusted:
      return {.verdict = Verdict::misconfigured,
              .problem = fmt::format(
                  "its certificate is not trusted ({}). Name its authority with the ca-file option",
                  answer.cause)};
    default:
      return {
          .verdict = Verdict::try_again,
          .problem = "it did not answer in time, or closed the connection, but may have stored the upload"};
  }
}

}  // namespace

PushClient::PushClient(PushOptions options, const Warn& warn) : options_(std::move(options)) {
  if (options_.url.find('@') != std::string::npos) {
    throw Error(
        "the upload URL holds credentials, which other users could see. Put them in PPROFKIT_PUSH_USER "
        "and PPROFKIT_PUSH_PASSWORD");
  }
  std::string origin;
  std::string host;
  std::string port;
  std::string path;
  const RE2 url(
      R"((https?://(\[[0-9a-fA-F:]+\]|[\w.-]+)(?::(\d{1,5}))?)((?:/[\w.~%+-]+)*?)(?:/ingest|/push\.v1\.PusherService/Push)?/*)");
  if (!RE2::FullMatch(options_.url, url, &origin, &host, &port, &path) || std::stoi("0" + port) > 65535) {
    throw Error(fmt::format("'{}' is not a server's URL, such as http://localhost:4040",
                            options_.url.substr(0, options_.url.find('?'))));
  }
  url_ = origin + path;
  options_.tenant = net::read_secret({}, options_.tenant, "tenant");
  if (!options_.ca_file.empty()) {
    read_file(options_.ca_file);
  }
  const std::string bare_host = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  if (!read_credentials().secret.empty() && origin.starts_with("http:") && !net::is_loopback(bare_host)) {
    warn(fmt::format("credentials go to {} unencrypted; use https", origin));
  }
}

PushClient::Credentials PushClient::read_credentials() const {
  const std::string token = net::read_secret(options_.token_file, options_.token, "upload token");
  const std::string password = net::read_secret(options_.password_file, options_.password, "upload password");
  if (options_.user.empty() != password.empty()) {
    throw Error("basic credentials need both PPROFKIT_PUSH_USER and PPROFKIT_PUSH_PASSWORD (or its file)");
  }
  if (!token.empty() && !password.empty()) {
    throw Error("both a token and a password are set for uploads; unset one");
  }
  if (!password.empty()) {
    return {net::basic_authorization(options_.user, password), password};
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
  const net::Answer answer = http_.send({.url = url_ + upload.target,
                                         .headers = {{"Content-Type", upload.content_type},
                                                     {"Connect-Protocol-Version", "1"},
                                                     {"Authorization", credentials.authorization},
                                                     {"X-Scope-OrgID", options_.tenant}},
                                         .body = upload.body,
                                         .timeout = options_.timeout,
                                         .longest_answer = longest_answer});
  // The status decides, even if the rest of the answer was lost.
  if (answer.status < 200) {
    return judge_failure(answer);
  }
  const std::string encoded = credentials.authorization.substr(credentials.authorization.find(' ') + 1);
  return judge_answer(answer, quote_answer(answer.body, {encoded, credentials.secret}));
}

}  // namespace pprofkit::exports
