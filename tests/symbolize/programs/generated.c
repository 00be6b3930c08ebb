// Two processes generate a loop at the same address, name it differently in their perf maps, and run it. Each
// writes its map only at the end, as the JVM can, and prints the map's path.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __aarch64__
// again: subs x0, x0, 1; b.ne again; ret
static const unsigned countdown[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
// again: sub $1, %rdi; jne again; ret
static const unsigned char countdown[] = {0x48, 0x83, 0xef, 0x01, 0x75, 0xfa, 0xc3};
#endif

int main(void) {
  char* code = mmap(NULL, sizeof countdown, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, countdown, sizeof countdown);
  mprotect(code, sizeof countdown, PROT_READ | PROT_EXEC);
  __builtin___clear_cache(code, code + sizeof countdown);
  void (*run)(long) = NULL;
  memcpy(&run, &code, sizeof run);

  const pid_t child = fork();
  while (clock() < CLOCKS_PER_SEC * 3 / 10) {
    run(20000000);
  }
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  fprintf(map, "%p %zx %s\n", (void*)code, sizeof countdown,
          child == 0 ? "JS:*child <a.js>:1" : "parent loop");
  fclose(map);
  puts(path);
  wait(NULL);
  return 0;
}
