#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace pprofkit::base {

enum class Stream : std::uint8_t { capture, inherit, discard };

// No shell is involved. A program name without a slash is looked up on our own PATH.
struct Command {
  std::vector<std::string> arguments;
  // Laid over our own environment; std::nullopt removes a variable.
  std::map<std::string, std::optional<std::string>> environment;
  std::filesystem::path directory;
  Stream output = Stream::capture;
  Stream errors = Stream::capture;
  // Standard input is `input`, unless one of the two below is set.
  std::string input;
  std::filesystem::path input_file;
  bool inherit_input = false;
  // Then Ctrl-C does not reach it, and Process::signal reaches its children too.
  bool own_process_group = false;
};

struct ProcessResult {
  int status = 0;  // As a shell gives it: the exit code, or 128 + signal.
  int signal = 0;
  std::string output;
  std::string errors;
  std::chrono::nanoseconds cpu{};  // With the children that it waited for.
};

// A child process, killed on destruction if it still runs. Captured streams go to files in memory, so the
// child never blocks on them.
class Process {
 public:
  // Throws Error if the program cannot be started.
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  // Does nothing once the process has been waited for.
  void signal(int number) const;

  ProcessResult wait();
  std::optional<ProcessResult> wait_for(std::chrono::milliseconds limit);

  // Lets it run on after this object is gone.
  void detach();

  // What has been captured so far.
  std::string output() const;
  std::string errors() const;

 private:
  class MemoryFile {
   public:
    MemoryFile();
    MemoryFile(const MemoryFile&) = delete;
    MemoryFile& operator=(const MemoryFile&) = delete;
    ~MemoryFile();

    int descriptor() const { return descriptor_; }
    void fill(const std::string& bytes) const;
    std::string contents() const;

   private:
    int descriptor_;
  };

  bool reap(int options);

  MemoryFile output_;
  MemoryFile errors_;
  pid_t pid_ = 0;
  bool own_process_group_;
  std::optional<ProcessResult> result_;
};

ProcessResult run_process(const Command& command);

}  // namespace pprofkit::base
