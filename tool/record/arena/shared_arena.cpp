#include "record/arena/shared_arena.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstring>
#include <random>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

namespace pprofkit::record {
namespace {

[[noreturn]] void fail(int error, std::size_t size) {
  throw Error(
      fmt::format("cannot make the memory to share with the program: {}. It needs {} MB of address space "
                  "(ulimit -v) and of file size (ulimit -f), though it uses only a few.",
                  std::strerror(error), size >> 20));
}

// The limit on the size of files applies to memory files too.
int resize_despite_limit(int descriptor, off_t size) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  setrlimit(RLIMIT_FSIZE, &raised);
  const int error = ftruncate(descriptor, size) == 0 ? 0 : errno;
  setrlimit(RLIMIT_FSIZE, &limit);
  return error;
}

void hold_for_life(pthread_mutex_t& mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
  pthread_mutex_lock(&mutex);
}

}  // namespace

SharedArena::SharedArena(const shared::Settings& settings) {
  const std::size_t pool_size = shared::pool_size_under(shared::own_limit(RLIMIT_AS));
  size_ = shared::arena_size(pool_size);
  const std::string name = fmt::format("pprofkit-{:08x}", std::random_device()());
  descriptor_ = memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (descriptor_ < 0) {
    fail(errno, size_);
  }
  if (const int error = resize_despite_limit(descriptor_, static_cast<off_t>(size_))) {
    fail(error, size_);
  }
  fcntl(descriptor_, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
  void* memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, descriptor_, 0);
  if (memory == MAP_FAILED) {
    fail(errno, size_);
  }
  madvise(memory, size_, MADV_DONTDUMP);
  arena_ = static_cast<shared::Arena*>(memory);
  arena_->magic = shared::arena_magic;
  arena_->version = shared::arena_version;
  arena_->settings = settings;
  arena_->shrink_pool(pool_size);
  std::memset(static_cast<void*>(&arena_->chunks[1]), 0, arena_->prepared_chunks() * sizeof(shared::Chunk));
  arena_->recorder_pid = getpid();
  arena_->pid_namespace = shared::own_pid_namespace();
  hold_for_life(arena_->recorder_life);
  address_ = fmt::format("{}:{}:{}", getpid(), descriptor_, name);
}

SharedArena::~SharedArena() {
  close();
  arena_->files_written = UINT32_MAX;
  shared::wake_waiters(arena_->files_written);
  pthread_mutex_unlock(&arena_->recorder_life);
  munmap(arena_, size_);
  ::close(descriptor_);
}

void SharedArena::close() {
  arena_->closed = true;
}

}  // namespace pprofkit::record
