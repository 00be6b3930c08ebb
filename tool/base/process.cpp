#include "base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include <pprofkit/profile/error.hpp>

namespace pprofkit::base {
namespace {

[[noreturn]] void fail(const std::string& what, int error) {
  throw Error(what + ": " + std::generic_category().message(error));
}

struct SpawnSettings {
  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};

  SpawnSettings() {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
  }
  ~SpawnSettings() {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  }

  void redirect(int target, Stream stream, int capture) {
    if (stream == Stream::capture) {
      posix_spawn_file_actions_adddup2(&actions, capture, target);
    } else if (stream == Stream::discard) {
      posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_WRONLY, 0);
    }
  }

  // The child must not inherit signals that we block, or the SIGPIPE that a server ignores.
  void reset_signals(bool own_process_group) {
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    const int group = own_process_group ? POSIX_SPAWN_SETPGROUP : 0;
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | group);
  }
};

std::vector<std::string> environment_for(const Command& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!command.environment.contains(text.substr(0, text.find('=')))) {
      entries.push_back(text);
    }
  }
  for (const auto& [name, value] : command.environment) {
    if (value) {
      entries.push_back(name + "=" + *value);
    }
  }
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1, nullptr);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    pointers[i] = const_cast<char*>(texts[i].c_str());
  }
  return pointers;
}

void check_paths(const Command& command) {
  if (command.arguments.empty()) {
    throw Error("cannot run an empty command");
  }
  for (const auto* path : {&command.directory, &command.input_file}) {
    if (!path->empty() && ::access(path->c_str(), F_OK) != 0) {
      const int error = errno;
      fail("cannot run " + command.arguments[0] + ": " + path->string(), error);
    }
  }
}

std::chrono::nanoseconds to_duration(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

}  // namespace

Process::MemoryFile::MemoryFile() : descriptor_(::memfd_create("pprofkit-stream", MFD_CLOEXEC)) {
  if (descriptor_ < 0) {
    fail("cannot create a file in memory", errno);
  }
  // Without it, two writers that share the descriptor can overwrite each other.
  ::fcntl(descriptor_, F_SETFL, O_APPEND);
}

Process::MemoryFile::~MemoryFile() {
  ::close(descriptor_);
}

void Process::MemoryFile::fill(const std::string& bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::write(descriptor_, bytes.data() + done, bytes.size() - done);
    if (count < 0) {
      fail("cannot write to a file in memory", errno);
    }
    done += count;
  }
  ::lseek(descriptor_, 0, SEEK_SET);
}

std::string Process::MemoryFile::contents() const {
  std::string bytes;
  std::array<char, 65536> block;
  ssize_t count = 0;
  while ((count = ::pread(descriptor_, block.data(), block.size(), static_cast<off_t>(bytes.size()))) > 0) {
    bytes.append(block.data(), count);
  }
  return bytes;
}

Process::Process(const Command& command) : own_process_group_(command.own_process_group) {
  check_paths(command);
  SpawnSettings settings;
  const MemoryFile input;
  if (!command.input_file.empty()) {
    posix_spawn_file_actions_addopen(&settings.actions, STDIN_FILENO, command.input_file.c_str(), O_RDONLY,
                                     0);
  } else if (!command.inherit_input) {
    input.fill(command.input);
    posix_spawn_file_actions_adddup2(&settings.actions, input.descriptor(), STDIN_FILENO);
  }
  settings.redirect(STDOUT_FILENO, command.output, output_.descriptor());
  settings.redirect(STDERR_FILENO, command.errors, errors_.descriptor());
  if (!command.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&settings.actions, command.directory.c_str());
  }
  settings.reset_signals(own_process_group_);

  const std::vector<std::string> environment = environment_for(command);
  const int error =
      ::posix_spawnp(&pid_, command.arguments[0].c_str(), &settings.actions, &settings.attributes,
                     pointers_to(command.arguments).data(), pointers_to(environment).data());
  if (error != 0) {
    fail("cannot run " + command.arguments[0], error);
  }
}

Process::~Process() {
  if (!result_) {
    signal(SIGKILL);
    while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
}

void Process::signal(int number) const {
  if (!result_) {
    ::kill(own_process_group_ ? -pid_ : pid_, number);
  }
}

bool Process::reap(int options) {
  if (result_) {
    return true;
  }
  int status = 0;
  rusage usage{};
  const pid_t ended = ::wait4(pid_, &status, options, &usage);
  if (ended < 0 && errno != EINTR) {
    const int error = errno;
    detach();
    fail("cannot wait for process " + std::to_string(pid_), error);
  }
  if (ended <= 0) {
    return false;
  }
  const int signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  result_ = ProcessResult{.status = signal_number != 0 ? 128 + signal_number : WEXITSTATUS(status),
                          .signal = signal_number,
                          .output = output(),
                          .errors = errors(),
                          .cpu = to_duration(usage.ru_utime) + to_duration(usage.ru_stime)};
  return true;
}

ProcessResult Process::wait() {
  while (!reap(0)) {
  }
  return *result_;
}

std::optional<ProcessResult> Process::wait_for(std::chrono::milliseconds limit) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (auto pause = 1ms; !reap(WNOHANG) && std::chrono::steady_clock::now() < deadline;) {
    std::this_thread::sleep_for(pause);
    pause = std::min(pause * 2, 20ms);
  }
  return result_;
}

void Process::detach() {
  result_.emplace();
}

std::string Process::output() const {
  return output_.contents();
}

std::string Process::errors() const {
  return errors_.contents();
}

ProcessResult run_process(const Command& command) {
  return Process(command).wait();
}

}  // namespace pprofkit::base
