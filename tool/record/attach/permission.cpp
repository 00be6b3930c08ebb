#include "record/attach/permission.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>

#include "record/descriptor.hpp"
#include "record/fast_sampling.hpp"
#include "record/proc_files.hpp"
#include "shared/perf_event.hpp"

namespace pprofkit::record {
namespace {

constexpr const char* perf_remedy =
    "sudo sysctl kernel.perf_event_paranoid=2, or in Docker --cap-add PERFMON, and leave PPROFKIT_PERF unset";

// A seccomp filter may answer a system call by killing its caller, so then a child tries it.
bool works(bool has_filter, bool (*attempt)()) {
  if (!has_filter) {
    return attempt();
  }
  const auto earlier = signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child == 0) {
    signal(SIGSYS, [](int) { _exit(1); });
    prctl(PR_SET_DUMPABLE, 0);
    _exit(attempt() ? 0 : 1);
  }
  int status = 1;
  const bool has_ended = child > 0 && waitpid(child, &status, 0) == child;
  signal(SIGCHLD, earlier);
  return has_ended && status == 0;
}

bool try_perf_event() {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_TASK_CLOCK;
  attributes.exclude_kernel = attributes.exclude_hv = attributes.inherit = attributes.inherit_thread = 1;
  return static_cast<bool>(Descriptor(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0)));
}

bool try_ptrace() {
  char byte = 0;
  char copy = 0;
  return ptrace(PTRACE_SEIZE, 0, nullptr, nullptr) != 0 && errno == ESRCH &&
         read_remote_memory(getpid(), reinterpret_cast<std::uint64_t>(&byte), &copy, 1);
}

std::uint64_t capabilities(const std::string& status, std::string_view set) {
  return std::strtoull(proc_field(status, set).c_str(), nullptr, 16);
}

std::string describe_process(pid_t pid) {
  return fmt::format("process {} ({})", pid, printable(read_process_file(pid, "comm")));
}

// One of a process's real, effective and saved ids that is not ours.
std::optional<unsigned> other_id(const std::string& ids, unsigned own) {
  std::istringstream words(ids);
  for (unsigned index = 0, id = 0; index < 3 && words >> id; ++index) {
    if (id != own) {
      return id;
    }
  }
  return std::nullopt;
}

