/* Three phases, one of which spends its time in a function that is too small and hot for a probe. */

static volatile unsigned long last_hash = 1;

__attribute__((noinline)) unsigned long tiny(unsigned long hash) {
  return (hash ^ (hash >> 7)) * 2654435761UL;
}

__attribute__((noinline)) void load(long turns) {
  while (turns-- > 0) {
    last_hash = (last_hash ^ (last_hash >> 5)) * 40503UL;
  }
}

__attribute__((noinline)) void mix(long turns) {
  while (turns-- > 0) {
    last_hash = tiny(last_hash);
  }
}

__attribute__((noinline)) void solve(long turns) {
  mix(turns);
  last_hash = 1;
}

int main(int argc, char** argv) {
  (void)argv;
  load(argc * 60000000L);
  solve(argc * 60000000L);
  return 0;
}
