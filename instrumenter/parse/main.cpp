#include <algorithm>
#include <filesystem>
#include <iostream>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "parse/find_functions.hpp"

namespace {

constexpr int first_clang_with_cxx26 = 17;

// The folder is named for the version, which before LLVM 16 changes with every patch release.
std::string clang_headers() {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(PPROFKIT_CLANG_FOLDER, error)) {
    if (entry.path().filename().string().starts_with(PPROFKIT_CLANG_MAJOR) &&
        std::filesystem::exists(entry.path() / "include/stddef.h", error)) {
      return entry.path() / "include";
    }
  }
  throw pprofkit::Error("clang's own headers are not in " PPROFKIT_CLANG_FOLDER
                        " (on Debian, install libclang-common-" PPROFKIT_CLANG_MAJOR "-dev)");
}

}  // namespace

// With --check it only makes sure that it could parse.
int main(int count, char** words) {
  using namespace pprofkit::instrument;
  try {
    const std::string headers = clang_headers();
    if (count > 1 && std::string_view(words[1]) == "--check") {
      return 0;
    }
    ParseRequest request = decode_parse_request(pprofkit::read_standard_input());
    std::ranges::replace(request.arguments, std::string(clang_headers_placeholder), headers);
    if (std::stoi(PPROFKIT_CLANG_MAJOR) < first_clang_with_cxx26) {
      std::ranges::replace(request.arguments, std::string("-std=c++2c"), std::string("-std=c++2b"));
      std::ranges::replace(request.arguments, std::string("-std=gnu++2c"), std::string("-std=gnu++2b"));
    }
    std::cout << encode(find_functions(request));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
