#pragma once

#include <filesystem>
#include <mutex>

#include "record/output/recording.hpp"

namespace pprofkit::record {

// The folder that a recording's files go to. If the one that was asked for cannot take them, they go to a new
// temporary folder, with one message, so that the run is not lost and earlier results stay whole.
class Output {
 public:
  explicit Output(const std::filesystem::path& wanted);

  std::filesystem::path folder() const;
  bool was_diverted() const;

  // All the files replace the earlier ones together, or none does.
  void write(const Results& results);
  // Throws Error rather than go to another folder.
  void write_in_place(const Results& results) const;

  // Into a new subfolder, which it returns.
  std::filesystem::path write_snapshot(const Results& results);

 private:
  // Throws if this has been done before, or there is no temporary folder either.
  void divert(const std::string& cause);

  mutable std::mutex mutex_;
  std::filesystem::path folder_;
  bool diverted_ = false;
};

}  // namespace pprofkit::record
