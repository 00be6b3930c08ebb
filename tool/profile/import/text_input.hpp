#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The only way the text formats read their input.
namespace pprofkit::profile {

std::string_view trim_spaces(std::string_view text);

// Gives the lines that are not blank, without the spaces around them, whatever ends them.
class LineReader {
 public:
  explicit LineReader(std::string_view text) : rest_(text) {}

  std::optional<std::string_view> next();
  // Also passes over lines that start with '#'.
  std::optional<std::string_view> next_record();

  // These two are of the current line.
  bool starts_with_tab() const { return starts_with_tab_; }
  bool lacks_line_end() const { return lacks_line_end_; }
  // What follows it.
  std::string_view rest() const { return rest_; }

  // Throws an Error that quotes the current line.
  [[noreturn]] void fail(std::string_view expected) const;

 private:
  std::string_view rest_;
  std::string_view line_;
  std::size_t number_ = 0;
  bool starts_with_tab_ = false;
  bool lacks_line_end_ = false;
};

// Takes tokens from the front of a line, passing over spaces. A call that fails takes nothing.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool eat(std::string_view token);
  bool integer(std::int64_t& value);
  // With or without 0x.
  bool hex(std::uint64_t& value);
  std::string_view word();

  std::string_view rest() const { return trim_spaces(rest_); }
  bool at_end() const { return rest().empty(); }

 private:
  std::string_view rest_;
};

// For text with a UTF-16 byte order mark, as PowerShell and Notepad write it: the same text in UTF-8.
std::optional<std::string> decode_utf16(std::string_view bytes);

}  // namespace pprofkit::profile
