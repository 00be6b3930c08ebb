#include "net/client.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/environment.hpp"

namespace pprofkit::net {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

struct Download {
  std::string& body;
  std::size_t limit;
};

std::size_t receive(const char* bytes, std::size_t /*one*/, std::size_t size, void* to) {
  const Download& download = *static_cast<Download*>(to);
  return download.body.append(bytes, size).size() <= download.limit ? size : 0;
}

// libcurl leaves OpenSSL's two variables to its caller. It caches certificates only if it is given no folder.
void set_trust(CURL* curl, const std::filesystem::path& ca_file) {
  const auto file = ca_file.empty() ? base::environment_variable("SSL_CERT_FILE") : ca_file.string();
  const auto folder = ca_file.empty() ? base::environment_variable("SSL_CERT_DIR") : std::nullopt;
  if (file) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, file->c_str());
  }
  if (folder || !file || !ca_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAPATH, folder ? folder->c_str() : nullptr);
  }
}

void set_timeout(CURL* curl, const Query& query) {
  using namespace std::chrono;
  const long limit = std::clamp<long>(ceil<milliseconds>(query.timeout).count(), 1, INT_MAX);
  if (query.timeout_is_for_silence) {
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, std::min(limit, 30'000L));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (limit + 999) / 1000);
  } else {
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, limit);
  }
}

Failure failure_of(CURL* curl, CURLcode code) {
  long bytes_sent = 0;
  curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &bytes_sent);
  switch (code) {
    case CURLE_URL_MALFORMAT:
      return Failure::bad_url;
    case CURLE_SSL_CONNECT_ERROR:
      return Failure::no_handshake;
    case CURLE_SSL_CACERT_BADFILE:
      return Failure::unreadable_certificates;
    case CURLE_PEER_FAILED_VERIFICATION:
      return Failure::untrusted;
    case CURLE_WRITE_ERROR:
      return Failure::too_long;
    default:
      return bytes_sent == 0 ? Failure::no_connection : Failure::cut_short;
  }
}

void read_head(CURL* curl, Answer& answer) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  answer.status = static_cast<int>(status);
  const char* redirect = nullptr;
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
  answer.redirect = redirect == nullptr ? "" : redirect;
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr;) {
    answer.headers.emplace(header->name, header->value);
  }
}

}  // namespace

std::string percent_encode(const std::string& text) {
  return CurlText(curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())), curl_free).get();
}

std::string percent_decode(const std::string& text) {
  return CurlText(curl_easy_unescape(nullptr, text.c_str(), 0, nullptr), curl_free).get();
}

Answer HttpClient::send(const Query& query) {
  if (!handle_) {
    handle_.reset(curl_easy_init(), curl_easy_cleanup);
  }
  CURL* const curl = handle_.get();
  Headers headers = query.headers;
  headers.insert({{"User-Agent", "pprofkit/" + std::string(base::version())},
                  {"Accept-Encoding", "identity"},
                  {"Expect", ""}});
  curl_slist* lines = nullptr;
  for (const auto& [name, value] : headers) {
    lines = curl_slist_append(lines, std::string(name).append(": ").append(value).c_str());
  }
  Answer answer;
  Download download{answer.body, query.longest_answer};
  std::array<char, CURL_ERROR_SIZE> cause{};
  curl_easy_setopt(curl, CURLOPT_URL, query.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  // If a reused connection dies, libcurl sends the request again without telling.
  curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause.data());
  if (query.body) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, query.body->data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(query.body->size()));
  }
  set_trust(curl, ca_file_);
  set_timeout(curl, query);

  const CURLcode code = curl_easy_perform(curl);
  read_head(curl, answer);
  if (code != CURLE_OK) {
    answer.failure = failure_of(curl, code);
    answer.cause = cause.data();
  }
  curl_easy_reset(curl);
  curl_slist_free_all(lines);
  // The next query reads the certificates again, in case they were the fault.
  if (answer.failure) {
    handle_.reset();
  }
  return answer;
}

}  // namespace pprofkit::net
