#include "record/attach/stop_helper.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <numeric>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "record/proc_files.hpp"
#include "record/tick_clock.hpp"

namespace pprofkit::record {
namespace {

constexpr std::size_t max_stops_at_once = 128;

#if defined(__x86_64__)

// Fills in the stop, and has the kernel make the thread's call again if the stop has ended it.
void examine(ThreadStop& stop) {
  user_regs_struct r{};
  if (ptrace(PTRACE_GETREGS, stop.tid, nullptr, &r) != 0) {
    return;
  }
  constexpr unsigned code_segment_of_64_bits = 0x33;
  if (r.cs != code_segment_of_64_bits) {
    return;
  }
  const EndedCall ended = repair_call(stop.tid, r);
  stop.call = ended.call;
  stop.damage = ended.damage;
  stop.registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                    r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
  const iovec here{stop.stack.data(), stop.stack.size()};
  const iovec there{reinterpret_cast<void*>(r.rsp), stop.stack.size()};
  stop.stack_size = std::max<ssize_t>(process_vm_readv(stop.tid, &here, 1, &there, 1, 0), 0);
  stop.was_made = true;
}

#else

void examine(ThreadStop&) {}

#endif

// The helper process. It never waits for one thread, since others may be stopped meanwhile.
class Tracer {
 public:
  Tracer(pid_t pid, ThreadStop* stops, int socket) : pid_(pid), stops_(stops), socket_(socket) {
    sched_getaffinity(0, sizeof processors_, &processors_);
  }

  void serve() {
    // A thread that has not stopped by then is deep in the kernel.
    constexpr int patience_ms = 5000;
    sigset_t changes{};
    sigaddset(&changes, SIGCHLD);
    const Descriptor changed(signalfd(-1, &changes, SFD_NONBLOCK));
    while (changed && (socket_ >= 0 || !under_way_.empty())) {
      std::array<pollfd, 2> sources{{{changed.get(), POLLIN, 0}, {socket_, POLLIN, 0}}};
      if (poll(sources.data(), sources.size(), socket_ >= 0 ? -1 : patience_ms) == 0) {
        return;
      }
      if (signalfd_siginfo change{}; read(changed.get(), &change, sizeof change) > 0) {
        finish_stops();
      } else if (std::uint8_t index = 0; sources[1].revents != 0 && recv(socket_, &index, 1, 0) == 1) {
        begin_stop(index);
      } else if (sources[1].revents != 0) {
        socket_ = -1;
      }
    }
  }

 private:
  struct Begun {
    std::uint8_t index;
    std::int64_t turns;
  };

  void begin_stop(std::uint8_t index) {
    const pid_t tid = stops_[index].tid;
    keep_off_processor_of(tid);
    const std::optional<Progress> progress = read_progress(pid_, tid);
    if (progress && read_thread_file(pid_, tid, "syscall") == "running" &&
        ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) == 0) {
      ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
      under_way_[tid] = {index, progress->turns};
    } else {
      answer(index);
    }
  }

  // From the same processor, we would see the thread only where it gives that processor away.
  void keep_off_processor_of(pid_t tid) const {
    constexpr int processor_field = 39;
    const std::int64_t processor = stat_field(read_thread_file(pid_, tid, "stat"), processor_field);
    cpu_set_t others = processors_;
    CPU_CLR(processor, &others);
    if (processor == sched_getcpu() && under_way_.empty()) {
      sched_setaffinity(0, sizeof others, &others);
    }
  }

