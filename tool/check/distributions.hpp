#pragma once

namespace pprofkit::check {

// The value that a standard normal variable exceeds with this probability, which must be under one half.
double normal_threshold(double probability);

// The same for Student's t.
double student_threshold(double probability, int degrees_of_freedom);

}  // namespace pprofkit::check
