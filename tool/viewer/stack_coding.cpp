#include "viewer/stack_coding.hpp"

#include <algorithm>
#include <functional>
#include <unordered_map>

namespace pprofkit::viewer {

CodedStacks code_stacks(const Tables& tables, const std::vector<bool>& is_used) {
  struct Call {
    FrameId callee = 0;
    std::size_t count = 0;
    std::uint32_t choice = 0;
  };
  const auto root = static_cast<FrameId>(tables.frame_count());
  std::unordered_map<std::uint64_t, Call> calls;
  std::vector<std::vector<Call*>> calls_by_caller(root + 1);
  std::vector<const Call*> steps;
  for (StackId id = 0; id < is_used.size(); ++id) {
    const std::span<const FrameId> stack = is_used[id] ? tables.stack(id) : std::span<const FrameId>();
    FrameId caller = root;
    for (auto frame = stack.rbegin(); frame != stack.rend(); caller = *frame++) {
      Call& call = calls.try_emplace(std::uint64_t{caller} << 32U | *frame, Call{*frame}).first->second;
      if (call.count++ == 0) {
        calls_by_caller[caller].push_back(&call);
      }
      steps.push_back(&call);
    }
  }

  CodedStacks coded;
  for (std::vector<Call*>& of_one : calls_by_caller) {
    // With the commonest first, most choices are 0.
    std::ranges::stable_sort(of_one, std::greater{}, &Call::count);
    coded.callee_counts.push_back(0);
    for (Call* call : of_one) {
      call->choice = coded.callee_counts.back()++;
      coded.callees.push_back(call->callee);
    }
  }
  coded.choices.resize(steps.size());
  std::ranges::transform(steps, coded.choices.begin(), &Call::choice);
  return coded;
}

}  // namespace pprofkit::viewer
