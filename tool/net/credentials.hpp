#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace pprofkit::net {

// The file's one line, if a file is named; else `text`. Throws an Error, which never quotes the secret, if it
// could not stand in a header.
std::string read_secret(const std::filesystem::path& file, const std::string& text, std::string_view what);

// The value of an Authorization header.
std::string basic_authorization(const std::string& user, const std::string& password);

// Compares two values of that header: the scheme in any case, and the secret in the same time wherever it
// differs.
bool same_authorization(const std::string& given, const std::string& expected);

}  // namespace pprofkit::net
