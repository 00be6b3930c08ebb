#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pprofkit::record {

// A bounded number of points, spread evenly over a run of any length. A Point has a time_ns, since the start.
template <class Point>
class ThinnedSeries {
 public:
  bool is_due(std::int64_t time_ns) const {
    return points_.empty() || time_ns - points_.back().time_ns >= std::max(shortest_gap_ns, time_ns / 48);
  }

  // Makes room by dropping the point that leaves the smallest gap.
  void add(Point point) {
    points_.push_back(std::move(point));
    if (points_.size() > max_points) {
      const auto gap_without = [](const Point& each) { return (&each + 1)->time_ns - (&each - 1)->time_ns; };
      points_.erase(std::ranges::min_element(points_.begin() + 1, points_.end() - 1, {}, gap_without));
    }
  }

  const std::vector<Point>& points() const { return points_; }

 private:
  static constexpr std::size_t max_points = 48;
  static constexpr std::int64_t shortest_gap_ns = 25'000'000;

  std::vector<Point> points_;
};

}  // namespace pprofkit::record
