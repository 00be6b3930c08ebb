#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include "heap.hpp"
#include "openmp.hpp"
#include "records.hpp"

// The memory that a recorder shares with every process of one recording: a sparse memfd, of which only the
// pages in use cost anything. It is private to a pair of runtime and recorder with the same arena_version.
//
// Records travel in streams: chains of chunks with one writer at a time, and the recorder as reader. Chunks
// come from one pool, so a busy thread can use what idle ones do not need. Nothing here takes a lock, so a
// process may be killed at any instruction, and the pool may be used from a signal handler.
namespace pprofkit::shared {

inline constexpr std::uint64_t arena_magic = 0x74696b666f727070;  // "pprofkit"
inline constexpr std::uint64_t arena_version = 8;

// "<recorder's pid>:<its descriptor>:<the memfd's name>"
inline constexpr const char* session_variable = "PPROFKIT_SESSION";

// Ours ends in benchmark_folder_end and ten digits, over which each process writes its pid.
inline constexpr const char* benchmark_variable = "BENCHMARK_OUT";
inline constexpr const char* benchmark_folder_end = "-benchmarks.tmp/";

inline constexpr std::size_t max_processes = 1024;
inline constexpr std::size_t max_threads = 8192;
inline constexpr std::size_t max_modules = 2048;
inline constexpr std::size_t max_chunks = 16384;
inline constexpr std::size_t chunk_capacity = 16384 - 64;

using ChunkId = std::uint32_t;  // 0 is no chunk.

// How many chunks may be in use, by all streams together, before a kind of record has to do without. In a
// pool that has been shrunk, `most` shrinks too.
struct Share {
  std::int32_t least;
  std::int32_t most;
};
inline constexpr std::int32_t share_of_each_thread = 8;
inline constexpr Share timeline_share{384, 10240};
inline constexpr Share state_share{1024, 11264};
// A writer that waits loses nothing, and a short backlog stays in the processor's cache.
inline constexpr Share patient_share{192, 11264};
inline constexpr Share sample_share{5120, 14336};  // The rest is for the records that may never be dropped.

// What the runtime could not record. tool/record/arena/losses.hpp has the fact for each.
enum class Drop : std::uint8_t {
  cpu_samples_postponed,
  stacks_shortened,
  heap_samples,
  tasks,
  timeline_events,
  label_values_merged,
  state_values_merged,
  labels,
  texts_shortened,
  probes,
  threads,
  processes,
  heap_not_seen,
  plugin_heap_not_seen,
  pool_shrunk,
  gperftools_in_use,
  gperftools_calls_skipped,
  gperftools_without_labels,
  lock_waits,
  task_pauses,
  context_misused,
  openmp_not_followed,
  openmp_regions,
  mappings,
  leaks_under_sanitizer,
  count
};

inline constexpr std::uint32_t adaptive_heap_interval = UINT32_MAX;
inline constexpr std::int64_t falling_fast_period = -1;

// Which of gperftools' profilers records, in place of the runtime's samplers.
enum class Gperftools : std::uint8_t { none, cpu, heap };
inline constexpr const char* gperftools_cpu_library = "libprofiler.so.0";
inline constexpr const char* gperftools_heap_library = "libtcmalloc.so.4";

struct Settings {
  std::int64_t cpu_period_ns;   // 0 when the CPU is not sampled.
  std::int64_t tick_ns;         // The kernel's, which is no longer than the period.
  std::int64_t fast_period_ns;  // Of the samples between ticks; 0 for none.
  std::int32_t signal;          // The one that a process samples with until the program uses it.
  std::uint32_t heap_interval;  // Mean bytes between samples; 0 for every allocation.
  std::uint32_t ticks_in_a_microsecond;
  bool tells_kernel;  // The kernel counts a thread's time by ticks, which shows where each one landed.
  bool heap;
  bool resident;         // Mappings and forks are recorded too, and the recorder looks at the memory.
  bool waits_for_looks;  // Before a process shrinks. At its exit it always may.
  bool leaks;
  bool trace;
  bool wall;
  bool waits;  // Those for locks, and the pauses of tasks.
  bool throttle;
  bool during;
  bool watch_tasks;
  bool use_cycle_counter;
  char workload[256];
  Gperftools gperftools;
  char gperftools_folder[900];  // gperftools has 1000 bytes for a file's path.
};

struct alignas(64) Chunk {
  std::atomic<ChunkId> next;  // Set once nothing more will be committed here.
  std::atomic<std::uint32_t> committed;
  alignas(64) std::byte data[chunk_capacity];
};

// A thread's use of one site. Cells live in chunks, where they outlast a crash.
struct SiteCell {
  std::atomic<std::uint64_t> hits;
  std::atomic<std::uint64_t> ticks;  // Spent in its slices, or `throttled`.
  static constexpr std::uint64_t throttled = UINT64_MAX;
};

enum StateMeasure : std::uint8_t {
  state_cpu_ns,
  state_wall_ns,
  state_allocated_bytes,
  state_page_faults,
  state_context_switches,
  state_cycles,
  state_instructions,
  state_cache_misses,
  state_measure_count
};

// A process's use of one state.
struct StateCell {
  std::atomic<std::int64_t> entries;
  std::atomic<std::int64_t> totals[state_measure_count];
  std::atomic<std::uint32_t> unmeasured;  // A bit for each measure that could not be read.
};

template <class Cell>
struct CellPages {
  static constexpr std::size_t per_page = chunk_capacity / sizeof(Cell);
  std::atomic<ChunkId> pages[max_sites / per_page + 1];
};

// The runtime moves a slot from free to ended; the recorder reads what is left, zeroes it and frees it.
enum class SlotState : std::uint32_t { free, claimed, live, ended };

struct ProcessSlot {
  std::atomic<SlotState> state;
  std::int32_t pid;
  std::int32_t parent_pid;
  std::atomic<ChunkId> stream;
  std::atomic<std::int32_t> open_during;
  std::int64_t cpu_at_start_ns;  // 0 if the recording covers the process's whole life.
  std::atomic<std::int64_t> cpu_at_end_ns;
  std::uint64_t start_ticks;
  std::atomic<std::uint64_t> end_ticks;  // Both stay 0 if it is killed or runs another program.
  std::atomic<bool> gperftools_unfinished;
  std::atomic<std::int64_t> gperftools_paused_periods;  // Of CPU time, outside every DURING function.
  LookRequests looks;
  CellPages<StateCell> states;
  char name[16];
  char executable[1024];
};

// The block of the task that a thread inherited, once that has ended.
struct EndedBlock {
  std::atomic<TextId> name;
  std::atomic<std::int64_t> start_ns;
  std::atomic<std::int64_t> end_ns;  // 0 until then.
};

struct ThreadSlot {
  std::atomic<SlotState> state;
  std::uint32_t process;
  std::int32_t tid;
  std::atomic<ChunkId> samples;
  std::atomic<ChunkId> events;
  std::uint64_t start_ticks;
  std::uint64_t origin;          // Equal for threads started by the same code with the same label keys.
  std::uint64_t labels_address;  // Of its LabelSet, in its own process.
  std::uint64_t busy_address;    // Of the flag that says that it is inside the runtime.
  ThreadMemory memory;
  std::atomic<std::uint64_t> name[2];
  EndedBlock inherited_block;
  CellPages<SiteCell> sites;
  alignas(64) std::atomic<std::int64_t> task_start_ns;  // Of the task that it works for, or 0.
};

// A file of code. The first process to meet it in a stack describes it for all.
struct Module {
  std::atomic<bool> ready;
  std::atomic<bool> is_announced;
  std::atomic<std::uint32_t> is_held;  // The recorder has opened it.
  bool is_executable;
  bool is_profiler;
  std::uint8_t build_id_size;
  std::uint8_t build_id[32];
  std::int32_t pid;
  std::uint64_t load_bias;
  CodeRange code;
  char path[1024];
};

struct Arena {
  // These two keep their place in every version.
  std::uint64_t magic;
  std::uint64_t version;

