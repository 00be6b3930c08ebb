#include "base/output.hpp"

#include <pprofkit/profile/file.hpp>

#include <iostream>
#include <vector>

namespace pprofkit::base {
namespace {

class FileBuffer : public std::streambuf {
 public:
  explicit FileBuffer(const std::filesystem::path& file) : file_(file), buffer_(1 << 16) { restart(); }

  void commit() {
    drain();
    file_.commit();
  }

 private:
  void restart() { setp(buffer_.data(), buffer_.data() + buffer_.size()); }

  void drain() {
    file_.write({pbase(), pptr()});
    restart();
  }

  int_type overflow(int_type letter) override {
    drain();
    return traits_type::eq_int_type(letter, traits_type::eof()) ? 0
                                                                : sputc(traits_type::to_char_type(letter));
  }

  AtomicFile file_;
  std::vector<char> buffer_;
};

}  // namespace

void write_output(const std::filesystem::path& file, const std::function<void(std::ostream&)>& write) {
  if (file.empty() || file == "-") {
    write(std::cout);
    return;
  }
  FileBuffer buffer(file);
  std::ostream out(&buffer);
  // Otherwise the stream would swallow the Error of a full disk.
  out.exceptions(std::ios::badbit);
  write(out);
  buffer.commit();
}

}  // namespace pprofkit::base
