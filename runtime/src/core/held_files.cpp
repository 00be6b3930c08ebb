#include "core/held_files.hpp"

#include <link.h>

#include "core/modules.hpp"
#include "core/session.hpp"
#include "core/system.hpp"
#include "core/thread.hpp"

namespace pprofkit::runtime {
namespace {

// Returns the module that has this address, if the recorder had not been told of it.
shared::Module* announce(shared::Arena& arena, shared::Frame address) {
  // The rest of the table is for files that turn out to be in a stack.
  if (arena.modules_announced.load(relaxed) >= shared::max_modules / 2) {
    return nullptr;
  }
  encode_frames(arena, &address, 1);
  const auto number = static_cast<std::uint32_t>(address >> shared::frame_module_shift);
  if (number == 0 || arena.modules[number - 1].is_announced.exchange(true)) {
    return nullptr;
  }
  ++arena.modules_announced;
  const Lock lock(process_mutex);
  if (current_arena() == nullptr ||
      process_stream.begin<shared::ModuleRecord>(arena, Priority::essential, shared::RecordType::module,
                                                 number) == nullptr) {
    return nullptr;
  }
  process_stream.commit();
  return &arena.modules[number - 1];
}

}  // namespace

void announce_loaded_files() {
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t, void*) {
        const Busy busy;
        if (shared::Arena* arena = current_arena()) {
          announce(*arena, reinterpret_cast<shared::Frame>(file->dlpi_phdr));
        }
        return 0;
      },
      nullptr);
}

void announce_new_file(const void* address) {
  if (current_arena() == nullptr || this_thread() == nullptr) {
    return;
  }
  const KeepErrno keep_errno;
  const Busy busy;
  shared::Arena* arena = busy.nested() ? nullptr : current_arena();
  shared::Module* module =
      arena != nullptr ? announce(*arena, reinterpret_cast<shared::Frame>(address)) : nullptr;
  // A program may delete a plugin as soon as it has loaded it, but not a library of the system's.
  if (module != nullptr && std::strncmp(module->path, "/usr/", 5) != 0 &&
      std::strncmp(module->path, "/lib", 4) != 0 && !arena->is_slow_to_hold) {
    constexpr std::int64_t patience_ns = 1'000'000'000;
    constexpr int tries = 10;
    shared::ring_doorbell(*arena);
    for (int tried = 0; tried < tries && module->is_held == 0 && recorder_is_listening(*arena); ++tried) {
      shared::wait_for_change(module->is_held, 0, patience_ns / tries);
    }
    arena->is_slow_to_hold = module->is_held == 0;
  }
}

}  // namespace pprofkit::runtime
