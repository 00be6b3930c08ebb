#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>

#include "export/push/options.hpp"

namespace pprofkit::exports {

// Uploads that wait on disk, for this process or a later one. Processes may share the folder.
// Of one object, one thread may add while another claims.
//
// Each is one file, <destination>-<time>-<random>.upload, of four lines and then the body: "pprofkit-upload
// 1", the target, the content type, and the sizes of the profile and of the body. <destination> is a hash of
// the server's URL and the tenant, so what was meant for one never goes to another. Files of any other name
// are never touched.
class Spool {
 public:
  // The oldest upload that nobody else is sending, locked for as long as this lives.
  class Claim {
   public:
    explicit Claim(Spool& spool);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    explicit operator bool() const { return descriptor_ >= 0; }
    const std::filesystem::path& file() const { return file_; }
    // Nothing if the file is damaged.
    std::optional<Upload> read() const;
    void remove() const;

   private:
    std::filesystem::path file_;
    int descriptor_ = -1;
  };

  Spool(std::filesystem::path folder, const std::string& url, const std::string& tenant,
        std::int64_t max_bytes);

  // Returns how many of the oldest uploads it removed to stay within its size. Throws Error.
  std::int64_t add(const Upload& upload);

  std::int64_t count() const { return static_cast<std::int64_t>(names().size()); }
  // How many uploads wait here for another URL or tenant.
  std::int64_t count_for_others() const;
  const std::filesystem::path& folder() const { return folder_; }

 private:
  // Oldest first.
  std::deque<std::string> names() const;
  std::int64_t remove_oldest(const std::string& kept);

  std::filesystem::path folder_;
  std::string prefix_;
  std::int64_t max_bytes_;

  // After a long outage the folder holds thousands of files, so it is not listed for every upload.
  std::deque<std::string> backlog_;
  std::int64_t bytes_until_check_ = 0;
};

}  // namespace pprofkit::exports