  void finish_stops() {
    siginfo_t change{};
    int status = 0;
    // Without WNOWAIT the kernel would forget the signal that a thread has stopped for, and it would be lost
    // if we were killed.
    while ((status = waitid(P_ALL, 0, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL)) == 0 &&
           change.si_pid != 0) {
      const pid_t tid = change.si_pid;
      const auto begun = under_way_.extract(tid);
      if (change.si_code != CLD_TRAPPED) {
        waitid(P_PID, tid, &change, WEXITED | WNOHANG | __WALL);  // Only then can its parent wait for it.
      } else {
        if (begun) {
          ThreadStop& stop = stops_[begun.mapped().index];
          examine(stop);
          stop.time = monotonic_now();
          stop.was_on_processor = read_progress(pid_, tid).value_or(Progress{}).turns == begun.mapped().turns;
        }
        const bool is_for_signal = change.si_status >> 8 == 0;
        ptrace(PTRACE_DETACH, tid, nullptr, static_cast<long>(is_for_signal ? change.si_status : 0));
      }
      if (begun) {
        answer(begun.mapped().index);
      }
    }
    // We trace nothing, so the rest are gone: an exec gives its thread another id.
    if (status != 0 && errno == ECHILD) {
      for (const auto& [tid, begun] : std::exchange(under_way_, {})) {
        answer(begun.index);
      }
    }
  }

  void answer(std::uint8_t index) const { send(socket_, &index, 1, MSG_NOSIGNAL | MSG_DONTWAIT); }

  pid_t pid_;
  ThreadStop* stops_;
  int socket_;
  cpu_set_t processors_{};
  std::map<pid_t, Begun> under_way_;
};

[[noreturn]] void become_helper(pid_t pid, ThreadStop* stops, int socket) {
  sigset_t all{};
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, "stack-copier");
  dup2(socket, 0);
  close_range(1, UINT32_MAX, 0);
  Tracer(pid, stops, 0).serve();
  _exit(0);
}

}  // namespace

StopHelper::StopHelper(pid_t pid)
    : stops_(static_cast<ThreadStop*>(mmap(nullptr, max_stops_at_once * sizeof(ThreadStop),
                                           PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))),
      unused_(max_stops_at_once) {
  std::iota(unused_.begin(), unused_.end(), 0);
  int ends[2] = {-1, -1};
  const bool is_ready =
      stops_ != MAP_FAILED && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
  socket_ = Descriptor(ends[0]);
  const Descriptor other_end(ends[1]);
  helper_ = is_ready ? fork() : -1;
  if (helper_ < 0) {
    throw Error(fmt::format("cannot start the process that copies stacks: {}. Check the limits in ulimit -a.",
                            std::strerror(errno)));
  }
  if (helper_ == 0) {
    become_helper(pid, stops_, other_end.get());
  }
}

StopHelper::~StopHelper() {
  socket_ = {};
  waitpid(helper_, nullptr, 0);
  munmap(stops_, max_stops_at_once * sizeof(ThreadStop));
}

bool StopHelper::request(pid_t tid) {
  if (unused_.empty()) {
    return false;
  }
  ThreadStop& stop = stops_[unused_.back()];
  stop.tid = tid;
  stop.was_made = false;
  if (send(socket_.get(), &unused_.back(), 1, MSG_NOSIGNAL | MSG_DONTWAIT) != 1) {
    return false;
  }
  unused_.pop_back();
  return true;
}

void StopHelper::collect_until(std::int64_t time, const std::function<void(const ThreadStop&)>& visit) {
  do {
    const std::int64_t left = std::max<std::int64_t>(time - monotonic_now(), 0);
    const timespec limit{left / 1'000'000'000, left % 1'000'000'000};
    pollfd answers{socket_.get(), POLLIN, 0};
    ppoll(&answers, 1, &limit, nullptr);
    for (std::uint8_t index = 0; recv(socket_.get(), &index, 1, MSG_DONTWAIT) == 1;) {
      visit(stops_[index]);
      unused_.push_back(index);
    }
    if ((answers.revents & POLLHUP) != 0) {
      socket_ = {};  // The helper has been killed, and will answer no more.
      for (std::size_t index = 0; index < max_stops_at_once; ++index) {
        if (std::ranges::count(unused_, index) == 0) {
          stops_[index].was_made = false;
          visit(stops_[index]);
        }
      }
    }
  } while (monotonic_now() < time);
}

}  // namespace pprofkit::record
