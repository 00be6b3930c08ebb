#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

std::string heap_plugin(const std::string& name) {
  return subject("libheap_plugin_" + name + ".so");
}

struct RecordedHost : Recorded {
  explicit RecordedHost(const std::vector<std::string>& command)
      : Recorded({"--mode", "mem", "--heap-interval", "exact"}, command) {}

  void expect_work_counted(int times = 1) const {
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_EQ(sum("alloc_space", {.under = "every_form"}), times * 60'000);
    EXPECT_EQ(sum("alloc_objects", {.in = "every_form"}), times * 60);
    EXPECT_EQ(sum("inuse_space", {.under = "every_form"}), 0);
    EXPECT_EQ(sum("inuse_space", {.under = "library_allocates"}), times * 10);
  }

  void expect_named(const std::string& plugin) const {
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_TRUE(has_fact("plugin_heap_not_seen"));
    EXPECT_THAT(warnings(), ::testing::HasSubstr("libheap_plugin_" + plugin + ".so"));
  }
};

class PluginHeap : public ::testing::TestWithParam<std::tuple<const char*, const char*>> {};

TEST_P(PluginHeap, IsCountedEachTimeThatItIsLoaded) {
  const auto [how, plugin] = GetParam();
  const RecordedHost run({subject("plugin_host"), how, heap_plugin(plugin), "work", "reload", "work"});
  EXPECT_EQ(run.sum("alloc_space", {.under = "every_form"}), 120'000);
  EXPECT_EQ(run.sum("inuse_space", {.under = "every_form"}), 0);
  EXPECT_FALSE(run.has_fact("plugin_heap_not_seen")) << run.warnings();
}

TEST_P(PluginHeap, KeepsItsAllocatorBesideTheProgramsJemalloc) {
  const auto [how, plugin] = GetParam();
  const std::vector<std::string> command{subject("plugin_host_jemalloc"), how, heap_plugin(plugin), "work"};
  const RecordedHost run(command);
  run.expect_work_counted();
  EXPECT_EQ(run.facts["usable"], read_facts(output_of(command))["usable"]);
  EXPECT_FALSE(run.has_fact("plugin_heap_not_seen")) << run.warnings();
}

INSTANTIATE_TEST_SUITE_P(Heap, PluginHeap,
                         ::testing::Combine(::testing::Values("deep", "apart"),
                                            ::testing::Values("lazy", "now")));

TEST(Plugins, AndTheirHostFreeEachOthersBlocks) {
  const RecordedHost run({subject("plugin_host"), "deep", heap_plugin("lazy"), "swap"});
  EXPECT_EQ(run.sum("alloc_space", {.under = "host_allocates"}), 3000);
  EXPECT_EQ(run.sum("alloc_space", {.under = "host_frees"}), 7000);
  EXPECT_EQ(run.sum("inuse_space", {.under = "host_allocates"}), 0);
  EXPECT_EQ(run.sum("inuse_space", {.under = "host_frees"}), 0);
}

TEST(Plugins, HaveTheirConstructorsCountedOrElseAreNamed) {
  const RecordedHost deep({subject("plugin_host"), "deep", heap_plugin("eager")});
  EXPECT_EQ(deep.sum("inuse_space", {.in = "at_load"}), 5000);
  EXPECT_FALSE(deep.has_fact("plugin_heap_not_seen"));

  const RecordedHost apart({subject("plugin_host"), "apart", heap_plugin("eager"), "work"});
  apart.expect_work_counted();
  apart.expect_named("eager");
}

TEST(Plugins, ThatBringAnAllocatorKeepIt) {
  for (const std::string how : {"deep", "deep_now"}) {
    const std::vector<std::string> command{subject("plugin_host_jemalloc"), how, heap_plugin("jemalloc"),
                                           "work"};
    const RecordedHost run(command);
    EXPECT_EQ(run.facts["usable"], read_facts(output_of(command))["usable"]);
    // Until the first call, there is no telling which of two allocators the loader will choose.
    if (how == "deep") {
      run.expect_named("jemalloc");
    } else {
      run.expect_work_counted();
      EXPECT_FALSE(run.has_fact("plugin_heap_not_seen")) << run.warnings();
    }
  }
}

TEST(Plugins, HaveTheirThreadsCountedOrElseLeftAlone) {
  const RecordedHost deep({subject("plugin_host"), "deep", heap_plugin("lazy"), "thread"});
  EXPECT_EQ(deep.facts["values_ended"], 1);
  EXPECT_EQ(deep.sum("alloc_space", {.under = "every_form"}), 60'000);

  const RecordedHost apart({subject("plugin_host"), "apart", heap_plugin("lazy"), "thread"});
  EXPECT_EQ(apart.facts["values_ended"], 1);
  apart.expect_named("lazy");
}

TEST(Plugins, AreStillFoundByTheCallersRunPath) {
  RecordedHost({subject("plugin_host"), "deep", "libheap_plugin_lazy.so", "work"}).expect_work_counted();
  for (const char* name : {"libheap_plugin_lazy.so", "$ORIGIN/libheap_plugin_lazy.so"}) {
    RecordedHost({subject("plugin_host"), "apart", name, "work"}).expect_named("lazy");
  }
}

TEST(Plugins, ThatLoadUnnoticedAreNamedAtExit) {
  RecordedHost({subject("plugin_host"), "deep", heap_plugin("silent"), "work"}).expect_named("silent");
}

TEST(Plugins, NeverShowAsFalseLeaks) {
  for (const char* how : {"deep", "apart"}) {
    const Recorded run({"--fail-on-leaks"}, {subject("plugin_host"), how, heap_plugin("lazy"), "work"});
    EXPECT_EQ(run.result.status, 0) << run.result.errors;
  }
  // This one frees the host's block unseen.
  for (const char* end : {"return", "quit"}) {
    const Recorded run({"--fail-on-leaks"},
                       {subject("plugin_host"), "deep", heap_plugin("silent"), "swap", end});
    EXPECT_TRUE(run.has_fact("plugin_heap_not_seen"));
    EXPECT_EQ(run.result.status, 2) << run.result.errors;
  }
}

}  // namespace
}  // namespace pprofkit::test
