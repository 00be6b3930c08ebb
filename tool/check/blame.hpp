#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/frames.hpp"
#include "analysis/view.hpp"

namespace pprofkit::check {

// A run's stacks, kept to tell a function that changed from those that only call it.
class Stacks {
 public:
  Stacks() = default;
  Stacks(const analysis::View& view, const analysis::Frames& frames);

  void scale(double factor) { factor_ *= factor; }

  // Charges each stack, times the weight, to the suspect nearest its leaf. A function of the standard library
  // is charged only if no other suspect calls it, since its caller is what somebody has changed.
  void blame(const std::set<std::string>& suspects, double weight,
             std::map<std::string, double>& costs) const;

 private:
  struct Function {
    std::string name;
    bool is_standard = false;
  };

  struct Stack {
    std::size_t end = 0;  // In frames_.
    double value = 0;
  };

  std::vector<Function> functions_;
  std::vector<analysis::FrameId> frames_;  // Each stack's, root first.
  std::vector<Stack> stacks_;
  double factor_ = 1;
};

}  // namespace pprofkit::check
