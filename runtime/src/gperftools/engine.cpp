#include "gperftools/engine.hpp"

#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <utility>

#include "core/kernel_signals.hpp"
#include "core/modules.hpp"
#include "core/session.hpp"
#include "core/texts.hpp"

namespace pprofkit::runtime {
namespace {

using shared::Gperftools;

Gperftools profiler;
void* library;
std::atomic<pid_t> owner;  // The process that we profile. Its child of vfork sees all this too.
bool is_running;
char path[PATH_MAX];  // The CPU profile, or how the names of the heap profiles begin.
int starts;

// gperftools' headers come in a package that conflicts with libc++'s, and it is not needed to build.
template <class Function>
struct Import {
  const char* name;
  Function* call = nullptr;

  bool find() { return (call = reinterpret_cast<Function*>(find_symbol(library, name))) != nullptr; }
};

Import<int(const char*)> start_cpu{"ProfilerStart"};
Import<void()> stop_cpu{"ProfilerStop"};
Import<void()> register_thread{"ProfilerRegisterThread"};
Import<void(const char*)> start_heap{"HeapProfilerStart"};
Import<void(const char*)> dump_heap{"HeapProfilerDump"};
Import<void()> stop_heap{"HeapProfilerStop"};
Import<int()> heap_is_on{"IsHeapProfilerRunning"};
Import<int(void())> add_hook[]{{"MallocHook_AddNewHook"}, {"MallocHook_AddDeleteHook"}};
Import<int(void())> remove_hook[]{{"MallocHook_RemoveNewHook"}, {"MallocHook_RemoveDeleteHook"}};

// gperftools' locks are safe neither in a signal handler nor over fork. Whoever may take them holds this one
// first, but for its sampling signal, which is counted instead because it must not wait for a fork.
Mutex gate;
int gate_depth;
std::atomic<int> postponed_signal;
std::atomic<int> threads_sampling;
std::atomic<bool> is_forking;

void enter_gate() {
  if (!gate.is_own()) {
    gate.lock();
  }
  ++gate_depth;
}

void leave_gate() {
  if (gate.is_own() && --gate_depth == 0) {
    gate.unlock();
    if (postponed_signal.load(relaxed) != 0) {
      raise(postponed_signal.exchange(0));
    }
  }
}

struct InGate : KeepErrno {
  InGate() { enter_gate(); }
  ~InGate() { leave_gate(); }
};

// gperftools keeps the CPU profile open, and the program may close that descriptor or reuse its number.
int descriptor;
struct stat opened;

bool holds_profile() {
  struct stat present{};
  return fstat(descriptor, &present) == 0 && present.st_ino == opened.st_ino &&
         present.st_dev == opened.st_dev;
}

bool start_cpu_profile() {
  // gperftools gets the lowest free descriptor, as we do here.
  descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  return descriptor >= 0 && fstat(descriptor, &opened) == 0 && close(descriptor) == 0 &&
         start_cpu.call(path) != 0 && fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0;
}

void stop_cpu_profile(bool keep) {
  const int flags = fcntl(descriptor, F_GETFD);
  const int programs = holds_profile() ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (!keep || !holds_profile()) {
    int file = keep ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    file = file >= 0 ? file : open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (file != descriptor) {
      dup2(file, descriptor);
      close(file);
    }
  }
  // It prints a line of statistics, which would end up in output that a script captures.
  flockfile(stderr);
  const int errors = std::exchange(stderr->_fileno, -1);
  stop_cpu.call();
  stderr->_fileno = errors;
  clearerr_unlocked(stderr);
  funlockfile(stderr);
  if (programs >= 0) {
    dup3(programs, descriptor, (flags & FD_CLOEXEC) != 0 ? O_CLOEXEC : 0);
    close(programs);
  }
}

// In the gate.
void start() {
  const shared::Arena* arena = current_arena();
  if (arena == nullptr || is_running || (profiler == Gperftools::heap && arena->paused())) {
    return;
  }
  // The heap profiler cannot pause, so each DURING call costs a new table and a file.
  constexpr int max_starts = 1000;
  if (starts >= max_starts) {
    count_drop(shared::Drop::gperftools_calls_skipped);
    return;
  }
  join_text(path, sizeof path,
            {arena->settings.gperftools_folder, "/", Digits(getpid()).data(), "-",
             Digits(session.slot->start_ticks).data(), "-", Digits(++starts).data()});
  session.slot->gperftools_unfinished = true;
  if (profiler == Gperftools::heap) {
    start_heap.call(path);
  }
  is_running = profiler == Gperftools::heap || start_cpu_profile();
}

// In the gate. The heap profiler goes on until it is stopped as well, which frees memory.
void write_profile() {
  if (!std::exchange(is_running, false)) {
    return;
  }
  profiler == Gperftools::cpu ? stop_cpu_profile(true) : dump_heap.call("end");
  // A dump fails in silence if the program has stopped the profiler, or has changed its user.
  if (const shared::Arena* arena = current_arena()) {
    session.slot->gperftools_unfinished =
        profiler == Gperftools::heap &&
        (heap_is_on.call() == 0 ||
         faccessat(AT_FDCWD, arena->settings.gperftools_folder, W_OK, AT_EACCESS) != 0);
  }
}

SignalHandler* sample;

void filter_sample(int number, siginfo_t* info, void* context) {
  const KeepErrno keep_errno;
  const shared::Arena* arena = current_arena();
  if (arena == nullptr || info->si_code != SI_TIMER) {
    return;
  }
  // gperftools counts one sample a signal, however many periods have passed. Many mean that it was blocked.
  const int periods = 1 + std::min(info->si_overrun, 3);
  if (arena->paused()) {
    session.slot->gperftools_paused_periods += periods;
    return;
  }
  ++threads_sampling;
  for (int period = 0; period < periods && !is_forking && holds_profile(); ++period) {
    sample(number, info, context);
  }
  --threads_sampling;
}

void handle(int number, SignalHandler* handler, int flags) {
  const KernelAction action = exclusive_action(handler, SA_SIGINFO | flags);
  exchange_action(number, &action);
}

// An exit status, or minus a signal.
int ending;

void end_now(int, siginfo_t*, void*) {
  if (ending < 0) {
    handle(-ending, nullptr, 0);
    set_own_signal_mask(~mask_of(-ending));
    raise(-ending);
  }
  syscall(SYS_exit_group, ending < 0 ? 128 - ending : ending);
}

// gperftools frees memory once it has written the file, and a signal may have interrupted the allocator.
void finish_or_end(int how) {
  constexpr unsigned patience_seconds = 3;
  ending = how;
  handle(SIGALRM, end_now, 0);
  set_own_signal_mask(~mask_of(SIGALRM));
  alarm(patience_seconds);
  finish_gperftools();
}

void finish_and_die(int number, siginfo_t* info, void* context) {
  // The program's own handler may call the one that it replaced.
  if (exchange_action(number, nullptr).handler != finish_and_die) {
    return;
  }
  if (owner == getpid() && gate.is_own()) {
    postponed_signal = number;
    return;
  }
  if (owner == getpid()) {
    finish_or_end(-number);
  }
  ending = -number;
  end_now(number, info, context);
}

void prepare_fork() {
  enter_gate();
  is_forking = true;
  while (threads_sampling != 0) {
    pause_briefly();
  }
}

void continue_in_parent() {
  is_forking = false;
  leave_gate();
}

// The child has a copy of its parent's samples, and no timer.
void continue_in_child() {
  gate.reset();
  gate_depth = starts = postponed_signal = threads_sampling = 0;
  const InGate in_gate;
  owner = getpid();
  if (profiler == Gperftools::heap) {
    stop_heap.call();
  } else {
    if (is_running) {
      stop_cpu_profile(false);
    }
    register_thread.call();
  }
  is_running = is_forking = false;
  start();
}

// This also runs a library's constructors, if ours has come before them.
bool load_library() {
  if (profiler == Gperftools::cpu) {
    library = dlopen("libtcmalloc_and_profiler.so.4", RTLD_NOW | RTLD_NOLOAD);
    library = library != nullptr ? library : dlopen(shared::gperftools_cpu_library, RTLD_NOW);
    return library != nullptr && start_cpu.find() && stop_cpu.find() && register_thread.find();
  }
  library = dlopen(shared::gperftools_heap_library, RTLD_NOW | RTLD_NOLOAD);
  return library != nullptr && start_heap.find() && dump_heap.find() && stop_heap.find() &&
         heap_is_on.find() && add_hook[0].find() && add_hook[1].find() && remove_hook[0].find() &&
         remove_hook[1].find();
}

// Hooks run in the order of their slots, and a new one takes the first that is free. This leaves a gap for
// the heap profiler's between enter_gate and leave_gate, and at no moment is the first there without the
// second.
void put_heap_hooks_in_gate() {
  for (const int kind : {0, 1}) {
    for (const auto& change : {add_hook, add_hook, add_hook, remove_hook, remove_hook}) {
      change[kind].call(leave_gate);
    }
    add_hook[kind].call(enter_gate);
  }
}

// There is one profiler of each kind, and the program's own use of it comes first.
bool program_starts_profiler() {
  return profiler == Gperftools::heap
             ? executable_imports(start_heap.name)
             : executable_imports(start_cpu.name) || executable_imports("ProfilerStartWithOptions");
}

// Before gperftools' own destructor, which would not check its descriptor.
__attribute__((destructor)) void finish_cpu_profile() {
  if (profiler == Gperftools::cpu) {
    finish_gperftools();
  }
}

}  // namespace

void start_gperftools(const shared::Arena& arena) {
  if (arena.settings.gperftools == Gperftools::none || profiler != Gperftools::none) {
    return;
  }
  profiler = arena.settings.gperftools;
  if (!load_library()) {
    dlerror();
    session.slot->gperftools_unfinished = true;
    return;
  }
  if (program_starts_profiler()) {
    send_note(shared::Drop::gperftools_in_use);
    return;
  }
  if (profiler == Gperftools::heap) {
    put_heap_hooks_in_gate();
  } else if (const KernelAction theirs = exchange_action(arena.settings.signal, nullptr);
             !theirs.is_default() && !theirs.is_ignored()) {
    sample = theirs.handler;
    handle(arena.settings.signal, filter_sample, SA_RESTART);
  }
  for (const int number : {SIGTERM, SIGINT}) {
    if (exchange_action(number, nullptr).is_default()) {
      handle(number, finish_and_die, SA_RESTART);
    }
  }
  pthread_atfork(prepare_fork, continue_in_parent, continue_in_child);
  const InGate in_gate;
  owner = getpid();
  start();
}

void add_thread_to_gperftools() {
  if (register_thread.call != nullptr) {
    const InGate in_gate;
    register_thread.call();
  }
}

void follow_during_with_gperftools() {
  const shared::Arena* arena = profiler == Gperftools::heap ? current_arena() : nullptr;
  if (arena == nullptr || owner != getpid()) {
    return;
  }
  const InGate in_gate;
  if (is_running && arena->paused()) {
    write_profile();
    stop_heap.call();
  }
  start();
}

void finish_gperftools() {
  if (owner == 0 || owner != getpid() || gate.is_own()) {
    return;
  }
  const InGate in_gate;
  write_profile();
  if (owner.exchange(0) != 0 && text_table.entries[key_names].share_used != 0) {
    count_drop(shared::Drop::gperftools_without_labels);
  }
}

void finish_gperftools_before_exit(int status) {
  if (owner != 0 && owner == getpid()) {
    finish_or_end(status & 0xff);
  }
}

}  // namespace pprofkit::runtime
