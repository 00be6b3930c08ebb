#pragma once

#include <string>
#include <string_view>

namespace pprofkit::net {

struct ListenAddress {
  std::string host = "127.0.0.1";
  int port = 0;  // 0: any free one.

  // As "127.0.0.1:6060" or "[::1]:6060".
  std::string text() const;
};

// HOST:PORT, [IPV6]:PORT, or :PORT and PORT for loopback. Throws Error.
ListenAddress parse_listen_address(std::string_view text);

// Whether every address of this host is on the loopback interface.
bool is_loopback(const std::string& host);

// Returns a listening socket, and fills in a port of 0. Throws Error.
int listen_on(ListenAddress& address);

}  // namespace pprofkit::net
