#pragma once

#include <pprofkit/profile/profile.hpp>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "load/code_files.hpp"

namespace pprofkit::analysis {

struct PlacedInstruction {
  std::uint64_t address = 0;  // As objdump and addr2line have it.
  std::string text;
  std::span<const symbolize::Frame> frames;  // Innermost inlined call first. They belong to the CodeFiles.
  std::vector<profile::LocationId> locations;
};

// One function of a binary, or the part of it that a wanted function was inlined to.
struct MachineCode {
  std::string function;  // As the profile names it.
  std::string binary;
  bool is_partial = false;
  std::vector<PlacedInstruction> instructions;
  std::string problem;  // Why there are none.
  std::vector<profile::LocationId> locations;
};

// The code of each function that is wanted, or has a wanted one inlined, at some location of the profile.
std::vector<MachineCode> find_machine_code(const profile::Profile& profile, load::CodeFiles& files,
                                           const std::function<bool(std::string_view name)>& is_wanted);

// A line of source to show above an instruction.
struct CodeHeading {
  const symbolize::Frame* frame = nullptr;
  std::size_t depth = 0;  // Of inlining.
};

// What has changed since the instruction before, which may be null. The outermost call comes first.
std::vector<CodeHeading> headings_of(const PlacedInstruction& instruction, const PlacedInstruction* before);

}  // namespace pprofkit::analysis
