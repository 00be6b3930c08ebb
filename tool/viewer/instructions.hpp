#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include <pprofkit/profile/profile.hpp>

namespace pprofkit::load {
class CodeFiles;
}  // namespace pprofkit::load

namespace pprofkit::viewer {

// The machine code behind a page's profiles. Each instruction lists the rows of the set whose samples were in
// it, so the page can add up its cost under any filter. page/widgets/instructions.js describes the JSON.
class Instructions {
 public:
  Instructions() = default;
  explicit Instructions(std::shared_ptr<load::CodeFiles> files) : files_(std::move(files)) {}

  // The profile's samples must be the rows of the set with this name, in order.
  void add(const std::string& set, profile::Profile profile);

  // "null" if there is no such set. Any thread may call it.
  std::string json_of(const std::string& set, const std::string& function) const;

  // By the set's name, a space and the function's. The costliest are taken first, up to this many bytes.
  std::map<std::string, std::string> costliest(std::size_t limit) const;

 private:
  std::shared_ptr<load::CodeFiles> files_;
  std::map<std::string, profile::Profile> profiles_;
};

}  // namespace pprofkit::viewer
