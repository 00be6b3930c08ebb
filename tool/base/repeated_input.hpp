#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <thread>

namespace pprofkit::base {

// Gives each run of a program the same standard input, through our own, which the program inherits. A file is
// rewound. What comes from a pipe or a socket is kept in a temporary file, and read only as far as some run
// reads. A terminal is left alone.
class RepeatedInput {
 public:
  RepeatedInput();
  RepeatedInput(const RepeatedInput&) = delete;
  RepeatedInput& operator=(const RepeatedInput&) = delete;
  ~RepeatedInput();

  // Before each run, the first included. Throws Error if the last run's input could not be kept.
  void rewind();

 private:
  void feed(const std::stop_token& stop, int pipe);

  off_t file_start_;
  int stream_ = -1;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> kept_{nullptr, std::fclose};
  int error_ = 0;
  std::jthread feeder_;
};

}  // namespace pprofkit::base
