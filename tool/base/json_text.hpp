#pragma once

#include <string>
#include <string_view>
#include <utility>

// JSON is written a piece at a time, because a trace or a profile can be far larger as a tree in memory.
namespace pprofkit::base {

// Quoted; bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);
// null unless it is finite.
std::string json_number(double value);

// Prints nothing the first time, and its text after that.
class Separator {
 public:
  explicit Separator(std::string_view text = ",\n") : text_(text) {}

  std::string_view operator()() { return std::exchange(is_first_, false) ? "" : text_; }

 private:
  std::string_view text_;
  bool is_first_ = true;
};

}  // namespace pprofkit::base
