#include "record/collect/growing_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

namespace pprofkit::record {
namespace {

[[noreturn]] void fail_to_write(const std::filesystem::path& file, int error) {
  throw Error(fmt::format("cannot write {}: {}", file.string(), std::generic_category().message(error)));
}

}  // namespace

GrowingFile::GrowingFile(const std::filesystem::path& name)
    : name_(std::filesystem::weakly_canonical(name)),
      location_(name_.parent_path() /
                fmt::format(".pprofkit-{}-{}.tmp", getpid(), name_.filename().string())),
      descriptor_(open(location_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) {
    fail_to_write(name_, errno);
  }
}

GrowingFile::~GrowingFile() {
  close(descriptor_);
  if (!is_published()) {
    unlink(location_.c_str());
  }
}

void GrowingFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) {
      fail_to_write(name_, errno);
    }
    size_ += count;
    bytes.remove_prefix(count);
  }
}

void GrowingFile::give_back(std::int64_t bytes) {
  size_ -= std::min(bytes, size_ / 2);
  if (ftruncate(descriptor_, size_) != 0) {
    fail_to_write(name_, errno);
  }
}

void GrowingFile::publish(const std::filesystem::path& name) {
  std::error_code error;
  if (std::filesystem::weakly_canonical(name, error) != name_) {
    std::filesystem::copy_file(location_, name, error);
  } else if (std::filesystem::rename(location_, name_, error); !error) {
    location_ = name_;
  }
  if (error) {
    fail_to_write(name, error.value());
  }
}

}  // namespace pprofkit::record
