#pragma once

#include <link.h>

#include <cstdint>
#include <optional>

// Functions to put in a plugin's slots. Each counts, and calls the very function that the slot had, so a
// plugin keeps its allocator even where that is not the program's.
namespace pprofkit::runtime {

// What a function does with its arguments.
enum class Shape : std::uint8_t {
  allocate,
  allocate_aligned,
  allocate_array,
  allocate_into,
  reallocate,
  release,
  load,
  load_in_namespace,
  count
};

// Nothing unless it is a function of the heap, dlopen or dlmopen.
std::optional<Shape> shape_of(const char* name);

// Under process_mutex. Null if too many different functions have hooks. One that `is_apart` is in a namespace
// that dlmopen made.
void* hook_for(Shape shape, void* function, bool is_apart);

// Sends plugin_heap_not_seen, if the heap is being recorded.
void note_unseen_plugin(const char* path);

// The file that a namespace was made for.
const link_map& first_in_namespace(const link_map& file);

}  // namespace pprofkit::runtime
