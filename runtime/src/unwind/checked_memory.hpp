#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/system.hpp"
#include "unwind/machine.hpp"

namespace pprofkit::runtime {

// One walk's reads. The part of the thread's own stack that is in use is known to be there. For any other
// page, such as a fiber's or one that a wild pointer names, the kernel is asked first. Changes errno.
class CheckedMemory {
 public:
  explicit CheckedMemory(AddressRange thread_stack) : thread_stack_(thread_stack) {}

  // For the stack pointer of a frame that was running.
  void trust_above(Address sp) {
    constexpr std::size_t red_zone = 128;
    if (thread_stack_.contains(sp - red_zone) && thread_stack_.contains(sp)) {
      in_use_ = {sp - red_zone, thread_stack_.end() - (sp - red_zone)};
    }
  }

  bool read_word(Address address, Address& word) {
    if (!in_use_.contains(address) && !is_readable(address, sizeof word)) [[unlikely]] {
      return false;
    }
    std::memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
    return true;
  }

  // For a guessed address. Even a thread's own stack can hold a fiber's guard page.
  template <class Value>
  bool read_guess(Address address, Value& value) {
    if (!is_readable(address, sizeof value)) {
      return false;
    }
    std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
    return true;
  }

  // For up to a page.
  __attribute__((noinline)) bool is_readable(Address address, std::size_t size) {
    return has_page(address / page_size) && has_page((address + size - 1) / page_size);
  }

 private:
  static constexpr std::size_t page_size = 4096;
  static constexpr std::size_t pages_kept = 8;

  bool has_page(Address page) {
    Address& kept = readable_pages_[page % pages_kept];
    // The kernel reads the set of signals before it finds that there is no such operation.
    constexpr long no_operation = -1;
    if (page == 0 || (kept != page && (syscall(SYS_rt_sigprocmask, no_operation, page * page_size, nullptr,
                                               sizeof(std::uint64_t)) == 0 ||
                                       errno != EINVAL))) {
      return false;
    }
    kept = page;
    return true;
  }

  AddressRange thread_stack_;
  AddressRange in_use_{};
  Address readable_pages_[pages_kept] = {};
};

// For aligned words near an address that is known to be readable, whose own page needs no question.
class NearbyMemory {
 public:
  explicit NearbyMemory(Address known) : known_page_(known / page_size) {}

  bool read_word(Address address, Address& word) {
    if (address / page_size != known_page_ && !CheckedMemory({}).is_readable(address, sizeof word)) {
      return false;
    }
    known_page_ = address / page_size;
    word = *reinterpret_cast<const volatile Address*>(address);
    return true;
  }

 private:
  static constexpr std::size_t page_size = 4096;

  Address known_page_;
};

}  // namespace pprofkit::runtime
