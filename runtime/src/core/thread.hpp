#pragma once

#include <sys/types.h>

#include "core/mutex.hpp"
#include "core/stream.hpp"
#include "shared/ticks.hpp"

namespace pprofkit::runtime {

struct Thread;

// Kept small: it takes from the static TLS reserve when the runtime is loaded by dlopen.
struct Local {
  std::atomic<std::uint64_t> allocated_bytes;
  std::atomic<std::uint64_t> next_heap_sample;  // When allocated_bytes gets here, the slow path runs.
  Thread* thread;
  std::atomic<bool> busy;
  bool ended;
  bool is_resizing;               // It is inside realloc.
  std::uint32_t session_at_fork;  // 0 if the child is not to be recorded.
  int errno_before_fork;
};
extern constinit thread_local Local local __attribute__((tls_model("initial-exec")));

// Marks this thread as inside the runtime. If it already was, a signal handler or an allocation has
// interrupted it, and the caller must neither take a lock nor write to the thread's event stream.
class Busy {
 public:
  Busy() : nested_(local.busy.load(relaxed)) {
    local.busy.store(true, relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  Busy(const Busy&) = delete;
  ~Busy() { local.busy.store(nested_, std::memory_order_release); }

  bool nested() const { return nested_; }

 private:
  bool nested_;
};

// The runtime's view of the storage in a public handle, or in a thread's Room.
template <class Inner, class Handle>
auto& inside(Handle* handle) {
  static_assert(sizeof(Inner) <= sizeof(Handle) && alignof(Inner) <= alignof(Handle));
  return *reinterpret_cast<std::conditional_t<std::is_const_v<Handle>, const Inner, Inner>*>(handle);
}

template <std::size_t Size>
struct Room {
  alignas(8) std::byte bytes[Size];
};

// What the runtime knows of one thread, recording or not. Only that thread uses it, but as noted.
struct Thread {
  shared::LabelSet labels;  // The sampling signal reads it at any instruction.

  // Set under registry_mutex while current_arena() is null or the thread is starting.
  shared::ThreadSlot* slot;
  StreamWriter events;
  StreamWriter samples;  // Written by the sampling signal alone.
  std::atomic<bool> sampling;

  Local* local;
  pid_t tid;
  Thread* next;
  Thread** previous_link;
  void* entry;
  void* entry_argument;
  std::uint64_t origin;
  bool exit_postponed;

  // Each folder keeps a private type in its room, which starts as zeros.
  Room<128> cpu;
  Room<96> heap;
  Room<208> lock;
  Room<64> unwind;
  Room<96> openmp;
  Room<4608> context;

  // These are written before they are read, so they are not cleared for a new thread.
  Room<5120> jump_marks;
  Room<2 * sizeof(shared::Frame) * shared::max_frames> frames;
  Room<sizeof(std::uint64_t) * shared::max_heap_origins> heap_origins;
  Room<128 << 10> heap_trails;
};

// Guards the list of threads, and their joining and leaving a recording.
extern Mutex registry_mutex;

class ThreadRange {
 public:
  explicit ThreadRange(Thread* first) : thread_(first) {}
  ThreadRange begin() const { return *this; }
  static ThreadRange end() { return ThreadRange(nullptr); }
  Thread& operator*() const { return *thread_; }
  void operator++() { thread_ = thread_->next; }
  bool operator==(const ThreadRange&) const = default;

 private:
  Thread* thread_;
};
ThreadRange all_threads();

// Just below each Thread lies its side stack (see unwind/side_stack.hpp), and below that a guard. The size is
// for the program's own signal handlers, which can come to run there; a sample touches two pages.
inline constexpr std::size_t side_stack_size = 256 << 10;

Thread* allocate_thread();
void free_thread(Thread& thread);

// Under registry_mutex. The memory of threads, spare ones included, that ends first above an address; or
// none.
AddressRange next_thread_mapping(std::uintptr_t address);

// Under registry_mutex. A child of fork forgets the list, and links its one thread again.
void link_thread(Thread& thread);
void unlink_thread(Thread& thread);
void forget_threads();

// Called by the thread itself. They start every folder's part, and so are defined in start/threads.cpp.
void begin_thread(Thread& thread);
Thread* adopt_foreign_thread();

// Null once the thread has ended, or if there is no memory.
inline Thread* this_thread() {
  Thread* thread = local.thread;
  return thread != nullptr ? thread : adopt_foreign_thread();
}

inline std::uint32_t slot_number(const shared::Arena& arena, const Thread& thread) {
  return static_cast<std::uint32_t>(thread.slot - arena.threads);
}

// Tells the recorder the calling thread's present name.
void refresh_thread_name(Thread& thread);

// The kernel's numbers. The first advances by a whole tick whenever one finds the thread running, and the
// second only if that is outside the kernel.
enum class CpuClock : std::uint8_t { all_ticks = 4, user_ticks = 5, exact = 6 };

inline clockid_t thread_cpu_clock(pid_t tid, CpuClock clock = CpuClock::exact) {
  return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3 | static_cast<unsigned>(clock));
}

// The CPU time of any thread of this process.
inline std::int64_t read_thread_cpu(pid_t tid) {
  return shared::read_clock(thread_cpu_clock(tid));
}

}  // namespace pprofkit::runtime
