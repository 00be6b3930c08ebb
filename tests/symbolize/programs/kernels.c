// Loops, inlined calls, atomics and calls through the linker's stubs. It includes no header, so that it
// compiles for any processor.
void outside(long value);

long counter;

static inline __attribute__((always_inline)) long square(long value) {
  return value * value >> 1;
}

long sum_of_squares(const long* values, long count) {
  long sum = 0;
  for (long i = 0; i < count; ++i) {
    sum += square(values[i]);
  }
  outside(sum);
  return __atomic_fetch_add(&counter, sum, __ATOMIC_SEQ_CST);
}

void scale(float* restrict values, const float* restrict factors) {
  for (int i = 0; i < 64; ++i) {
    values[i] *= factors[i];
  }
}
