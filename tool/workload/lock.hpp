#pragma once

#include <filesystem>
#include <string>

namespace pprofkit::workload {

// Keeps two runs of one workload apart: they would share a port, files and a folder. Waits for the other.
class WorkloadLock {
 public:
  WorkloadLock(const std::filesystem::path& results_dir, const std::string& name);
  WorkloadLock(const WorkloadLock&) = delete;
  WorkloadLock& operator=(const WorkloadLock&) = delete;
  ~WorkloadLock();

 private:
  int descriptor_;
};

}  // namespace pprofkit::workload
