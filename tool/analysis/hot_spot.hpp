#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/own_code.hpp"
#include "analysis/view.hpp"

// Where a profile's reader should look first. The page finds the same under its filters, in
// viewer/page/data/hot_spot.js.
namespace pprofkit::analysis {

// The user's own function that costs the most, counting the libraries that it calls.
struct HotSpot {
  std::string function;
  Estimate cost;
  std::string file;  // These two are of its costliest line, if that is known.
  std::int64_t line = 0;
  // The call from that line into a library, if it has a tenth of the cost.
  std::string callee;
  double callee_cost = 0;
  std::string library;  // Where most of that call's cost was spent.
};

class Ownership {
 public:
  // The view must outlive it.
  Ownership(const View& view, const OwnCode& own_code);

  // Nothing if no function of the user's has enough samples.
  std::optional<HotSpot> hot_spot() const;
  // By the name of each function that is not the user's, unless one of theirs has that name too.
  std::map<std::string, std::string> libraries() const;

 private:
  struct OwnedFrame {
    Code code;
    std::int64_t line = 0;
    OwnCode::Place place{};
  };

  bool is_own(const OwnedFrame& frame) const { return OwnCode::is_own(frame.place, has_source_under_roots_); }

  const View& view_;
  std::vector<std::vector<OwnedFrame>> frames_;  // By location, the innermost first.
  std::vector<OwnedFrame> functions_;            // One for each function in each module.
  bool has_source_under_roots_ = false;
};

}  // namespace pprofkit::analysis
