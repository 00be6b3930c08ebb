#include "record/supervise/child.hpp"

#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <map>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/environment.hpp"
#include "record/gperftools.hpp"
#include "shared/arena.hpp"

namespace pprofkit::record {
namespace {

namespace fs = std::filesystem;

std::string preload_path() {
  const fs::path library = base::own_prefix() / "lib" / "libpprofkit.so";
  const int descriptor = open(library.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    throw Error(
        fmt::format("cannot open {}: {}. Install pprofkit again.", library.string(), std::strerror(errno)));
  }
  // LD_PRELOAD splits at these and has no quoting, so the library is named by our descriptor.
  if (library.string().find_first_of(" :") != std::string::npos) {
    return fmt::format("/proc/{}/fd/{}", getpid(), descriptor);
  }
  close(descriptor);
  return library;
}

std::vector<std::string> program_environment(const Options& options, const std::string& session_address,
                                             const std::optional<std::string>& benchmark_report) {
  const auto prepended = [](const std::string& name, const std::string& first) {
    const std::optional<std::string> rest = base::environment_variable(name);
    return rest ? first + ":" + *rest : first;
  };
  static const std::string runtime = preload_path();
  const std::string preloads = runtime + (options.gperftools ? ":" + gperftools_preloads(options) : "");
  std::map<std::string, std::optional<std::string>> ours{
      {shared::session_variable, session_address},
      {shared::benchmark_variable, benchmark_report},
      {"LD_PRELOAD", prepended("LD_PRELOAD", preloads)},
      // The runtime passes every call on to the sanitizer, so it may come first.
      {"ASAN_OPTIONS", prepended("ASAN_OPTIONS", "verify_asan_link_order=0")}};
  if (options.gperftools) {
    ours.merge(gperftools_variables(options));
  }
  std::vector<std::string> environment;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!ours.contains({*variable, std::strcspn(*variable, "=")})) {
      environment.emplace_back(*variable);
    }
  }
  for (const auto& [name, value] : ours) {
    if (value) {
      environment.push_back(fmt::format("{}={}", name, *value));
    }
  }
  return environment;
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

bool is_statically_linked(const fs::path& program) {
  std::ifstream file(program, std::ios::binary);
  Elf64_Ehdr header{};
  if (!file.read(reinterpret_cast<char*>(&header), sizeof header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return false;
  }
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  Elf64_Phdr segment{};
  for (int index = 0; index < header.e_phnum && file.read(reinterpret_cast<char*>(&segment), sizeof segment);
       ++index) {
    if (segment.p_type == PT_INTERP) {
      return false;
    }
  }
  return true;
}

}  // namespace

Child::Child(const Options& options, const std::string& session_address,
             const std::optional<std::string>& benchmark_report) {
  const std::vector<std::string>& command = options.command;
  const std::vector<std::string> environment =
      program_environment(options, session_address, benchmark_report);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const int error = posix_spawnp(&pid_, command[0].c_str(), nullptr, nullptr, pointers_to(command).data(),
                                 pointers_to(environment).data());
  if (error != 0) {
    throw Error(fmt::format("cannot run {}: {}. Check the program's name and path.", command[0],
                            std::strerror(error)));
  }
  rusage own{};
  getrusage(RUSAGE_SELF, &own);
  inherited_kilobytes_ = own.ru_maxrss;
}

void Child::reap() {
  while (true) {
    int status = 0;
    rusage usage{};
    const pid_t ended = wait4(-1, &status, WNOHANG, &usage);
    if (ended <= 0) {
      has_children_ = ended == 0;
      return;
    }
    for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
      cpu_ns_ += time.tv_sec * 1'000'000'000 + time.tv_usec * 1000;
    }
    peak_kilobytes_ = std::max(peak_kilobytes_, usage.ru_maxrss);
    if (ended == pid_) {
      status_ = status;
    }
  }
}

void Child::signal(int number) const {
  if (is_running()) {
    kill(pid_, number);
  }
}

std::string explain_unrecorded(const std::string& program) {
  const fs::path path = base::find_program(program).value_or(program);
  std::error_code ignored;
  const fs::perms permissions = fs::status(path, ignored).permissions();
  const char* cause =
      "it did not load libpprofkit.so, or ended before it had. It must be a 64-bit program that uses glibc "
      "2.35 or later.";
  if (is_statically_linked(path)) {
    cause =
        "it is statically linked, so the runtime cannot be loaded into it. Link it without -static, or start "
        "it yourself and record it with --pid.";
  } else if (!ignored && (permissions & (fs::perms::set_uid | fs::perms::set_gid)) != fs::perms::none) {
    cause = "it is set-user-id or set-group-id, and such a program loads no profiler. Profile a plain copy.";
  }
  return fmt::format("nothing was recorded from {}: {}", program, cause);
}

}  // namespace pprofkit::record
