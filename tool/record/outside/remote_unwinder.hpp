#pragma once

#include <sys/types.h>

#include <memory>
#include <string_view>
#include <vector>

#include "record/catalog.hpp"

namespace pprofkit::record {

// Returns false with errno set unless all of it was read.
bool read_remote_memory(pid_t tid, std::uint64_t address, void* buffer, std::size_t size);

struct RemoteStack {
  std::vector<shared::Frame> frames;
  std::vector<std::string_view> innermost_functions;  // Valid until the next unwind.
};

// Walks the stacks of one process's blocked threads, with elfutils' libdw.
class RemoteUnwinder {
 public:
  explicit RemoteUnwinder(Catalog& catalog);
  RemoteUnwinder(const RemoteUnwinder&) = delete;
  RemoteUnwinder& operator=(const RemoteUnwinder&) = delete;
  ~RemoteUnwinder();

  RemoteStack unwind(pid_t tid, std::uint64_t stack_pointer, std::uint64_t program_counter);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace pprofkit::record
