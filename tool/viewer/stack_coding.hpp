#pragma once

#include <cstdint>
#include <vector>

#include "viewer/tables.hpp"

namespace pprofkit::viewer {

// Stacks as the way from the root through the calls. A frame has few different callees, so this takes a
// fraction of the bytes that a frame's number would.
struct CodedStacks {
  std::vector<std::uint32_t> callee_counts;  // For each frame, and last for the root.
  std::vector<FrameId> callees;              // Of each frame in turn.
  std::vector<std::uint32_t> choices;        // For each frame of each stack, its place among the callees.
};

CodedStacks code_stacks(const Tables& tables, const std::vector<bool>& is_used);

}  // namespace pprofkit::viewer
