#include "record/outside/wait_reason.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <sstream>

namespace pprofkit::record {
namespace {

bool any_name_has(const std::vector<std::string_view>& functions, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(functions, [&](std::string_view name) {
    return std::ranges::any_of(parts, [&](const char* part) { return name.find(part) != name.npos; });
  });
}

std::string_view futex_reason(const BlockedCall& call, const std::vector<std::string_view>& functions) {
  constexpr std::uint64_t contended_mutex = 2;
  const int operation = static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK;
  const bool in_lock_function = any_name_has(functions, {"pthread_mutex", "pthread_rwlock", "lll_lock"});
  const bool is_lock = in_lock_function || operation == FUTEX_LOCK_PI ||
                       (operation == FUTEX_WAIT && call.arguments[2] == contended_mutex);
  return is_lock ? "lock" : "condition";
}

bool is_among(long number, std::initializer_list<long> numbers) {
  return std::ranges::find(numbers, number) != numbers.end();
}

// A wait with a timeout goes on as restart_syscall once its process has been stopped. Only these three do,
// and the registers still hold their arguments.
long restarted_call(const BlockedCall& call, const std::vector<std::string_view>& functions) {
  if (any_name_has(functions, {"nanosleep"})) {
    return SYS_nanosleep;
  }
  if (std::ranges::any_of(functions,
                          [](std::string_view name) { return name == "poll" || name.ends_with("__poll"); })) {
    return SYS_ppoll;
  }
  const bool is_futex = (static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
                        call.arguments[1] == FUTEX_WAIT_PRIVATE;
  return is_futex ? SYS_futex : SYS_restart_syscall;
}

}  // namespace

BlockedCall parse_blocked_call(const std::string& line) {
  BlockedCall call;
  std::istringstream words(line);
  words >> call.number >> std::hex;
  if (call.number >= 0) {
    for (std::uint64_t& argument : call.arguments) {
      words >> argument;
    }
  }
  words >> call.stack_pointer >> call.program_counter;
  return words ? call : BlockedCall{};
}

std::string_view wait_reason(const BlockedCall& call, const std::vector<std::string_view>& functions) {
  long number = call.number == SYS_restart_syscall ? restarted_call(call, functions) : call.number;
#if defined(__x86_64__)
  // Older calls that aarch64 never had.
  number = number == SYS_poll ? SYS_ppoll : number;
  number = number == SYS_select ? SYS_pselect6 : number;
  number = number == SYS_epoll_wait ? SYS_epoll_pwait : number;
  number = number == SYS_pause ? SYS_rt_sigsuspend : number;
  number = number == SYS_open ? SYS_openat : number;
#endif
  if (number == SYS_futex) {
    return futex_reason(call, functions);
  }
  const bool watches_nothing =
      (number == SYS_ppoll && call.arguments[1] == 0) || (number == SYS_pselect6 && call.arguments[0] == 0);
  if (watches_nothing ||
      is_among(number, {SYS_nanosleep, SYS_clock_nanosleep, SYS_rt_sigsuspend, SYS_rt_sigtimedwait})) {
    return "sleep";
  }
  if (is_among(number, {SYS_flock, SYS_fcntl, SYS_semop, SYS_semtimedop})) {
    return "lock";
  }
  constexpr long page_fault = -1;
  const bool is_io =
      is_among(number, {page_fault,       SYS_read,           SYS_write,           SYS_readv,
                        SYS_writev,       SYS_pread64,        SYS_pwrite64,        SYS_preadv,
                        SYS_pwritev,      SYS_preadv2,        SYS_pwritev2,        SYS_ppoll,
                        SYS_pselect6,     SYS_epoll_pwait,    SYS_epoll_pwait2,    SYS_accept,
                        SYS_accept4,      SYS_connect,        SYS_recvfrom,        SYS_recvmsg,
                        SYS_recvmmsg,     SYS_sendto,         SYS_sendmsg,         SYS_sendmmsg,
                        SYS_sendfile,     SYS_splice,         SYS_copy_file_range, SYS_fsync,
                        SYS_fdatasync,    SYS_sync,           SYS_syncfs,          SYS_msync,
                        SYS_openat,       SYS_close,          SYS_newfstatat,      SYS_statx,
                        SYS_getdents64,   SYS_ftruncate,      SYS_fallocate,       SYS_ioctl,
                        SYS_io_getevents, SYS_io_uring_enter, SYS_mq_timedreceive, SYS_mq_timedsend,
                        SYS_msgrcv,       SYS_msgsnd});
  return is_io ? "io" : "other";
}

}  // namespace pprofkit::record
