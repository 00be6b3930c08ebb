#include "analysis/frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <unordered_map>

namespace pprofkit::analysis {
namespace {

using namespace profile;

// A Frame, with ids for its strings.
using Key = std::array<std::uint64_t, 7>;

struct KeyHash {
  std::size_t operator()(const Key& key) const {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(key.data()), sizeof key});
  }
};

std::string clean_path(std::string_view path, const std::vector<std::string>& prefixes) {
  for (const std::string& prefix : prefixes) {
    const std::string folder = prefix.ends_with('/') ? prefix : prefix + '/';
    if (!prefix.empty() && path.starts_with(folder)) {
      path.remove_prefix(folder.size());
      break;
    }
  }
  return std::filesystem::path(path).lexically_normal().string();
}

}  // namespace

std::string Frame::name() const {
  std::string text = address == 0 ? "" : fmt::format("{:016x} ", address);
  text += function;
  const char* const gap = function.empty() ? "" : " ";
  if (line != 0) {
    text += fmt::format("{}{}:{}", gap, file, line);
    text += column == 0 ? "" : fmt::format(":{}", column);
  } else if (!file.empty()) {
    text.append(gap).append(file);
  } else if (function.empty()) {
    text += binary.empty() ? "<unknown>" : fmt::format("[{}]", binary.substr(binary.rfind('/') + 1));
  }
  return text;
}

Frames::Frames(const Profile& profile, const Options& options, Binaries binaries) {
  const Granularity granularity = options.detail.granularity;
  const bool keeps_lines = granularity == Granularity::lines || granularity == Granularity::addresses;
  const bool keeps_columns = granularity == Granularity::addresses || (keeps_lines && options.detail.columns);

  std::unordered_map<StringId, StringId> cleaned_files;
  const auto file_of = [&](const Function& function) {
    if (granularity == Granularity::functions) {
      return empty_string;
    }
    const auto [entry, is_new] = cleaned_files.try_emplace(function.file);
    if (is_new) {
      entry->second = files_.intern(clean_path(profile.strings[function.file], options.sources.trim));
    }
    return entry->second;
  };

  std::unordered_map<Key, FrameId, KeyHash> known;
  const auto add = [&](const Location& location, const Function& function, const Line& line) {
    const StringId name = granularity == Granularity::files ? empty_string : function.name;
    const StringId file = file_of(function);
    // pprof splits a file's row by binary and by the functions' start lines; one row is what people want.
    const bool keeps_binary =
        binaries == Binaries::kept_apart || (name == empty_string && file == empty_string);
    const StringId binary = keeps_binary && location.mapping != no_mapping
                                ? profile.mappings[location.mapping].file
                                : empty_string;
    const Frame frame{profile.strings[name],
                      files_[file],
                      profile.strings[binary],
                      keeps_lines ? line.line : 0,
                      keeps_columns ? line.column : 0,
                      binaries == Binaries::kept_apart ? function.start_line : 0,
                      granularity == Granularity::addresses ? location.address : 0};
    const Key key{name,
                  file,
                  binary,
                  static_cast<std::uint64_t>(frame.line),
                  static_cast<std::uint64_t>(frame.column),
                  static_cast<std::uint64_t>(frame.start_line),
                  frame.address};
    const auto [entry, is_new] = known.try_emplace(key, frames_.size());
    if (is_new) {
      frames_.push_back(frame);
    }
    ids_.push_back(entry->second);
  };

  for (const Location& location : profile.locations) {
    if (location.lines.empty()) {
      add(location, {}, {});
    } else {
      for (const Line& line :
           std::span(location.lines).last(options.detail.inlines ? location.lines.size() : 1)) {
        add(location, profile.functions[line.function], line);
      }
    }
    starts_.push_back(ids_.size());
  }
}

void Frames::expand(std::span<const LocationId> stack, std::vector<FrameId>& frames) const {
  frames.clear();
  for (auto location = stack.rbegin(); location != stack.rend(); ++location) {
    const std::span<const FrameId> inlined = of(*location);
    // Most locations have one frame, for which insert() costs several times as much.
    std::ranges::reverse_copy(inlined, std::back_inserter(frames));
  }
}

}  // namespace pprofkit::analysis
