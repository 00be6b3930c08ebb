#include "analysis/quantity.hpp"

#include <pprofkit/profile/units.hpp>

#include <fmt/core.h>

#include <cmath>

namespace pprofkit::analysis {

QuantityFormat::QuantityFormat(std::string_view value_unit, std::string_view shown_unit)
    : value_unit_(value_unit), shown_unit_(shown_unit) {}

QuantityFormat QuantityFormat::for_range(std::string_view value_unit, std::int64_t smallest,
                                         std::int64_t total) {
  const auto unit = profile::find_unit(value_unit);
  if (!unit) {
    return QuantityFormat(value_unit);
  }
  const double high = static_cast<double>(total) * unit->size;
  double low = smallest == 0 ? high : static_cast<double>(smallest) * unit->size;
  if (fitting_unit(*unit, low).size != fitting_unit(*unit, high).size && 100 * low < high) {
    low *= 100;
  }
  return QuantityFormat(value_unit, fitting_unit(*unit, low).symbol);
}

std::string QuantityFormat::operator()(std::int64_t value) const {
  const auto unit = profile::find_unit(value_unit_);
  if (!unit || value == 0) {
    return std::to_string(value);
  }
  const double amount = static_cast<double>(value) * unit->size;
  auto shown = profile::find_unit(shown_unit_);
  if (!shown || shown->base != unit->base) {
    shown = fitting_unit(*unit, amount);
  }
  std::string text =
      shown->size == unit->size ? std::to_string(value) : fmt::format("{:.2f}", amount / shown->size);
  if (text.ends_with(".00")) {
    text.resize(text.size() - 3);
  }
  return text == "0" || text == "-0" ? "0" : text.append(shown->symbol);
}

std::string format_percentage(std::int64_t value, std::int64_t total) {
  const double share =
      total == 0 ? 0 : std::abs(static_cast<double>(value) / static_cast<double>(total)) * 100;
  if (share >= 99.95 && share <= 100.05) {
    return "  100%";
  }
  return share >= 1 ? fmt::format("{:5.2f}%", share) : fmt::format("{:5.2g}%", share);
}

}  // namespace pprofkit::analysis
