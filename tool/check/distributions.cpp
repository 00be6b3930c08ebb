#include "check/distributions.hpp"

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

namespace pprofkit::check {

double normal_threshold(double probability) {
  return quantile(complement(boost::math::normal(), probability));
}

double student_threshold(double probability, int degrees_of_freedom) {
  return quantile(complement(boost::math::students_t(degrees_of_freedom), probability));
}

}  // namespace pprofkit::check
