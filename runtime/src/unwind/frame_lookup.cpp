#include "unwind/frame_lookup.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <iterator>
#include <span>

#include "core/next.hpp"
#include "core/thread.hpp"

namespace pprofkit::runtime {
namespace {

struct Bases {
  const void* text;
  const void* data;
  const void* function;
};

PPROFKIT_NEXT Next<const void*(const void*, Bases*)> next_find_fde{"_Unwind_Find_FDE"};

#if defined(__x86_64__)
constexpr std::uint8_t stack_pointer_column = 7;
constexpr std::uint8_t return_address_column = 16;
#else
constexpr std::uint8_t stack_pointer_column = 31;
constexpr std::uint8_t return_address_column = 30;
#endif

// A CIE that says that there is no return address, and an FDE that adds nothing to it.
constexpr struct {
  std::uint32_t cie_size = 20;
  std::uint32_t cie_id = 0;
  std::uint8_t version = 1;
  std::uint8_t no_augmentation = 0;
  std::uint8_t code_alignment = 1;
  std::uint8_t data_alignment_minus_8 = 0x78;
  std::uint8_t return_column = return_address_column;
  std::uint8_t define_cfa[3] = {0x0c, stack_pointer_column, 0};
  std::uint8_t undefined_return[8] = {0x07, return_address_column};
  std::uint32_t fde_size = 20;
  std::uint32_t distance_to_cie = 28;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
} end_of_stack;

// .eh_frame_hdr as every linker writes it: 4-byte entries, relative to the header and sorted.
struct SearchTable {
  std::uint8_t version;
  std::uint8_t eh_frame_encoding;
  std::uint8_t count_encoding;
  std::uint8_t entry_encoding;
  std::int32_t eh_frame;
  std::uint32_t count;
};
struct SearchEntry {
  std::int32_t function;
  std::int32_t fde;
};
constexpr std::uint8_t unsigned_4 = 0x03;
constexpr std::uint8_t pc_relative_signed_4 = 0x1b;
constexpr std::uint8_t data_relative_signed_4 = 0x3b;

struct Range {
  const char* start;
  std::size_t size;
};
// These change stacks midway, and do not describe it.
Range context_switchers[2];

struct Fde {
  std::uint32_t size;
  std::uint32_t distance_to_cie;
  std::int32_t start;
  std::uint32_t code_size;
};

// The last entry that starts at or before the offset, or null. A binary search of a table that has left the
// cache is much of a walk's cost, so where an address was last found is tried first.
const SearchEntry* find_entry(std::span<const SearchEntry> entries, std::ptrdiff_t offset) {
  static std::atomic<std::uint32_t> hints[1024];
  std::atomic<std::uint32_t>& hint = hints[mix(offset, entries.size()) % std::size(hints)];
  const std::size_t guess = hint.load(relaxed);
  if (guess + 1 < entries.size() && entries[guess].function <= offset &&
      offset < entries[guess + 1].function) {
    return &entries[guess];
  }
  const auto after = std::ranges::upper_bound(entries, offset, std::less<>(), &SearchEntry::function);
  if (after == entries.begin()) {
    return nullptr;
  }
  hint.store(static_cast<std::uint32_t>(after - entries.begin() - 1), relaxed);
  return &after[-1];
}

const Fde* search(const dl_find_object& object, const char* address, Bases& bases) {
  const auto* base = static_cast<const char*>(object.dlfo_eh_frame);
  const auto* table = static_cast<const SearchTable*>(object.dlfo_eh_frame);
  if (table == nullptr || table->version != 1 || table->eh_frame_encoding != pc_relative_signed_4 ||
      table->count_encoding != unsigned_4 || table->entry_encoding != data_relative_signed_4) {
    return nullptr;
  }
  const SearchEntry* entry =
      find_entry({reinterpret_cast<const SearchEntry*>(table + 1), table->count}, address - base);
  if (entry == nullptr) {
    return nullptr;
  }
  const char* function = base + entry->function;
  const auto* fde = reinterpret_cast<const Fde*>(base + entry->fde);
  // The large code model has 8-byte addresses here.
  const bool narrow = reinterpret_cast<const char*>(&fde->start) + fde->start == function;
  const std::uint32_t code_size =
      narrow && fde->code_size + 1 > 1 ? fde->code_size : reinterpret_cast<const std::uint32_t*>(fde + 1)[0];
  bases.function = function;
  return static_cast<std::size_t>(address - function) < code_size ? fde : nullptr;
}

// The functions that hand an exception to its handler overwrite their own saved registers. They are the only
// ones that save the two registers that carry the exception side by side, wherever libgcc has been linked in.
bool installs_handlers(const Fde& fde) {
  const auto* instructions = reinterpret_cast<const std::uint8_t*>(&fde + 1);
  const std::size_t size = std::min<std::size_t>(fde.size + sizeof fde.size - sizeof fde, 96);
  constexpr std::uint8_t save_register_0 = 0x80;
  constexpr std::uint8_t save_register_1 = 0x81;
  for (std::size_t at = 0; at + 4 <= size; ++at) {
    const std::uint8_t* rules = instructions + at;
    if ((rules[0] == save_register_0 && rules[2] == save_register_1 && rules[1] == rules[3] + 1) ||
        (rules[0] == save_register_1 && rules[2] == save_register_0 && rules[3] == rules[1] + 1)) {
      return true;
    }
  }
  return false;
}

bool switches_context(const char* address) {
  return std::any_of(std::begin(context_switchers), std::end(context_switchers), [&](const Range& range) {
    return static_cast<std::size_t>(address - range.start) < range.size;
  });
}

const void* find_for_our_walk(Unwinding& walk, const char* address, Bases& bases) {
  walk.used_our_lookup = true;
  bases = {};
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  dl_find_object object;
  const Fde* fde =
      _dl_find_object(const_cast<char*>(address), &object) == 0 ? search(object, address, bases) : nullptr;
  // With no FDE, libgcc recognises the return from a signal by its instructions.
  if (fde == nullptr && walk.signal_return != 0 && number + 1 == walk.signal_return) {
    return nullptr;
  }
  if (number == walk.interrupted_at) {
    walk.frames_of_doubt = 3;
  }
  const bool in_doubt = walk.frames_of_doubt > 0;
  walk.frames_of_doubt -= in_doubt ? 1 : 0;
  if (fde != nullptr && !(in_doubt && (installs_handlers(*fde) || switches_context(address)))) {
    return fde;
  }
  walk.shortened = true;
  bases.function = address;
  return &end_of_stack.fde_size;
}

}  // namespace

void prepare_frame_lookup() {
  Range* range = context_switchers;
  for (const char* name : {"swapcontext", "setcontext"}) {
    Dl_info info;
    void* symbol = nullptr;
    void* function = find_symbol(RTLD_NEXT, name);
    if (function != nullptr && dladdr1(function, &info, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr) {
      *range++ = {static_cast<const char*>(function), static_cast<const ElfW(Sym)*>(symbol)->st_size};
    }
  }
}

// For the copy of libgcc's unwinder that is linked into the runtime, and used by our walks alone.
extern "C" const void* __wrap__Unwind_Find_FDE(const char* address, Bases* bases) {
  return find_for_our_walk(unwinding_of(*local.thread), address, *bases);
}

PPROFKIT_EXPORT const void* _Unwind_Find_FDE(const char* address, Bases* bases) {
  Thread* thread = local.thread;
  if (thread != nullptr && unwinding_of(*thread).active) {
    return find_for_our_walk(unwinding_of(*thread), address, *bases);
  }
  auto* find = next_find_fde.get();
  // A C program may have a plugin that brought libgcc in for itself alone.
  return (find != nullptr ? find : next_find_fde.look_in("libgcc_s.so.1"))(address, bases);
}

}  // namespace pprofkit::runtime
