#include "project.hpp"
#include "run/fact_kinds.hpp"
#include "run/facts.hpp"

namespace pprofkit::test {
namespace {

class BuiltInAllocator : public Project {
 protected:
  run::Run record_heap() const { return record({"--mode", "mem", "--heap-interval", "exact"}); }
  Words linker() const { return {is_clang() ? "-fuse-ld=lld" : "-fuse-ld=bfd"}; }
};
WITH_EACH_COMPILER(BuiltInAllocator);

constexpr const char* bump_allocator = R"(
  #include <string.h>
  static char memory[1 << 24] __attribute__((aligned(16)));
  static size_t used;
  void* malloc(size_t size) {
    return memory + __atomic_fetch_add(&used, (size + 31) / 16 * 16, __ATOMIC_RELAXED);
  }
  void* calloc(size_t count, size_t size) { return malloc(count * size); }
  void* realloc(void* block, size_t size) { return block ? memmove(malloc(size), block, size) : malloc(size); }
  void free(void* block) { (void)block; }
)";

constexpr const char* allocating_main = R"(
  void* malloc(__SIZE_TYPE__);
  void* volatile kept;
  int main(void) { kept = malloc(777); return 0; }
)";

TEST_P(BuiltInAllocator, JemallocIsKeptAndEachBlockIsCountedOnce) {
  write("main.cpp", R"(
    #include <jemalloc/jemalloc.h>
    #include <cstdlib>
    #include <cstring>
    #include <new>
    #include <string>
    void* volatile kept;
    #define TWICE(allocate, release) kept = allocate; release; kept = allocate;
    void* aligned() { void* block; return posix_memalign(&block, 64, 1100) == 0 ? block : nullptr; }
    void by_malloc() { TWICE(malloc(1100), free(kept)) }
    void by_calloc() { TWICE(calloc(11, 100), sdallocx(kept, 1100, 0)) }
    void by_realloc() { TWICE(realloc(kept = nullptr, 1100), kept = realloc(kept, 0)) }
    void by_memalign() { TWICE(aligned(), free(kept)) }
    void by_mallocx() { TWICE(mallocx(1100, 0), free(kept)) }
    void by_new() { TWICE(operator new(1100), operator delete(kept)) }
    void by_new_array() { TWICE(operator new[](1100, std::nothrow), operator delete[](kept)) }
    void by_new_aligned() { TWICE(operator new(1100, std::align_val_t(4)), operator delete(kept, std::align_val_t(4))) }
    char text[1100];
    void by_c_library() { TWICE(strdup(text), free(kept)) }
    void by_cxx_library() {
      std::string().reserve(1099);
      (new (text) std::string())->reserve(1099);
    }
    int main() {
      memset(text, 'x', sizeof text - 1);
      by_malloc(); by_calloc(); by_realloc(); by_memalign(); by_mallocx(); by_new(); by_new_array();
      by_new_aligned(); by_c_library();
      const bool is_jemalloc = sallocx(kept, 0) == 1280;
      by_cxx_library();
      try { kept = operator new(~0UL / 4); } catch (const std::bad_alloc&) { return is_jemalloc ? 0 : 1; }
      return 2;
    })");
  selection = {"--functions", "by_*"};
  build(cxx() + linker() + Words{"-std=c++17", "-fno-builtin", "main.cpp", "-l:libjemalloc_pic.a"});
  EXPECT_FALSE(run::has_fact(record_heap(), "heap_not_seen"));
  const Hits allocated = heap("alloc_space", "scope");
  const Hits live = heap("inuse_space", "scope");
  EXPECT_EQ(allocated.size(), 10);
  for (const auto& [function, bytes] : allocated) {
    EXPECT_EQ(bytes, 2200) << function;
    EXPECT_EQ(live.at(function), 1100) << function;
  }
  EXPECT_EQ(heap("alloc_objects").at("by_malloc"), 2) << "no wrapper may be in the stack";
}

TEST_P(BuiltInAllocator, IsSeenWhenItIsNotExported) {
  write("main.c", allocating_main);
  build(cc() + linker() +
        Words{"main.c", "-l:libjemalloc_pic.a", "-lm", "-Wl,--exclude-libs,ALL,--gc-sections"});
  record_heap();
  EXPECT_EQ(heap("alloc_space").at("main"), 777);
}

TEST_P(BuiltInAllocator, ThatCallsTheNextMallocIsNotCountedTwice) {
  write("main.c", allocating_main);
  write("forward.c", R"(
    #define _GNU_SOURCE
    #include <dlfcn.h>
    void* malloc(size_t size) { return ((void* (*)(size_t))dlsym(RTLD_NEXT, "malloc"))(size); })");
  selection = {"--functions", "main"};
  build(cc() + linker() + Words{"main.c", "forward.c"});
  record_heap();
  EXPECT_EQ(heap("alloc_space", "scope"), (Hits{{"main", 777}}));
}

TEST_P(BuiltInAllocator, WhoseCallersEscapeTheLinkerIsLeftAloneAndSaysSo) {
  const auto expect_refused = [&](const Words& arguments, const std::string& reason) {
    const base::ProcessResult result = launch(cc() + Words{"-fno-builtin", "-o", "app"} + arguments);
    EXPECT_EQ(result.status, 0);
    EXPECT_TRUE(contains(result.errors, reason));
    EXPECT_TRUE(run::has_fact(record_heap(), "heap_not_seen"));
  };
  write("both.c", std::string(bump_allocator) + allocating_main);
  expect_refused(linker() + Words{"both.c"}, "its malloc is in the same file as main");

  write("main.c", allocating_main);
  write("bump.c", bump_allocator);
  expect_refused({"-flto", "main.c", "bump.c"}, "its malloc is compiled with -flto");
}

TEST_P(BuiltInAllocator, IsNotLookedForTwiceInAnOrdinaryProgram) {
  write("main.c", allocating_main);
  ASSERT_EQ(run(cc() + Words{"main.c", "-o", "plain"}, folder.path()).status, 0);
  ASSERT_EQ(instrument(Words{"link", "--"} + cc() + Words{"main.c", "-o", "app"}).status, 0);
  EXPECT_TRUE(read_file(folder / "app") == read_file(folder / "plain"));
}

}  // namespace
}  // namespace pprofkit::test
