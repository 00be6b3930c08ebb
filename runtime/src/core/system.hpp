#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include <pprofkit/detail/text.hpp>

// The runtime links no C++ library and never calls malloc; these are what it uses instead.

#define PPROFKIT_EXPORT extern "C" __attribute__((visibility("default")))

namespace pprofkit::runtime {

using detail::Digits;

inline constexpr auto relaxed = std::memory_order_relaxed;

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

// Looks a symbol up without leaving an error for the program's next dlerror().
void* find_symbol(void* library, const char* name);

// For a counter with one writer, which needs no locked instruction.
template <class Integer>
void add_unshared(std::atomic<Integer>& counter, Integer amount) {
  counter.store(counter.load(relaxed) + amount, relaxed);
}

inline std::uint64_t mix(std::uint64_t left, std::uint64_t right) {
  const auto product = static_cast<__uint128_t>(left ^ 0x9e3779b97f4a7c15) * (right ^ 0xd1b54a32d192ed03);
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

struct AddressRange {
  std::uintptr_t start;
  std::size_t size;

  bool contains(std::uintptr_t address) const { return address - start < size; }
  std::uintptr_t end() const { return start + size; }
};

// Zeroed memory, or a file's, shared; null if there is none. It does not count as the program's locked
// memory.
void* map_memory(std::size_t size, int file = -1);
extern std::atomic<bool> new_mappings_are_locked;  // The program has asked mlockall for that.

// The start of the loaded file that holds an address, or null.
const void* module_of(const void* address);

void pause_briefly(long ns = 200'000);

// Joins the parts into a NUL-terminated buffer. Returns false if they were cut.
bool join_text(char* buffer, std::size_t capacity, std::initializer_list<const char*> parts);

// One line on standard error. Safe in a signal handler.
void complain(std::initializer_list<const char*> parts);

}  // namespace pprofkit::runtime
