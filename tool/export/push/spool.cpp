#include "export/push/spool.hpp"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <random>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/threads.hpp"

namespace pprofkit::exports {
namespace {

namespace fs = std::filesystem;

// -1 if another holds the file, or has sent and removed it.
int lock(const fs::path& file) {
  const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0 && (::flock(descriptor, LOCK_EX | LOCK_NB) != 0 || ::access(file.c_str(), F_OK) != 0)) {
    ::close(descriptor);
    return -1;
  }
  return descriptor;
}

std::string name_prefix(const std::string& destination) {
  return fmt::format("{:08x}-",
                     ::crc32_z(0, reinterpret_cast<const Bytef*>(destination.data()), destination.size()));
}

bool is_upload_name(const std::string& name) {
  static const RE2 pattern(R"([0-9a-f]{8}-\d{19}-[0-9a-f]{8}\.upload)", RE2::Latin1);
  return RE2::FullMatch(name, pattern);
}

std::int64_t size_of(const fs::path& file) {
  struct stat status{};
  return ::stat(file.c_str(), &status) == 0 ? status.st_size : 0;
}

}  // namespace

Spool::Claim::Claim(Spool& spool) {
  const auto take_from_backlog = [&] {
    for (; !spool.backlog_.empty(); spool.backlog_.pop_front()) {
      file_ = spool.folder_ / spool.backlog_.front();
      descriptor_ = lock(file_);
      if (descriptor_ >= 0) {
        return true;
      }
    }
    return false;
  };
  if (!take_from_backlog()) {
    spool.backlog_ = spool.names();
    take_from_backlog();
  }
}

Spool::Claim::~Claim() {
  if (descriptor_ >= 0) {
    ::close(descriptor_);
  }
}

std::optional<Upload> Spool::Claim::read() const {
  static const RE2 header(R"(pprofkit-upload 1\n(/[!-~]*)\n([ -~]+)\n(\d{1,9}) (\d{1,9})\n)", RE2::Latin1);
  const std::string bytes = read_file(file_);
  re2::StringPiece rest = bytes;
  Upload upload;
  std::size_t size = 0;
  if (!RE2::Consume(&rest, header, &upload.target, &upload.content_type, &upload.profile_bytes, &size) ||
      rest.size() != size) {
    return std::nullopt;
  }
  upload.body.assign(rest.data(), rest.size());
  return upload;
}

void Spool::Claim::remove() const {
  std::error_code error;
  fs::remove(file_, error);
  if (error) {
    throw Error(fmt::format("cannot remove {}: {}", file_.string(), error.message()));
  }
}

Spool::Spool(fs::path folder, const std::string& url, const std::string& tenant, std::int64_t max_bytes)
    : folder_(std::move(folder)), prefix_(name_prefix(url + "\n" + tenant)), max_bytes_(max_bytes) {}

std::deque<std::string> Spool::names() const {
  std::deque<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    std::string name = entry.path().filename();
    if (name.starts_with(prefix_) && is_upload_name(name)) {
      names.push_back(std::move(name));
    }
  }
  std::ranges::sort(names);
  return names;
}

std::int64_t Spool::count_for_others() const {
  std::int64_t count = 0;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    const std::string name = entry.path().filename();
    count += !name.starts_with(prefix_) && is_upload_name(name) ? 1 : 0;
  }
  return count;
}

std::int64_t Spool::add(const Upload& upload) {
  const std::string name =
      fmt::format("{}{:019}-{:08x}.upload", prefix_, base::unix_now_ns(), std::random_device()());
  const std::string bytes =
      fmt::format("pprofkit-upload 1\n{}\n{}\n{} {}\n{}", upload.target, upload.content_type,
                  upload.profile_bytes, upload.body.size(), upload.body);
  make_folder(folder_);
  write_file(folder_ / name, bytes);
  bytes_until_check_ -= static_cast<std::int64_t>(bytes.size());
  return bytes_until_check_ < 0 ? remove_oldest(name) : 0;
}

std::int64_t Spool::remove_oldest(const std::string& kept) {
  const std::deque<std::string> waiting = names();
  std::int64_t total = 0;
  std::int64_t removed = 0;
  for (auto name = waiting.rbegin(); name != waiting.rend(); ++name) {
    const fs::path file = folder_ / *name;
    total += size_of(file);
    const int descriptor = total > max_bytes_ && *name != kept ? lock(file) : -1;
    if (descriptor >= 0) {
      removed += ::unlink(file.c_str()) == 0 ? 1 : 0;
      ::close(descriptor);
    }
  }
  // Other processes may be using up the same room.
  constexpr std::int64_t most_sharers = 16;
  bytes_until_check_ = (max_bytes_ - total) / most_sharers;
  return removed;
}

}  // namespace pprofkit::exports