  Settings settings;
  std::int32_t recorder_pid;
  std::uint64_t pid_namespace;    // The recorder's: pids mean nothing to it in any other.
  pthread_mutex_t recorder_life;  // Robust, and held by the recorder: the kernel marks it when that dies.
  std::atomic<bool> death_reported;
  std::atomic<bool> is_shrinking_noted;
  std::atomic<bool> has_tbb_threads;
  std::atomic<bool> closed;  // The recorder has read its last record.
  std::atomic<std::int32_t> open_during;

  alignas(64) std::atomic<std::uint32_t> doorbell;
  std::atomic<std::uint32_t> snapshots_requested;
  std::atomic<std::uint32_t> files_requested;
  std::atomic<std::uint32_t> files_written;  // Catches up with files_requested.
  LookAdvice look_advice;
  // Its table of stacks is full, and only those that it is sent often get in.
  std::atomic<bool> wants_every_stack;

  alignas(64) std::atomic<std::uint64_t> free_chunks;  // A stack: a change count, then the top's id.
  std::atomic<std::uint64_t> pool_ends;  // How many chunks have been given up, then the highest id ever used.
  std::atomic<std::int32_t> chunks_in_use;
  std::atomic<std::int32_t> cell_pages;  // Those of them that no reading frees.
  std::atomic<std::int32_t> live_threads;
  std::atomic<std::uint32_t> processes_ever_used;
  std::atomic<std::uint32_t> threads_ever_used;
  // The recorder waits for a child that has yet to claim its slot, even if the parent exits first.
  std::atomic<std::int32_t> forks_pending;
  std::atomic<std::int64_t> last_fork_ns;

