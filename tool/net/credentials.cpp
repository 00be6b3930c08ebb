#include "net/credentials.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <strings.h>

#include <algorithm>
#include <cctype>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/format.hpp"

namespace pprofkit::net {

std::string read_secret(const std::filesystem::path& file, const std::string& text, std::string_view what) {
  constexpr std::size_t longest_file = 16384;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string secret = file.empty() ? text : read_file(file, longest_file);
  if (secret.starts_with(byte_order_mark)) {
    secret.erase(0, byte_order_mark.size());
  }
  secret = std::string(base::trim(secret));
  const std::string source = file.empty() ? "" : " in " + file.string();
  if (!file.empty() && secret.empty()) {
    throw Error(fmt::format("the {}{} is empty", what, source));
  }
  if (std::ranges::any_of(secret, [](unsigned char c) { return std::iscntrl(c); })) {
    throw Error(fmt::format("the {}{} must be one line, with no control characters", what, source));
  }
  return secret;
}

std::string basic_authorization(const std::string& user, const std::string& password) {
  const std::string plain = user + ":" + password;
  std::string encoded(plain.size() * 2 + 4, '\0');
  encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                 reinterpret_cast<const unsigned char*>(plain.data()),
                                 static_cast<int>(plain.size())));
  return "Basic " + encoded;
}

bool same_authorization(const std::string& given, const std::string& expected) {
  const std::size_t scheme = expected.find(' ');
  return given.size() == expected.size() && ::strncasecmp(given.c_str(), expected.c_str(), scheme) == 0 &&
         CRYPTO_memcmp(given.data() + scheme, expected.data() + scheme, given.size() - scheme) == 0;
}

}  // namespace pprofkit::net