// Another recorder traces a thread for only a moment.
std::string lasting_tracer(pid_t pid, pid_t tid) {
  pid_t tracer = 0;
  for (int look = 0; look < 20; ++look) {
    tracer = std::atoi(proc_field(read_thread_file(pid, tid, "status"), "TracerPid").c_str());
    if (tracer == 0) {
      return {};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return describe_process(tracer);
}

void check_is_process(pid_t pid) {
  const std::string status = read_process_file(pid, "status");
  if (status.empty() && (kill(pid, 0) == 0 || errno == EPERM)) {
    throw Error(fmt::format(
        "cannot attach to process {}: /proc does not show it. Run pprofkit with sudo, with /proc mounted.",
        pid));
  }
  if (status.empty()) {
    throw Error(
        fmt::format("there is no process {}. Find its id with pgrep NAME. A process in a container has "
                    "another id outside "
                    "it, which docker top shows.",
                    pid));
  }
  if (const pid_t owner = std::atoi(proc_field(status, "Tgid").c_str()); owner != pid) {
    throw Error(fmt::format("{} is a thread of {}. Use --pid {}, which records all of its threads.", pid,
                            describe_process(owner), owner));
  }
  constexpr std::int64_t kernel_thread_flag = 0x200000;
  constexpr int flags_field = 9;
  const char* problem = nullptr;
  Elf64_Ehdr header{};
  if (pid == getpid()) {
    problem = "it is this recorder";
  } else if ((stat_field(read_process_file(pid, "stat"), flags_field) & kernel_thread_flag) != 0) {
    problem = "it is a part of the kernel";
  } else if (proc_field(status, "State").starts_with('Z') && proc_field(status, "Threads") == "1") {
    problem = "it has ended";
  } else if (std::ifstream(fmt::format("/proc/{}/exe", live_thread(pid)))
                 .read(reinterpret_cast<char*>(&header), sizeof header) &&
             header.e_ident[EI_CLASS] == ELFCLASS32) {
    problem = "it is a 32-bit program";
  }
  if (problem != nullptr) {
    throw Error(fmt::format("cannot attach to {}: {}. Give the id of a 64-bit program that is running.",
                            describe_process(pid), problem));
  }
  if (!read_progress(pid, pid)) {
    throw Error(
        fmt::format("cannot attach to {}: this kernel does not give its threads' CPU time in "
                    "/proc/{}/schedstat. Start the "
                    "program with: pprofkit record -- COMMAND",
                    describe_process(pid), pid));
  }
}

TargetRights find_target_rights(pid_t pid) {
  const pid_t tid = live_thread(pid);
  const std::string status = read_thread_file(pid, tid, "status");
  const std::string memory = fmt::format("/proc/{}/mem", tid);
  TargetRights target{.name = describe_process(pid)};
  if (const auto user = other_id(proc_field(status, "Uid"), getuid())) {
    const passwd* entry = getpwuid(*user);
    target.other_user = "the user " + (entry != nullptr ? printable(entry->pw_name) : std::to_string(*user));
  } else if (const auto group = other_id(proc_field(status, "Gid"), getgid())) {
    target.other_user = fmt::format("the group {}", *group);
  }
  // The kernel gives root the files of a process that is not.
  struct stat owner{};
  target.is_dumpable = stat(memory.c_str(), &owner) != 0 || owner.st_uid == getuid();
  target.has_more_capabilities =
      (capabilities(status, "CapPrm") & ~capabilities(read_process_file(getpid(), "status"), "CapPrm")) != 0;
  target.may_read = !read_process_link(tid, "exe").empty() && !read_thread_file(pid, tid, "maps").empty();
  target.may_trace = static_cast<bool>(Descriptor(open(memory.c_str(), O_RDONLY | O_CLOEXEC)));
  target.tracer = lasting_tracer(pid, tid);
  return target;
}

std::string more_rights(const OwnRights& own) {
  return own.is_root && !own.may_trace_anyone
             ? "Give pprofkit the capability SYS_PTRACE; in Docker, with --cap-add SYS_PTRACE"
             : "Run pprofkit with sudo";
}

std::string explain_unreadable(const OwnRights& own, const TargetRights& target) {
  if (!own.may_trace_anyone && !target.other_user.empty()) {
    return fmt::format("it runs as {0}. {1}, or run it as that user.", target.other_user, more_rights(own));
  }
  if (!own.may_trace_anyone && !target.is_dumpable) {
    return fmt::format(
        "it is not dumpable, as happens when a program changes its user or clears PR_SET_DUMPABLE. {}, or "
        "have the program call prctl(PR_SET_DUMPABLE, 1).",
        more_rights(own));
  }
  if (!own.may_trace_anyone) {
    return fmt::format(
        "{}. {}.",
        target.has_more_capabilities
            ? "it has capabilities that pprofkit lacks"
            : "it is not dumpable, is in another user namespace, or has a security module's protection",
        more_rights(own));
  }
  return "it is outside this user namespace, or a security module such as AppArmor or SELinux protects it. "
         "Run "
         "pprofkit with sudo on the host; in Docker, add --security-opt apparmor=unconfined.";
}

std::string explain_untraceable(const OwnRights& own, const TargetRights& target) {
  if (!own.has_ptrace) {
    return "a seccomp filter forbids ptrace here, as in some containers. In Docker, add --cap-add "
           "SYS_PTRACE.";
  }
  if (own.yama_scope >= 3) {
    return "Yama forbids all tracing (kernel.yama.ptrace_scope is 3). Set it to 0 in /etc/sysctl.d and "
           "restart "
           "the machine.";
  }
  if (own.yama_scope > 0 && !own.may_trace_anyone) {
    return fmt::format(
        "Yama forbids tracing it (kernel.yama.ptrace_scope is {}). {}, or allow it with: sudo sysctl "
        "kernel.yama.ptrace_scope=0.",
        own.yama_scope, more_rights(own));
  }
  return explain_unreadable(own, target);
}

}  // namespace

OwnRights find_own_rights() {
  OwnRights own{.has_seccomp_filter = prctl(PR_GET_SECCOMP) != 0, .is_root = geteuid() == 0};
  own.has_perf_events =
      !shared::are_perf_events_switched_off() && works(own.has_seccomp_filter, try_perf_event);
  own.has_ptrace = works(own.has_seccomp_filter, try_ptrace);
  own.may_trace_anyone =
      (capabilities(read_process_file(getpid(), "status"), "CapEff") >> CAP_SYS_PTRACE & 1) != 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> own.yama_scope;
  return own;
}

std::optional<std::string> explain_refusal(const OwnRights& own, const TargetRights& target,
                                           bool wants_wall) {
  const std::string start = fmt::format("cannot attach to {}: ", target.name);
  if (!target.may_read) {
    return start + explain_unreadable(own, target);
  }
  if (!own.has_perf_events && !stops_are_harmless) {
    return start + fmt::format(
                       "perf events are refused, and this processor has no other safe way. Allow them "
                       "with: {}.",
                       perf_remedy);
  }
  if ((wants_wall || !own.has_perf_events) && !(own.has_ptrace && target.may_trace)) {
    return start + explain_untraceable(own, target) +
           (own.has_perf_events
                ? " --mode cpu works without that."
                : fmt::format(" With perf events, cpu mode works without that. Allow them with: {}.",
                              perf_remedy));
  }
  if (!own.has_perf_events && !target.tracer.empty()) {
    return start + fmt::format("{} is tracing it already. Detach that first, or allow perf events with: {}.",
                               target.tracer, perf_remedy);
  }
  return std::nullopt;
}

void plan_attaching(Options& options) {
  check_is_process(options.pid);
  const OwnRights own = find_own_rights();
  const TargetRights target = find_target_rights(options.pid);
  if (const auto refusal = explain_refusal(own, target, options.has(run::Mode::wall))) {
    check_is_process(options.pid);  // It may have ended meanwhile.
    throw Error(*refusal);
  }
  options.stops_threads = !own.has_perf_events;
  options.frequency_hz =
      std::min(options.asked_frequency_hz.value_or(usual_frequency_hz),
               std::max(own.has_perf_events ? highest_perf_frequency() : 0, usual_frequency_hz));
}

}  // namespace pprofkit::record
