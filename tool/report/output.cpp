#include "report/output.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/text.hpp>

#include <iostream>
#include <vector>

#include "base/paths.hpp"
#include "report/load.hpp"

namespace pprofkit::report {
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

bool is_read_from(const std::filesystem::path& file, const std::filesystem::path& input) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!base::is_folder(input)) {
    return fs::equivalent(input, file, ignored);
  }
  const bool is_data =
      file.extension() == ".pprof" || file.extension() == ".pftrace" || file.filename() == "run.json";
  const fs::path folder = fs::canonical(file, ignored).parent_path();
  return is_data &&
         (fs::equivalent(input, folder, ignored) || fs::equivalent(input, folder.parent_path(), ignored));
}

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

void refuse_to_overwrite_input(const std::filesystem::path& output, std::vector<std::string> sources,
                               const LoadOptions& loading) {
  if (output == "-" || !base::is_file(output)) {
    return;
  }
  sources.insert(sources.end(), loading.bases.begin(), loading.bases.end());
  sources.push_back(loading.binary);
  for (const std::string& input : sources) {
    if (is_read_from(output, input)) {
      throw Error("the output would replace the input " + printable(output.string()) +
                  "; give -o another name");
    }
  }
}

}  // namespace pprofkit::report
