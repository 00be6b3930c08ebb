#include "load/fetch.hpp"

#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/limits.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "base/format.hpp"
#include "base/shortened.hpp"
#include "net/client.hpp"
#include "net/credentials.hpp"
#include "symbolize/symbolizer.hpp"

namespace pprofkit::load {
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

std::string explain(net::Failure failure) {
  switch (failure) {
    case net::Failure::bad_url:
      return "the address is not valid; give http://HOST:PORT/PATH";
    case net::Failure::no_connection:
      return "cannot connect; check the address, and that the program is serving profiles";
    case net::Failure::no_handshake:
      return "the TLS handshake failed; the server may speak plain http";
    case net::Failure::unreadable_certificates:
    case net::Failure::untrusted:
      return "the server's certificate is not trusted; name its authority's in SSL_CERT_FILE";
    case net::Failure::too_long:
      return fmt::format("the answer is past the limit of {} bytes", profile::limits::input_bytes);
    default:
      return "the answer was cut short or did not come in time; --timeout allows longer";
  }
}

std::string authorization_for(const std::string& credentials) {
  const std::size_t colon = credentials.find(':');
  const std::string password = colon == std::string::npos ? "" : credentials.substr(colon + 1);
  return credentials.empty() ? ""
                             : net::basic_authorization(net::percent_decode(credentials.substr(0, colon)),
                                                        net::percent_decode(password));
}

// With a body, it is a POST.
std::string request(Url url, const std::optional<std::string>& body, const FetchOptions& options) {
  constexpr int max_redirects = 10;
  net::HttpClient client;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    net::Answer answer = client.send(
        {.url = url.origin + url.path + (url.parameters.empty() ? "" : "?" + base::join(url.parameters, "&")),
         .headers = {{"Authorization", authorization_for(url.credentials)},
                     {"Content-Type", body ? "text/plain" : ""},
                     {limits_header, "off"}},
         .body = body,
         .timeout = timeout_for(url, options),
         .timeout_is_for_silence = true,
         .longest_answer = profile::limits::input_bytes});
    if (answer.failure) {
      throw Error(explain(*answer.failure));
    }
    if (answer.status == 200) {
      return std::move(answer.body);
    }
    if (!is_url(answer.redirect)) {
      const std::string reason = base::shortened(base::trim(answer.body), 200);
      throw Error(
          fmt::format("the server answered {}{}{}", answer.status, reason.empty() ? "" : ": ", reason));
    }
    // The password is for the server that the user named, so it follows only there, or to the same with TLS.
    const Url from = std::exchange(url, split_url(answer.redirect));
    if (url.origin == from.origin || url.origin == "https" + from.origin.substr(from.origin.find(':'))) {
      url.credentials = from.credentials;
    }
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
  return request(parts, std::nullopt, options);
}

void symbolize_remotely(profile::Profile& profile, const std::string& url, const FetchOptions& options) {
  std::vector<std::string> addresses;
  for (const profile::Location& location : profile.locations) {
    if (!symbolize::has_name(profile, location) && location.address != 0) {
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
  for (const std::string& line : base::split(request(parts, base::join(addresses, "+"), options), '\n')) {
    char* end = nullptr;
    const std::uint64_t address = std::strtoull(line.c_str(), &end, 16);
    if (line.starts_with("0x") && !base::trim(end).empty()) {
      names[address] = base::trim(end);
    }
  }
  profile::Builder builder(profile);
  for (profile::Location& location : profile.locations) {
    if (const auto name = names.find(location.address);
        name != names.end() && !symbolize::has_name(profile, location)) {
      location.lines = {{builder.add_function(name->second, name->second)}};
    }
  }
}

}  // namespace pprofkit::load
