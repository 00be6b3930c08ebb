#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace pprofkit::record {

// A file that is worth reading before it is complete. An earlier file of its name stays until publish(). One
// thread may append while another publishes. Failures throw Error.
class GrowingFile {
 public:
  explicit GrowingFile(const std::filesystem::path& name);
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  ~GrowingFile();

  void append(std::string_view bytes);
  std::int64_t size() const { return size_; }
  // Cuts up to half of it from its end, to make room for other files.
  void give_back(std::int64_t bytes);

  // Under its own name it goes on growing. Any other name gets a copy.
  void publish(const std::filesystem::path& name);
  bool is_published() const { return location_ == name_; }

 private:
  std::filesystem::path name_;
  std::filesystem::path location_;
  int descriptor_;
  std::int64_t size_ = 0;
};

}  // namespace pprofkit::record
