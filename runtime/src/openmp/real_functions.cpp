#include "openmp/real_functions.hpp"

#include <cstdlib>
#include <span>
#include <string_view>

#include "core/dynamic_section.hpp"
#include "core/modules.hpp"
#include "core/system.hpp"

namespace pprofkit::runtime {
namespace {

// `proof` covers the question, the answer and where both files lie. So an entry that is half written, or
// whose files have been unloaded, answers nothing.
struct Answer {
  std::atomic<void*> function;
  std::atomic<std::uint64_t> proof;
};
constexpr std::size_t answer_count = 1024;
constexpr std::size_t answers_tried = 4;
Answer answers[answer_count + answers_tried];

std::uint64_t mix_address(std::uint64_t hash, const void* address) {
  return mix(hash, reinterpret_cast<std::uintptr_t>(address));
}

std::uint64_t mix_file(std::uint64_t hash, const void* address) {
  dl_find_object object;
  if (_dl_find_object(const_cast<void*>(address), &object) != 0) {
    return hash;
  }
  return mix_address(mix_address(mix_address(hash, object.dlfo_link_map), object.dlfo_eh_frame),
                     object.dlfo_map_end);
}

struct Definitions {
  void* first = nullptr;
  bool may_be_more = false;
};

Definitions find_definitions(const char* name) {
  Definitions found;
  const link_map* own = file_at(answers);
  with_files_held([&] {
    for (const link_map* file = _r_debug.r_map; file != nullptr; file = file->l_next) {
      const DynamicSection section(*file);
      void* function = file != own ? section.find(name) : nullptr;
      found.may_be_more |= function != nullptr && found.first != nullptr;
      found.may_be_more |=
          !section.is_searchable() && file->l_ld != nullptr && module_imports(file->l_ld, name);
      found.first = found.first != nullptr ? found.first : function;
    }
  });
  return found;
}

// The file that the program asked dlopen for, and that brought this one with it. Each that came along follows
// it in the list, and is needed by an earlier one.
const link_map* opened_with(const link_map* file) {
  with_files_held([&] {
    for (const link_map* earlier = file->l_prev; earlier != nullptr; earlier = earlier->l_prev) {
      file = DynamicSection(*earlier).needs(*file) ? earlier : file;
    }
  });
  return file;
}

bool is_in_openmp_runtime(const char* name, const void* function) {
  const std::string_view text = name;
  return (text.starts_with("omp_") || text.starts_with("GOMP_") || text.starts_with("__kmpc_")) &&
         module_of(function) != module_of(answers);
}

// Asks the loader, for a process that has more than one runtime.
void* choose_definition(const OpenMpFunction& wanted, const void* caller) {
  // gcc's code that was linked with LLVM's runtime asks for a version that gcc's runtime does not have.
  const bool is_linked_to_llvm = wanted.gnu_version != nullptr &&
                                 !module_imports(caller, wanted.gnu_version) &&
                                 module_imports(caller, "VERSION");
  const auto find_in = [&](void* scope) {
    void* function = find_symbol(scope, wanted.name);
    if (function != nullptr && is_linked_to_llvm && !module_imports(function, "VERSION")) {
      function = dlvsym(scope, wanted.name, "VERSION");
    }
    return module_of(function) != module_of(answers) ? function : nullptr;
  };
  const auto find_from = [&](const link_map* file) {
    void* scope = dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD);
    void* function = scope != nullptr ? find_in(scope) : nullptr;
    if (scope != nullptr) {
      dlclose(scope);
    }
    return function;
  };
  const link_map* file = file_at(caller);
  void* function = nullptr;
  // The global scope may have gained a runtime since the caller was bound to its own.
  if (const auto bound = file != nullptr ? DynamicSection(*file).find_binding(is_in_openmp_runtime)
                                         : DynamicSection::Binding{};
      bound.name != nullptr && find_symbol(RTLD_NEXT, bound.name) != bound.function) {
    function = find_from(file_at(bound.function));
  }
  function = function != nullptr ? function : find_in(RTLD_NEXT);
  if (function == nullptr && file != nullptr) {
    function = find_from(opened_with(file));
  }
  dlerror();
  return function;
}

__attribute__((noinline)) void* search(const OpenMpFunction& wanted, const void* caller) {
  const KeepErrno keep_errno;
  const Definitions definitions = find_definitions(wanted.name);
  void* function = definitions.may_be_more ? choose_definition(wanted, caller) : nullptr;
  function = function != nullptr ? function : definitions.first;
  if (function == nullptr) {
    complain({"the program calls ", wanted.name, ", which no library defines. Link it with -fopenmp."});
    std::abort();
  }
  return function;
}

}  // namespace

void* find_real_function(const OpenMpFunction& function, const void* caller) {
  const std::uint64_t question = mix_file(mix_address(0, &function), caller);
  const auto proof_of = [&](const void* real) { return mix_file(mix_address(question, real), real); };
  const std::span tried(answers + question % answer_count, answers_tried);
  Answer* place = tried.data();
  for (Answer& answer : tried) {
    void* real = answer.function.load(relaxed);
    if (real == nullptr) {
      place = &answer;
      break;
    }
    if (answer.proof.load(relaxed) == proof_of(real)) {
      return real;
    }
  }
  void* real = search(function, caller);
  place->proof.store(proof_of(real), relaxed);
  place->function.store(real, relaxed);
  return real;
}

}  // namespace pprofkit::runtime