  alignas(64) std::atomic<std::int64_t> drops[static_cast<std::size_t>(Drop::count)];

  std::atomic<std::int64_t> fast_sampled_ns;  // The CPU time of this run that was sampled between ticks.

  std::atomic<std::uint32_t> modules_announced;
  std::atomic<bool>
      is_slow_to_hold;  // Nobody waits for the recorder to open a module until it has caught up.
  std::atomic<std::uint64_t> module_keys[max_modules];
  Module modules[max_modules];
  OpenMpCells openmp;
  ProcessSlot processes[max_processes];
  ThreadSlot threads[max_threads];
  Chunk chunks[max_chunks];

  bool paused() const { return settings.during && open_during.load(std::memory_order_relaxed) <= 0; }

  bool recorder_died() const {
    return (__atomic_load_n(&recorder_life.__data.__lock, __ATOMIC_RELAXED) & FUTEX_OWNER_DIED) != 0;
  }

  void count(Drop drop) { drops[static_cast<std::size_t>(drop)].fetch_add(1, std::memory_order_relaxed); }

  // A child that takes longer than this was killed at birth.
  bool is_fork_pending(std::int64_t now_ns) const {
    constexpr std::int64_t longest_fork_ns = 3'000'000'000;
    return forks_pending > 0 && now_ns - last_fork_ns < longest_fork_ns;
  }

  // Every id is below this, so a process need map no more of the chunks.
  std::size_t pool_size() const { return max_chunks - (pool_ends.load(std::memory_order_relaxed) >> 32); }

  // Gives up the last chunks for good, as far as they have never been used.
  void shrink_pool(std::size_t size) {
    for (std::uint64_t ends = pool_ends; size < max_chunks - (ends >> 32);) {
      const auto last_used = static_cast<ChunkId>(ends);
      const std::uint64_t given_up = max_chunks - std::max<std::size_t>(size, last_used + 1);
      if (pool_ends.compare_exchange_weak(ends, given_up << 32 | last_used)) {
        return;
      }
    }
  }

