#include "record/outside/interrupted_call.hpp"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include <fmt/core.h>

#include "record/proc_files.hpp"

namespace pprofkit::record {
namespace {

bool is_call_of(const BlockedCall& call, std::initializer_list<long> numbers) {
  return std::ranges::count(numbers, call.number) != 0;
}

// Those that signal(7) lists as failing after a stop, and their newer forms. Those on sockets do so if they
// have a timeout.
bool does_nothing_before_eintr(const BlockedCall& call) {
#if defined(__x86_64__)
  if (call.number == SYS_epoll_wait) {
    return true;
  }
#endif
  return is_call_of(call,
                    {SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,    SYS_semtimedop,
                     SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,  SYS_connect,
                     SYS_read,         SYS_readv,          SYS_preadv2,         SYS_recvfrom, SYS_recvmsg,
                     SYS_recvmmsg,     SYS_write,          SYS_writev,          SYS_pwritev2, SYS_sendto,
                     SYS_sendmsg,      SYS_sendmmsg,       SYS_sendfile,        SYS_splice});
}

// The one that it writes to, if it has two.
int descriptor_of(const BlockedCall& call) {
  return static_cast<int>(call.arguments[is_call_of(call, {SYS_copy_file_range, SYS_splice}) ? 2 : 0]);
}

// The thread may be stopped, so this must not wait for a file server.
struct statx file_of(pid_t tid, const BlockedCall& call) {
  struct statx status{};
  statx(AT_FDCWD, fmt::format("/proc/{}/fd/{}", tid, descriptor_of(call)).c_str(), AT_STATX_DONT_SYNC,
        STATX_TYPE, &status);
  return status;
}

bool reads_endless_source(pid_t tid, const BlockedCall& call) {
  if (!is_call_of(call, {SYS_read, SYS_readv, SYS_pread64, SYS_preadv})) {
    return call.number == SYS_getrandom;
  }
  const struct statx file = file_of(tid, call);
  // /dev/zero, /dev/full, /dev/random and /dev/urandom.
  const std::array devices{makedev(1, 5), makedev(1, 7), makedev(1, 8), makedev(1, 9)};
  return S_ISCHR(file.stx_mode) &&
         std::ranges::count(devices, makedev(file.stx_rdev_major, file.stx_rdev_minor)) != 0;
}

std::uint64_t message_flags(const BlockedCall& call) {
  if (is_call_of(call, {SYS_sendmsg, SYS_recvmsg})) {
    return call.arguments[2];
  }
  return is_call_of(call, {SYS_sendto, SYS_recvfrom}) ? call.arguments[3] : 0;
}

std::uint64_t size_of_pieces(pid_t tid, std::uint64_t address, std::uint64_t count) {
  std::vector<iovec> pieces(std::min<std::uint64_t>(count, IOV_MAX));
  read_remote_memory(tid, address, pieces.data(), pieces.size() * sizeof(iovec));
  std::uint64_t size = 0;
  for (const iovec& piece : pieces) {
    size += piece.iov_len;
  }
  return size;
}

}  // namespace

std::uint64_t size_of_transfer(pid_t tid, const BlockedCall& call) {
  if (is_call_of(call, {SYS_readv, SYS_preadv, SYS_writev})) {
    return size_of_pieces(tid, call.arguments[1], call.arguments[2]);
  }
  if (is_call_of(call, {SYS_sendmsg, SYS_recvmsg})) {
    msghdr message{};
    read_remote_memory(tid, call.arguments[1], &message, sizeof message);
    return size_of_pieces(tid, reinterpret_cast<std::uint64_t>(message.msg_iov), message.msg_iovlen);
  }
  if (is_call_of(call, {SYS_copy_file_range, SYS_splice})) {
    return call.arguments[4];
  }
  return call.arguments[call.number == SYS_getrandom ? 1 : call.number == SYS_sendfile ? 3 : 2];
}

bool can_be_cut_short(pid_t tid, const BlockedCall& call) {
  // Unlike a write, a copy within the kernel gives up after any piece, also when it goes to a disk.
  if (is_call_of(call, {SYS_sendfile, SYS_copy_file_range, SYS_splice}) &&
      S_ISREG(file_of(tid, call).stx_mode)) {
    return true;
  }
  const bool waits_for_all =
      is_call_of(call, {SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg, SYS_sendfile}) ||
      (message_flags(call) & MSG_WAITALL) != 0;
  if (!waits_for_all || (message_flags(call) & MSG_DONTWAIT) != 0) {
    return false;
  }
  const mode_t mode = file_of(tid, call).stx_mode;
  const std::uint64_t always_whole = S_ISFIFO(mode) ? PIPE_BUF : 1;
  if (!(S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode)) || size_of_transfer(tid, call) <= always_whole) {
    return false;
  }
  const std::string info = read_process_file(tid, fmt::format("fdinfo/{}", descriptor_of(call)));
  return (std::strtol(proc_field(info, "flags").c_str(), nullptr, 8) & O_NONBLOCK) == 0;
}

Damage damage_to(pid_t tid, const BlockedCall& call, std::int64_t result) {
  if (result == -EINTR && call.number >= 0) {
    return does_nothing_before_eintr(call) ? Damage::failed : Damage::lasting;
  }
  if (call.number < 0 || result <= 0 || static_cast<std::uint64_t>(result) >= size_of_transfer(tid, call)) {
    return Damage::none;
  }
  if (reads_endless_source(tid, call)) {
    return Damage::read_less;
  }
  return can_be_cut_short(tid, call) ? Damage::lasting : Damage::none;
}

#if defined(__x86_64__)

EndedCall repair_call(pid_t tid, const user_regs_struct& r) {
  const BlockedCall call{
      static_cast<long>(r.orig_rax), {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, r.rsp, r.rip};
  const Damage damage = damage_to(tid, call, static_cast<std::int64_t>(r.rax));
  if (damage == Damage::failed || damage == Damage::read_less) {
    // The kernel's own results. After the second, a signal with a handler still gives the program its EINTR.
    constexpr long restart_always = -513;
    constexpr long restart_unless_handled = -514;
    ptrace(PTRACE_POKEUSER, tid, offsetof(user_regs_struct, rax),
           damage == Damage::failed ? restart_unless_handled : restart_always);
  }
  return {call, damage};
}

#else

// The call's first argument has been overwritten by its result.
EndedCall repair_call(pid_t, const user_regs_struct&) {
  return {};
}

#endif

}  // namespace pprofkit::record
