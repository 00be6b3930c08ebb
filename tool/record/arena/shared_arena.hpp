#pragma once

#include <string>

#include "shared/arena.hpp"

namespace pprofkit::record {

// Creates the arena and owns it. The thread that makes it must be the one that lives longest.
class SharedArena {
 public:
  explicit SharedArena(const shared::Settings& settings);
  SharedArena(const SharedArena&) = delete;
  SharedArena& operator=(const SharedArena&) = delete;
  ~SharedArena();

  shared::Arena& operator*() const { return *arena_; }
  shared::Arena* operator->() const { return arena_; }

  // The value of shared::session_variable.
  const std::string& address() const { return address_; }

  // Turns away new processes, and tells those that remain to stop.
  void close();

 private:
  int descriptor_ = -1;
  std::size_t size_ = 0;
  shared::Arena* arena_ = nullptr;
  std::string address_;
};

}  // namespace pprofkit::record
