#include "base/repeated_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include <pprofkit/profile/error.hpp>

namespace pprofkit::base {
namespace {

[[noreturn]] void cannot_keep_input(int error) {
  throw Error(std::string("cannot keep standard input for the next run: ") + std::strerror(error) +
              ". Give it as a file, with <.");
}

// Returns false if `stopped` became readable first.
bool wait_until_ready(int descriptor, short event, int stopped) {
  std::array<pollfd, 2> waits{{{descriptor, event, 0}, {stopped, POLLIN, 0}}};
  return poll(waits.data(), waits.size(), -1) > 0 && waits[1].revents == 0;
}

}  // namespace

RepeatedInput::RepeatedInput() : file_start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  if (file_start_ >= 0 || errno != ESPIPE || isatty(STDIN_FILENO) != 0) {
    return;
  }
  kept_.reset(std::tmpfile());
  stream_ = kept_ ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
  if (stream_ < 0) {
    cannot_keep_input(errno);
  }
  fcntl(fileno(kept_.get()), F_SETFD, FD_CLOEXEC);
}

RepeatedInput::~RepeatedInput() {
  feeder_ = {};
  if (stream_ >= 0) {
    dup2(stream_, STDIN_FILENO);
    close(stream_);
  }
}

void RepeatedInput::rewind() {
  if (stream_ < 0) {
    lseek(STDIN_FILENO, file_start_, SEEK_SET);
    return;
  }
  feeder_ = {};
  std::array<int, 2> ends{};
  if (error_ != 0 || pipe2(ends.data(), O_CLOEXEC) != 0) {
    cannot_keep_input(error_ != 0 ? error_ : errno);
  }
  dup2(ends[0], STDIN_FILENO);
  close(ends[0]);
  fcntl(ends[1], F_SETFL, O_NONBLOCK);
  feeder_ = std::jthread([this, pipe = ends[1]](const std::stop_token& stop) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    feed(stop, pipe);
    close(pipe);
  });
}

void RepeatedInput::feed(const std::stop_token& stop, int pipe) {
  const int kept = fileno(kept_.get());
  const int stopped = eventfd(0, EFD_CLOEXEC);
  {
    const std::stop_callback wake(stop, [stopped] { eventfd_write(stopped, 1); });
    std::array<char, 65536> block;
    for (off_t sent = 0; wait_until_ready(pipe, POLLOUT, stopped);) {
      ssize_t count = pread(kept, block.data(), block.size(), sent);
      if (count > 0) {
        sent += std::max<ssize_t>(write(pipe, block.data(), count), 0);
        continue;
      }
      count = wait_until_ready(stream_, POLLIN, stopped) ? read(stream_, block.data(), block.size()) : 0;
      if (count <= 0) {
        break;
      }
      if (const ssize_t written = pwrite(kept, block.data(), count, sent); written != count) {
        error_ = written < 0 ? errno : ENOSPC;
        break;
      }
    }
  }
  close(stopped);
}

}  // namespace pprofkit::base
