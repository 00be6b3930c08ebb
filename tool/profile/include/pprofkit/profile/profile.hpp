#pragma once

#include <pprofkit/profile/tables.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A profile in memory: pprof's model, with positions in tables for ids. It is a plain value, to copy and to
// edit; builder.hpp is the easy way to fill one. To walk it:
//
//   for (const Sample sample : profile.samples) {
//     for (const LocationId location : sample.stack) {                   // leaf first
//       for (const Line& line : profile.locations[location].lines) {     // innermost inlined call first
//         use(profile.function_name(line.function), sample.values[column]);
namespace pprofkit::profile {

// A number on samples that were not taken at the profile's period: the mean bytes, nanoseconds or waits
// between them, or 1 for blocks that could not have been missed. It is there to tell their error, and no
// filter removes it.
inline constexpr std::string_view interval_label = "pprofkit::interval";

struct ValueType {
  std::string type;
  std::string unit;

  bool operator==(const ValueType&) const = default;
};

// A stretch of memory that holds part of a binary. The first mapping is the main executable's.
struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t limit = 0;
  std::uint64_t offset = 0;  // In the file, of the byte at `start`.
  StringId file = empty_string;
  StringId build_id = empty_string;  // In hex.
  // Which symbols its locations already have.
  bool has_functions = false;
  bool has_filenames = false;
  bool has_line_numbers = false;
  bool has_inline_frames = false;

  bool operator==(const Mapping&) const = default;
};

struct Function {
  StringId name = empty_string;         // For people.
  StringId system_name = empty_string;  // As the linker has it.
  StringId file = empty_string;
  std::int64_t start_line = 0;

  bool operator==(const Function&) const = default;
};

struct Line {
  FunctionId function = 0;
  std::int64_t line = 0;
  std::int64_t column = 0;

  bool operator==(const Line&) const = default;
};

struct Location {
  MappingId mapping = no_mapping;
  std::uint64_t address = 0;  // For a caller, inside the call instruction.
  std::vector<Line> lines;    // Innermost inlined call first; empty if not symbolized.
  bool is_folded = false;     // The linker merged several functions at this address.

  bool operator==(const Location&) const = default;
};

struct Profile {
  std::vector<ValueType> sample_types;
  std::string default_sample_type;  // A type's name. If it names none, the last type is the default.
  ValueType period_type;
  std::int64_t period = 0;
  std::int64_t time_nanos = 0;  // Since the Unix epoch.
  std::int64_t duration_nanos = 0;
  std::vector<std::string> comments;
  std::string doc_url;
  std::string drop_frames;  // Patterns that prune the stacks once they are symbolized.
  std::string keep_frames;

  StringTable strings;
  std::vector<Mapping> mappings;
  std::vector<Function> functions;
  std::vector<Location> locations;
  LabelSets label_sets;
  Samples samples;

  const std::string& function_name(FunctionId id) const { return strings[functions[id].name]; }
  // The text of the first label with this key, or "".
  std::string_view label_text(LabelSetId labels, std::string_view key) const;
  // The position of a sample type among a sample's values.
  std::optional<std::size_t> find_column(std::string_view type) const;
  std::size_t default_column() const;
  std::int64_t total(std::size_t column) const;
};

// Throws an Error unless every id names something, every sample has one value for each type, and no column's
// absolute values add up past 63 bits. Sums over a valid profile therefore cannot overflow.
void validate(const Profile& profile);

}  // namespace pprofkit::profile
