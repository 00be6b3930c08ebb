#include "net/address.hpp"

#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <vector>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

namespace pprofkit::net {
namespace {

union SocketAddress {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

std::vector<SocketAddress> resolve(const ListenAddress& address) {
  std::vector<SocketAddress> all;
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) == 0) {
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
      std::memcpy(&all.emplace_back(), entry->ai_addr, entry->ai_addrlen);
    }
    ::freeaddrinfo(found);
  }
  return all;
}

}  // namespace

std::string ListenAddress::text() const {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port);
}

ListenAddress parse_listen_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const std::string_view port = text.substr(colon + 1);
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), number);
  if (error != std::errc() || end != port.data() + port.size()) {
    throw Error(fmt::format("expected HOST:PORT such as 127.0.0.1:6060, not '{}'", text));
  }
  return {host.empty() ? ListenAddress().host : std::string(host), number};
}

bool is_loopback(const std::string& host) {
  const std::vector<SocketAddress> all = resolve({host});
  return !all.empty() && std::ranges::all_of(all, [](const SocketAddress& address) {
    return address.any.sa_family == AF_INET ? ntohl(address.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                                            : IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr) != 0;
  });
}

int listen_on(ListenAddress& address) {
  std::string cause = "no such host";
  for (SocketAddress& choice : resolve(address)) {
    const int listener = ::socket(choice.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int on = 1;
    socklen_t size = sizeof choice;
    if (listener >= 0 && ::setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        ::bind(listener, &choice.any, size) == 0 && ::listen(listener, SOMAXCONN) == 0 &&
        ::getsockname(listener, &choice.any, &size) == 0) {
      address.port = ntohs(choice.v4.sin_port);  // It lies at the same place for IPv6.
      return listener;
    }
    cause = std::generic_category().message(errno);
    ::close(listener);
  }
  throw Error(fmt::format("cannot listen on {}: {}. Choose another address, or port 0 for any free one",
                          address.text(), cause));
}

}  // namespace pprofkit::net
