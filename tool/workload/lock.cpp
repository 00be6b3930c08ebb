#include "workload/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/terminal.hpp"

namespace pprofkit::workload {

namespace fs = std::filesystem;

WorkloadLock::WorkloadLock(const fs::path& results_dir, const std::string& name) {
  make_folder(results_dir);
  const fs::path file = results_dir / ".lock";
  descriptor_ = ::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    const int error = errno;
    throw Error("cannot write " + file.string() + ": " + std::generic_category().message(error));
  }
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    base::print_note("waiting for another run of " + name);
    ::flock(descriptor_, LOCK_EX);
  }
}

WorkloadLock::~WorkloadLock() {
  ::close(descriptor_);
}

}  // namespace pprofkit::workload
