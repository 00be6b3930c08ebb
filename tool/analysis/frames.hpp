#pragma once

#include <pprofkit/profile/profile.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analysis/options.hpp"

namespace pprofkit::analysis {

using FrameId = std::uint32_t;

// A function, file, line or address: whatever the granularity keeps. The views point into the profile and the
// Frames.
struct Frame {
  std::string_view function;
  std::string_view file;
  std::string_view binary;  // Only if nothing else names the frame, or binaries were asked for.
  std::int64_t line = 0;
  std::int64_t column = 0;
  std::int64_t start_line = 0;  // Only if binaries were asked for.
  std::uint64_t address = 0;

  // As pprof has it: "address function file:line", as far as they are kept, or "[binary]".
  std::string name() const;
  auto operator<=>(const Frame&) const = default;
};

enum class Binaries : std::uint8_t { merged, kept_apart };

// Each location's frames at one granularity, with equal frames numbered alike. The profile must outlive it.
class Frames {
 public:
  Frames(const profile::Profile& profile, const Options& options, Binaries binaries = Binaries::merged);
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;

  // Innermost inlined call first; never empty.
  std::span<const FrameId> of(profile::LocationId location) const {
    return {ids_.data() + starts_[location], starts_[location + 1] - starts_[location]};
  }
  // A whole stack, root first.
  void expand(std::span<const profile::LocationId> stack, std::vector<FrameId>& frames) const;

  const Frame& operator[](FrameId id) const { return frames_[id]; }
  std::size_t size() const { return frames_.size(); }

 private:
  profile::StringTable files_;
  std::vector<Frame> frames_;
  std::vector<FrameId> ids_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace pprofkit::analysis
