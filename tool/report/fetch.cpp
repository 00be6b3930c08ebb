#include "report/fetch.hpp"

#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/limits.hpp>

#include <fmt/core.h>
#include <httplib.h>

#include <charconv>
#include <cstdlib>
#include <map>

#include "base/format.hpp"
#include "report/shortened.hpp"

namespace pprofkit::report {
namespace {

struct Url {
  std::string origin;
  std::string credentials;
  std::string path;
  std::vector<std::string> parameters;
};

Url split_url(const std::string& text) {
  const std::string whole = text.substr(0, text.find('#'));
  const std::size_t authority = whole.find("://") + 3;
  const std::size_t query = std::min(whole.find('?', authority), whole.size());
  const std::size_t path = std::min(whole.find('/', authority), query);
  const std::size_t at = whole.substr(0, path).rfind('@');
  const std::size_t host = at == std::string::npos ? authority : at + 1;
  return {whole.substr(0, authority) + whole.substr(host, path - host),
          host == authority ? "" : whole.substr(authority, at - authority),
          query - path <= 1 ? "/debug/pprof/profile" : whole.substr(path, query - path),
          base::split(whole.substr(std::min(query + 1, whole.size())), '&')};
}

std::string decode_percents(const std::string& text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char* const digits = text.data() + at + 1;
    unsigned char byte = 0;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[at];
    at += is_escape ? 2 : 0;
  }
  return plain;
}

constexpr std::string_view seconds_parameter = "seconds=";

std::chrono::nanoseconds timeout_for(const Url& url, const FetchOptions& options) {
  // Servers profile for 30 s unless they are told otherwise.
  long seconds = 40;
  for (const std::string& parameter : url.parameters) {
    if (parameter.starts_with(seconds_parameter)) {
      seconds =
          std::clamp(std::strtol(parameter.c_str() + seconds_parameter.size(), nullptr, 10), 10L, 86'400L);
    }
  }
  return options.timeout.value_or(std::chrono::seconds(seconds * 3 / 2 + 5));
}

std::string explain(httplib::Error error) {
  switch (error) {
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout:
      return "cannot connect; check the address, and that the program is serving profiles";
    case httplib::Error::Read:
      return "the answer was cut short or did not come in time; --timeout allows longer";
    case httplib::Error::SSLConnection:
      return "the TLS handshake failed; the server may speak plain http";
    case httplib::Error::SSLServerVerification:
      return "the server's certificate is not trusted; name its authority's in SSL_CERT_FILE";
    case httplib::Error::Canceled:
      return fmt::format("the answer is past the limit of {} bytes", profile::limits::input_bytes);
    default:
      return "the request failed (" + httplib::to_string(error) + ")";
  }
}

struct Answer {
  int status = 0;
  std::string location;
  std::string body;
};

Answer send(const Url& url, const char* method, const std::string& body, const FetchOptions& options) {
  httplib::Client client(url.origin);
  if (!client.is_valid()) {
    throw Error("the address is not valid; give http://HOST:PORT/PATH");
  }
  const auto timeout = std::chrono::duration_cast<std::chrono::microseconds>(timeout_for(url, options));
  client.set_connection_timeout(std::min<std::chrono::microseconds>(timeout, std::chrono::seconds(30)));
  client.set_read_timeout(timeout);
  client.set_url_encode(false);
  // gunzip() bounds the memory that an answer takes; httplib's would not do so as early.
  client.set_decompress(false);
  if (!url.credentials.empty()) {
    const std::size_t colon = std::min(url.credentials.find(':'), url.credentials.size());
    client.set_basic_auth(
        decode_percents(url.credentials.substr(0, colon)),
        decode_percents(url.credentials.substr(std::min(colon + 1, url.credentials.size()))));
  }

  std::string answer;
  httplib::Request message;
  message.method = method;
  message.path = url.path + (url.parameters.empty() ? "" : "?" + base::join(url.parameters, "&"));
  message.set_header("Accept-Encoding", "identity");
  message.body = body;
  message.content_receiver = [&](const char* data, std::size_t size, std::uint64_t, std::uint64_t) {
    answer.append(data, size);
    return answer.size() <= profile::limits::input_bytes;
  };
  const httplib::Result result = client.send(message);
  if (!result) {
    throw Error(explain(result.error()));
  }
  return {result->status, result->get_header_value("Location"), std::move(answer)};
}

// The password is for the server that the user named, so it follows only there, or to the same with TLS.
Url redirected(const Url& from, const std::string& location) {
  const std::size_t authority = from.origin.find("//");
  std::string base;
  if (location.starts_with("//")) {
    base = from.origin.substr(0, authority);
  } else if (!is_url(location)) {
    const std::size_t kept = location.starts_with('?') ? std::string::npos : from.path.rfind('/') + 1;
    base = from.origin + (location.starts_with('/') ? "" : from.path.substr(0, kept));
  }
  Url to = split_url(base + location);
  if (to.origin == from.origin || to.origin == "https:" + from.origin.substr(authority)) {
    to.credentials = from.credentials;
  }
  return to;
}

// Redirects are followed here because httplib would send the password to wherever they lead.
std::string request(Url url, const char* method, const std::string& body, const FetchOptions& options) {
  constexpr int max_redirects = 10;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    Answer answer = send(url, method, body, options);
    if (answer.status == 200) {
      return std::move(answer.body);
    }
    if (answer.status / 100 != 3 || answer.location.empty()) {
      const std::string reason = shortened(base::trim(answer.body), 200);
      throw Error(
          fmt::format("the server answered {}{}{}", answer.status, reason.empty() ? "" : ": ", reason));
    }
    url = redirected(url, answer.location);
  }
  throw Error(fmt::format("the server redirected more than {} times; check the address", max_redirects));
}

}  // namespace

bool is_url(std::string_view source) {
  return source.starts_with("http://") || source.starts_with("https://");
}

std::string public_url(const std::string& url) {
  const Url parts = split_url(url);
  return parts.origin + parts.path;
}

std::string fetch(const std::string& url, const FetchOptions& options) {
  Url parts = split_url(url);
  if (options.seconds) {
    std::erase_if(parts.parameters,
                  [](const std::string& text) { return text.starts_with(seconds_parameter); });
    parts.parameters.push_back(fmt::format("{}{}", seconds_parameter, *options.seconds));
  }
  return request(parts, "GET", "", options);
}

void symbolize_remotely(profile::Profile& profile, const std::string& url, const FetchOptions& options) {
  std::vector<std::string> addresses;
  for (const profile::Location& location : profile.locations) {
    if (location.lines.empty() && location.address != 0) {
      addresses.push_back(fmt::format("{:#x}", location.address));
    }
  }
  Url parts = split_url(url);
  if (addresses.empty() || parts.path.find("/pprof/") == std::string::npos) {
    return;
  }
  parts.path.replace(parts.path.rfind('/') + 1, std::string::npos, "symbol");
  parts.parameters.clear();
  std::map<std::uint64_t, std::string> names;
  for (const std::string& line :
       base::split(request(parts, "POST", base::join(addresses, "+"), options), '\n')) {
    char* end = nullptr;
    const std::uint64_t address = std::strtoull(line.c_str(), &end, 16);
    if (line.starts_with("0x") && !base::trim(end).empty()) {
      names[address] = base::trim(end);
    }
  }
  profile::Builder builder(profile);
  for (profile::Location& location : profile.locations) {
    if (const auto name = names.find(location.address); location.lines.empty() && name != names.end()) {
      location.lines = {{builder.add_function(name->second, name->second)}};
    }
  }
}

}  // namespace pprofkit::report
