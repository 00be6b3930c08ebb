/* Only its addresses are used, in samples that a test makes up. */
volatile int sink;

static inline __attribute__((always_inline)) void bump(void) {
  sink = 1;
}

__attribute__((noinline)) void scan(void) {
  bump();
}

__attribute__((noinline)) void sort(void) {
  sink = 2;
}

int main(void) {
  scan();
  sort();
  return 0;
}
