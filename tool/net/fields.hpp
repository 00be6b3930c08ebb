#pragma once

#include <strings.h>

#include <map>
#include <string>

namespace pprofkit::net {

struct IgnoringCase {
  bool operator()(const std::string& a, const std::string& b) const {
    return ::strcasecmp(a.c_str(), b.c_str()) < 0;
  }
};

// The headers of a message, or the parameters of a query.
template <class Order>
struct Fields : std::map<std::string, std::string, Order> {
  using std::map<std::string, std::string, Order>::map;

  // "" if absent.
  std::string get(const std::string& name) const { return this->contains(name) ? this->at(name) : ""; }
};

using Headers = Fields<IgnoringCase>;
using Parameters = Fields<std::less<>>;

}  // namespace pprofkit::net
