#pragma once

#include <thread>

#include "record/output/output.hpp"

namespace pprofkit::record {

// For as long as it lives, it writes the results so far from time to time, marked as incomplete. They are
// what is left if the recorder is killed.
class Checkpoints {
 public:
  Checkpoints(Recording& recording, Output& output);

  // For a program that waits for its files. No checkpoint with older results will replace them. Throws Error.
  void write_now();

 private:
  void work(const std::stop_token& stop);
  void write_checkpoint();

  Recording& recording_;
  Output& output_;
  std::mutex mutex_;
  std::jthread thread_;
};

}  // namespace pprofkit::record