  bool has_used(Share share) const {
    const std::int32_t in_use = chunks_in_use.load(std::memory_order_relaxed);
    return in_use >= static_cast<std::int32_t>(share.most * pool_size() / max_chunks) ||
           in_use - cell_pages.load(std::memory_order_relaxed) >=
               share.least + share_of_each_thread * live_threads.load(std::memory_order_relaxed);
  }

  ChunkId take_chunk() {
    std::uint64_t top = free_chunks.load(std::memory_order_acquire);
    auto id = static_cast<ChunkId>(top);
    while (id != 0 && id < max_chunks &&
           !free_chunks.compare_exchange_weak(top, replace_top(top, chunks[id].next.load()))) {
      id = static_cast<ChunkId>(top);
    }
    id = id != 0 ? id : take_unused_chunk();
    if (id == 0 || id >= max_chunks) {
      return 0;
    }
    chunks[id].next.store(0, std::memory_order_relaxed);
    // Acquiring shows ThreadSanitizer, which cannot see the recorder, that the last writer has finished.
    chunks[id].committed.exchange(0, std::memory_order_acquire);
    chunks_in_use.fetch_add(1, std::memory_order_relaxed);
    return id;
  }

  ChunkId take_unused_chunk() {
    for (std::uint64_t ends = pool_ends; static_cast<ChunkId>(ends) + 1 + (ends >> 32) < max_chunks;) {
      if (pool_ends.compare_exchange_weak(ends, ends + 1)) {
        // The first read of a page that is there already maps its neighbours too, as a write would not.
        const ChunkId id = static_cast<ChunkId>(ends) + 1;
        for (const std::byte* end : {&chunks[id].data[0], &chunks[id].data[chunk_capacity - 1]}) {
          if (id <= prepared_chunks()) {
            asm volatile("" : : "r"(*end));
          }
        }
        return id;
      }
    }
    return 0;
  }

  // How many the recorder makes resident beforehand, so that a trace's first events cost no more than the
  // rest.
  std::size_t prepared_chunks() const { return settings.trace ? timeline_share.least : 0; }

  void return_chunk(ChunkId id) {
    std::uint64_t top = free_chunks.load();
    do {
      chunks[id].next.store(static_cast<ChunkId>(top));
    } while (!free_chunks.compare_exchange_weak(top, replace_top(top, id)));
    chunks_in_use.fetch_sub(1, std::memory_order_relaxed);
  }

  static std::uint64_t replace_top(std::uint64_t top, ChunkId id) { return ((top >> 32) + 1) << 32 | id; }
};

constexpr std::size_t arena_size(std::size_t pool_size) {
  return sizeof(Arena) - (max_chunks - pool_size) * sizeof(Chunk);
}

inline rlim_t own_limit(__rlimit_resource resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

// A limit on address space is the program's to use, so the pool takes a small part of it.
constexpr std::size_t pool_size_under(rlim_t address_space) {
  return std::clamp<std::size_t>(address_space / 64 / sizeof(Chunk), 512, max_chunks);
}

// 0 if it cannot be told.
inline std::uint64_t own_pid_namespace() {
  struct stat status{};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

// Unlike the C library's waits, these are no cancellation points.
inline void wait_for_change(std::atomic<std::uint32_t>& word, std::uint32_t seen, std::int64_t timeout_ns) {
  const timespec timeout{timeout_ns / 1'000'000'000, timeout_ns % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT, seen, &timeout, nullptr, 0);
}

inline void wake_waiters(std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT32_MAX, nullptr, nullptr, 0);
}

inline void ring_doorbell(Arena& arena) {
  arena.doorbell.fetch_add(1);
  wake_waiters(arena.doorbell);
}

}  // namespace pprofkit::shared
