#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pprofkit::analysis {

// Prints values as pprof does: "1.25s", "512kB", "0".
class QuantityFormat {
 public:
  // With no `shown_unit`, each value gets the unit that suits it.
  explicit QuantityFormat(std::string_view value_unit, std::string_view shown_unit = {});

  // One unit for a whole report: the one that suits its smallest value, or a larger one if the total dwarfs
  // it.
  static QuantityFormat for_range(std::string_view value_unit, std::int64_t smallest, std::int64_t total);

  std::string operator()(std::int64_t value) const;

 private:
  std::string value_unit_;
  std::string shown_unit_;
};

// Six columns wide, without a sign: "96.20%" from 1 up, two significant digits below.
std::string format_percentage(std::int64_t value, std::int64_t total);

}  // namespace pprofkit::analysis
