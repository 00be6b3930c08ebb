#include "heap/plugin_hooks.hpp"

#include <array>
#include <string_view>
#include <utility>

#include "core/dynamic_section.hpp"
#include "core/session.hpp"
#include "heap/counted_calls.hpp"

namespace pprofkit::runtime {
namespace {

constexpr std::size_t shape_count = static_cast<std::size_t>(Shape::count);
// There are at most 16 namespaces.
constexpr std::size_t hooks_of_a_shape = 32;

struct Target {
  std::atomic<AnyAllocator*> function;
  std::atomic<bool> is_apart;
  std::atomic<std::uint32_t> noted_session;
};
Target targets[shape_count][hooks_of_a_shape];

// A namespace's own C library starts and ends its threads without us, and numbers their keys anew. Adopting
// such a thread would overwrite one of the plugin's values, and we would never learn of its end.
__attribute__((noinline)) bool must_pass_over_thread(Target& target) {
  if (local.ended || !target.is_apart.load(relaxed)) {
    return false;
  }
  if (target.noted_session.exchange(current_serial()) != current_serial()) {
    const link_map* file = file_at(reinterpret_cast<void*>(target.function.load(relaxed)));
    note_unseen_plugin(first_in_namespace(*file).l_name);
  }
  return true;
}

template <Shape Kind>
__attribute__((noinline)) void* call(Word first, Word second, Word third, Target& target) {
  AnyAllocator* function = target.function.load(relaxed);
  if constexpr (Kind == Shape::load || Kind == Shape::load_in_namespace) {
    // Nothing of ours runs between such a load and the file's constructors.
    const Word path = Kind == Shape::load ? first : second;
    const Word flags = Kind == Shape::load ? second : third;
    if (path != 0 && (flags & RTLD_NOLOAD) == 0) {
      note_unseen_plugin(reinterpret_cast<const char*>(path));
    }
    // A jump, since the search depends on who calls.
    return function(first, second, third);
  } else if (local.thread == nullptr && must_pass_over_thread(target)) {
    return function(first, second, third);
  } else if constexpr (Kind == Shape::release) {
    return call_release(first, second, third, function);
  } else if constexpr (Kind == Shape::reallocate) {
    return call_reallocate(first, second, third, function, second);
  } else if constexpr (Kind == Shape::allocate_into) {
    return call_allocate_into(first, second, third, function);
  } else {
    const std::size_t size = Kind == Shape::allocate           ? first
                             : Kind == Shape::allocate_aligned ? second
                                                               : first * second;
    return call_allocate(first, second, third, function, size);
  }
}

template <std::size_t Number>
void* hook(Word first, Word second, Word third) {
  constexpr std::size_t shape = Number / hooks_of_a_shape;
  return call<static_cast<Shape>(shape)>(first, second, third, targets[shape][Number % hooks_of_a_shape]);
}

constexpr auto hooks = []<std::size_t... Number>(std::index_sequence<Number...>) {
  return std::array<AnyAllocator*, sizeof...(Number)>{hook<Number>...};
}(std::make_index_sequence<shape_count * hooks_of_a_shape>());

}  // namespace

std::optional<Shape> shape_of(const char* name) {
  static constexpr std::pair<std::string_view, Shape> functions[] = {
      {"malloc", Shape::allocate},
      {"valloc", Shape::allocate},
      {"pvalloc", Shape::allocate},
      {"memalign", Shape::allocate_aligned},
      {"aligned_alloc", Shape::allocate_aligned},
      {"calloc", Shape::allocate_array},
      {"posix_memalign", Shape::allocate_into},
      {"realloc", Shape::reallocate},
      {"free", Shape::release},
      {"free_sized", Shape::release},
      {"free_aligned_sized", Shape::release},
      {"dlopen", Shape::load},
      {"dlmopen", Shape::load_in_namespace}};
  const std::string_view text = name;
  for (const auto& [known, shape] : functions) {
    if (text == known) {
      return shape;
    }
  }
  // The global operators, without the placement forms.
  const auto has_only_standard_options = [&](std::size_t start) {
    const std::string_view rest = name + start;
    return rest.empty() || rest == "RKSt9nothrow_t" || rest == "St11align_val_t" ||
           rest == "St11align_val_tRKSt9nothrow_t";
  };
  if ((text.starts_with("_Znwm") || text.starts_with("_Znam")) && has_only_standard_options(5)) {
    return Shape::allocate;
  }
  if ((text.starts_with("_ZdlPv") || text.starts_with("_ZdaPv")) &&
      has_only_standard_options(name[6] == 'm' ? 7 : 6)) {
    return Shape::release;
  }
  return std::nullopt;
}

void* hook_for(Shape shape, void* function, bool is_apart) {
  const auto row = static_cast<std::size_t>(shape);
  std::size_t chosen = hooks_of_a_shape;
  for (std::size_t column = 0; column < hooks_of_a_shape; ++column) {
    void* present = reinterpret_cast<void*>(targets[row][column].function.load(relaxed));
    if (present == function) {
      chosen = column;
      break;
    }
    // A library is unloaded only after every file that is bound to it.
    if (chosen == hooks_of_a_shape && file_at(present) == nullptr) {
      chosen = column;
    }
  }
  if (chosen == hooks_of_a_shape) {
    return nullptr;
  }
  Target& target = targets[row][chosen];
  target.is_apart = is_apart;
  target.noted_session = 0;
  target.function = reinterpret_cast<AnyAllocator*>(function);
  return reinterpret_cast<void*>(hooks[row * hooks_of_a_shape + chosen]);
}

void note_unseen_plugin(const char* path) {
  const KeepErrno keep_errno;
  const Busy busy;
  const shared::Arena* arena = busy.nested() ? nullptr : current_arena();
  if (arena != nullptr && arena->settings.heap) {
    send_note(shared::Drop::plugin_heap_not_seen, path);
  }
}

const link_map& first_in_namespace(const link_map& file) {
  const link_map* first = &file;
  while (first->l_prev != nullptr) {
    first = first->l_prev;
  }
  return *first;
}

}  // namespace pprofkit::runtime
