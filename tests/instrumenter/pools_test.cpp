#include "project.hpp"

namespace pprofkit::test {
namespace {

class Pools : public Project {
 protected:
  void record_heap() const { record({"--mode", "mem", "--heap-interval", "exact"}); }

  std::string refusal(const Words& compiler, const std::string& file) const {
    EXPECT_EQ(launch(compiler + Words{"-c", file}).status, 0);
    const base::ProcessResult result = instrument({"gather"});
    EXPECT_EQ(result.status, 2);
    return result.errors;
  }
};
WITH_EACH_COMPILER(Pools);

TEST_P(Pools, AreSeenOnEveryReturnPathInC) {
  write("main.c", R"(
    #include <errno.h>
    #include <setjmp.h>
    #include <stddef.h>
    static char memory[1 << 16], *next = memory;
    static jmp_buf way_out;
    #define RETURN_IF(condition) do { if (condition) return (next += 1000) - 1000; } while (0)
    char* carve(size_t size) { next += 1000; return size ? next - 1000 : NULL; }
    char* take(int path, size_t size) {
      size_t wanted = size;
      size = 0;
      RETURN_IF(path == 0);
      if (path == 1) return carve(wanted); else if (path == 2) return 0;
      if (path == 3) return errno = ENOMEM, (char*)NULL;
      if (path == 4) return errno = 0, carve(wanted);
      if (path == 5) longjmp(way_out, 1);
      goto end;
      end: return(carve(wanted));}
    int give(void* block) { return block != NULL; }
    int main(void) {
      take(0, 1); take(1, 2);
      if (take(2, 4) || take(3, 8) || errno != ENOMEM) return 1;
      take(4, 16);
      if (!setjmp(way_out)) take(5, 32);
      give(take(6, 64));
      give(carve(500));
      return give(NULL);
    })"
                  "\n");
  selection = {"--allocator", "take",          "size", "--allocator", "carve",
               "size",        "--deallocator", "give", "block"};
  build(cc() + Words{"-std=c89", "-pedantic", "-Wno-unused-but-set-parameter", "main.c"});
  record_heap();
  EXPECT_EQ(heap("alloc_space", "pool"), (Hits{{"take", 1 + 2 + 16 + 64}, {"carve", 500}}));
  EXPECT_EQ(heap("inuse_space", "pool"), (Hits{{"take", 1 + 2 + 16}}));
  EXPECT_EQ(heap("alloc_objects").at("take"), 4);
}

TEST_P(Pools, AreSeenOnEveryReturnPathInCxx) {
  write("arena.hpp", R"(
    #include <cstddef>
    namespace db {
    struct Arena {
      char memory[1 << 16];
      std::size_t used = 0;
      char* carve(std::size_t bytes) { used += bytes; return memory + used - bytes; }
      void* take(int path, std::size_t bytes) {
        struct Local { static int zero() { return 0; } };
        const auto is = [path](int number) { return path == number + Local::zero(); };
        if (is(0)) return nullptr;
        if (is(1)) return NULL;
        if (is(2)) return {};
        if (is(3)) throw path;
        if (is(4)) return [&] { return carve(bytes); }();
        try { throw path; } catch (int) { return carve(bytes); }
      }
      void give(const void*) {}
    };
    template <class T> struct Typed {
      Arena& arena;
      auto make(std::size_t count) { return reinterpret_cast<const T*>(arena.carve(count * sizeof(T))); }
      void drop(const T* items) { arena.give(items); }
    };
    })");
  write("main.cpp", R"(
    #include "arena.hpp"
    db::Arena arena;
    int main() {
      if (arena.take(0, 8) || arena.take(1, 16) || arena.take(2, 32)) return 1;
      try { arena.take(3, 64); } catch (int) {}
      arena.take(4, 128);
      arena.take(5, 256);
      arena.carve(512);
      db::Typed<long> typed{arena};
      typed.drop(typed.make(3));
      typed.make(5);
    })");
  selection = {"--allocator",       "Arena::take",   "bytes",       "--allocator",
               "Arena::carve",      "bytes",         "--allocator", "Typed::make",
               "count * sizeof(T)", "--deallocator", "Typed::drop", "items",
               "--label",           "Arena::take",   "path",        "path"};
  build(cxx() + Words{"-std=c++14", "main.cpp"});
  record_heap();
  EXPECT_EQ(heap("alloc_space", "pool"), (Hits{{"db::Arena", 128 + 256 + 512}, {"db::Typed", 64}}));
  EXPECT_EQ(heap("inuse_space", "pool").at("db::Typed"), 40);
  EXPECT_EQ(heap("alloc_space", "path").at("4"), 128);
  EXPECT_EQ(heap("alloc_space").at("db::Arena::take"), 128 + 256);
}

TEST_P(Pools, CostNoEvaluationUnlessTheHeapIsRecorded) {
  write("main.cpp", R"(
    #include <cstdio>
    char memory[8];
    int measure() { std::puts("measured"); return 8; }
    void* take() { return memory; }
    int main() { return take() != memory; })");
  selection = {"--allocator", "take", "measure()"};
  build(cxx() + Words{"-std=c++98", "-fno-exceptions", "main.cpp"});
  for (const std::string mode : {"cpu", "mem"}) {
    const base::ProcessResult result =
        run_pprofkit({"record", "-q", "--mode", mode, "-o", "out", "./app"}, folder.path());
    EXPECT_EQ(result.output, mode == "mem" ? "measured\n" : "");
  }
}

TEST_P(Pools, ThatCannotBeFollowedAreErrors) {
  write("main.cpp", R"(
    struct Handle { void* block; operator void*() const { return block; } };
    long by_offset(int size) { return size; }
    void* by_handle(int size) { return Handle{&size + 1}; }
    void* by_handler(int size) try { throw size; } catch (int) { return new char; }
    void* take(int size) { return new char[size]; }
    void give(long offset) { (void)offset; })");
  selection = {"--allocator", "by_*",          "size", "--allocator", "take",
               "bytes",       "--deallocator", "give", "offset"};
  const std::string errors = refusal(cxx() + Words{"-w"}, "main.cpp");
  EXPECT_TRUE(contains(errors, "ALLOCATOR 'by_*' cannot be used on by_offset"));
  EXPECT_TRUE(contains(errors, "it returns long, which is not a pointer"));
  EXPECT_TRUE(contains(errors, "ALLOCATOR 'take' cannot be used on take"));
  EXPECT_TRUE(contains(errors, "Its parameters are: size. The size must be an integer"));
  EXPECT_TRUE(contains(errors, "Its parameters are: offset. The expression must be a pointer"));

  // A pattern that gives one probe is no error, but its other functions are still named.
  selection = {"--allocator", "*", "size"};
  ASSERT_EQ(launch(cxx() + Words{"-w", "-c", "main.cpp"}).status, 0);
  EXPECT_TRUE(contains(skipped().at("by_handle"), "a value that it returns"));
  EXPECT_TRUE(contains(skipped().at("by_handler"), "function-try-block"));
}

TEST_P(Pools, TakeNoIntegerForAPointerInC) {
  write("main.c", "void give(long offset) { (void)offset; }\nvoid* take(char* size) { return size; }\n");
  selection = {"--deallocator", "give", "offset", "--allocator", "take", "size"};
  const std::string errors = refusal(cc(), "main.c");
  EXPECT_TRUE(contains(errors, "The expression must be a pointer"));
  EXPECT_TRUE(contains(errors, "The size must be an integer"));
}

}  // namespace
}  // namespace pprofkit::test
