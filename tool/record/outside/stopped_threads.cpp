#include "record/outside/stopped_threads.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <cstring>
#include <set>
#include <thread>

#include <fmt/core.h>

#include "record/outside/interrupted_call.hpp"
#include "record/proc_files.hpp"

namespace pprofkit::record {
namespace {

#if defined(__x86_64__)
constexpr int register_sets[] = {NT_PRSTATUS, NT_X86_XSTATE};
constexpr std::size_t stack_pointer_word = offsetof(user_regs_struct, rsp) / 8;
constexpr std::uint64_t red_zone = 128;
#else
constexpr int register_sets[] = {NT_PRSTATUS, NT_PRFPREG, NT_ARM_TLS};
constexpr std::size_t stack_pointer_word = offsetof(user_regs_struct, sp) / 8;
constexpr std::uint64_t red_zone = 0;
#endif

ThreadRegisters read_all_registers(pid_t tid) {
  ThreadRegisters registers;
  for (const int set : register_sets) {
    std::vector<std::uint64_t> words(2048);
    iovec room{words.data(), words.size() * 8};
    if (ptrace(PTRACE_GETREGSET, tid, set, &room) == 0) {
      registers.words.insert(registers.words.end(), words.data(), words.data() + room.iov_len / 8);
    }
  }
  registers.stack_pointer =
      registers.words.size() > stack_pointer_word ? registers.words[stack_pointer_word] - red_zone : 0;
  return registers;
}

void repair_call_of(pid_t tid) {
  user_regs_struct registers{};
  if (iovec room{&registers, sizeof registers}; ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) == 0) {
    repair_call(tid, registers);
  }
}

bool has_thread_ended(pid_t pid, pid_t tid) {
  const std::string status = read_thread_file(pid, tid, "stat");
  const std::size_t name_end = status.rfind(") ");
  return name_end == std::string::npos || status[name_end + 2] == 'Z' || status[name_end + 2] == 'X';
}

}  // namespace

StoppedThreads::StoppedThreads(pid_t pid, pid_t spared) {
  std::set<pid_t> seen{spared};
  // A thread may start another before it stops.
  for (std::size_t known = 0; known != seen.size() && failure_.empty();) {
    known = seen.size();
    for (const pid_t tid : list_threads(pid)) {
      if (failure_.empty() && seen.insert(tid).second) {
        stop(pid, tid);
      }
    }
  }
}

void StoppedThreads::stop(pid_t pid, pid_t tid) {
  if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) != 0) {
    const int error = errno;
    failure_ = has_thread_ended(pid, tid) ? "" : fmt::format("ptrace: {}", std::strerror(error));
    return;
  }
  ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (std::chrono::steady_clock::now() < deadline) {
    // The first thread's exit status is for whoever waits for the process.
    siginfo_t event{};
    const int result = waitid(P_PID, tid, &event, WSTOPPED | WNOHANG | __WALL | (tid != pid ? WEXITED : 0));
    if (result == 0 && event.si_pid != 0 && event.si_code == CLD_TRAPPED) {
      const bool is_at_signal = event.si_status >> 8 == 0;
      stops_.push_back({tid, is_at_signal ? event.si_status : 0});
      registers_.push_back(read_all_registers(tid));
      repair_call_of(tid);
      return;
    }
    if (result != 0 || event.si_pid != 0 || (tid == pid && has_thread_ended(pid, tid))) {
      return;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  failure_ = fmt::format("thread {} did not stop", tid);
}

StoppedThreads::~StoppedThreads() {
  for (const Stop& stop : stops_) {
    ptrace(PTRACE_DETACH, stop.tid, nullptr, static_cast<long>(stop.signal));
  }
}

}  // namespace pprofkit::record
