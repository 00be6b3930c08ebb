#include "launch/built_in_allocator.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/format.hpp"
#include "base/process.hpp"
#include "base/terminal.hpp"
#include "launch/compile.hpp"
#include "launch/elf_functions.hpp"
#include "launch/scratch_folder.hpp"

namespace pprofkit::instrument {
namespace {

// How a function is counted: by which of runtime/src/heap/built_in_allocator.cpp, and with what size, in
// terms of its arguments a, b and c.
struct Counting {
  std::string_view action;
  std::string_view size = "0";
};

const std::map<std::string, Counting, std::less<>>& countings() {
  static const auto table = [] {
    std::map<std::string, Counting, std::less<>> result = {
        {"malloc", {"allocate", "a"}},
        {"valloc", {"allocate", "a"}},
        {"pvalloc", {"allocate", "a"}},
        {"calloc", {"allocate", "a * b"}},
        {"memalign", {"allocate", "b"}},
        {"aligned_alloc", {"allocate", "b"}},
        {"posix_memalign", {"allocate_into"}},
        {"realloc", {"reallocate", "b"}},
        {"reallocarray", {"reallocate", "c != 0 && b > -1UL / c ? -1UL : b * c"}},
        {"free", {"release"}},
        {"cfree", {"release"}},
        {"free_sized", {"release"}},
        {"free_aligned_sized", {"release"}},
        // mimalloc's do not call malloc.
        {"strdup", {"copy", "size_of_copy((const char*)a, -1UL)"}},
        {"strndup", {"copy", "size_of_copy((const char*)a, b)"}},
        // jemalloc's, which programs mix with the standard ones.
        {"mallocx", {"allocate", "a"}},
        {"rallocx", {"reallocate", "b"}},
        {"dallocx", {"release"}},
        {"sdallocx", {"release"}}};
    for (const char* options : {"", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t"}) {
      for (const std::string operation : {"_Znwm", "_Znam"}) {
        result[operation + options] = {"allocate", "a"};
      }
      for (const std::string operation : {"_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"}) {
        result[operation + options] = {"release"};
      }
    }
    return result;
  }();
  return table;
}

constexpr std::string_view wrapper_prefix = "__wrap_";
// The runtime counts a sanitizer's blocks through its hooks.
constexpr std::string_view sanitizer_mark = "__interceptor_malloc";

ElfFunctions read_allocator(const std::string& program) {
  return read_functions(program, [](std::string_view name) {
    name.remove_prefix(name.starts_with(wrapper_prefix) ? wrapper_prefix.size() : 0);
    return name == sanitizer_mark || countings().contains(name);
  });
}

std::string wrapper_of(const std::string& name) {
  return std::string(wrapper_prefix) + name;
}

// Each is a jump, so it adds no frame to a stack.
std::string allocator_wrappers(const ElfFunctions& functions) {
  std::string code = R"(typedef unsigned long word;
typedef void* function(word, word, word);
static word size_of_copy(const char* text, word limit) {
  word size = 0;
  while (text && size < limit && text[size]) ++size;
  return size + 1;
}
)";
  for (const auto& [name, function] : functions) {
    const Counting& counting = countings().at(name);
    code += fmt::format(
        "function __real_{0};\nvoid* pprofkit_wrapped_{1}(word, word, word, function*, word);\n"
        "void* __wrap_{0}(word a, word b, word c) {{ return pprofkit_wrapped_{1}(a, b, c, __real_{0}, {2}); "
        "}}\n",
        name, counting.action, counting.size);
  }
  return code;
}

// GNU ld and gold do not wrap a call from the object that has the definition, and link-time optimisation
// makes one object of many. `trace` is what --trace-symbol printed.
void refuse_if_calls_escape(const std::string& trace) {
  const auto definers_of = [&](const std::string& name) {
    const std::string ending = ": definition of " + name;
    std::set<std::string> files;
    for (const std::string& line : base::split(trace, '\n')) {
      if (line.ends_with(ending)) {
        files.insert(line.substr(0, line.size() - ending.size()));
      }
    }
    return files;
  };
  for (const std::string& file : definers_of("malloc")) {
    if (file.find("symbol from plugin") != std::string::npos || file.find(".ltrans") != std::string::npos ||
        file.find("lto-llvm") != std::string::npos) {
      throw Error("its malloc is compiled with -flto. Compile the allocator without that");
    }
  }
  const std::set<std::string> mains = definers_of("main");
  for (const std::string& file : definers_of("malloc")) {
    // lld names its one object from link-time optimisation so, and wraps correctly inside it.
    if (mains.contains(file) && file.find(".lto.") == std::string::npos) {
      throw Error("its malloc is in the same file as main. Give the allocator a file of its own");
    }
  }
}

void link_wrapped(const Invocation& invocation, const CommandLine& command, const std::string& program,
                  const ElfFunctions& plain) {
  std::string flags = "-Wl,--trace-symbol=malloc,--trace-symbol=main";
  for (const auto& [name, function] : plain) {
    if (name.starts_with(wrapper_prefix)) {
      throw Error(fmt::format("it has a {} of its own. Leave that out of the profiled build", name));
    }
    flags += fmt::format(",--wrap={},--undefined={}", name, wrapper_of(name));
  }
  const ScratchFolder scratch;
  const std::string object = scratch.path() / "allocator_wrappers.o";
  if (compile_wrapper(command, allocator_wrappers(plain), object) != 0) {
    throw Error("the wrappers do not compile");
  }
  // Before the archives, so that the wrappers' calls take the allocator from them.
  std::vector<std::string> words = invocation.words;
  words.insert(words.begin() + std::ssize(command.compiler), {flags, object});
  const base::ProcessResult result = base::run_process(
      {.arguments = words, .environment = {{"LC_ALL", "C"}}, .directory = invocation.directory});
  if (result.status != 0) {
    throw Error("it does not link with --wrap:\n" + result.errors);
  }
  refuse_if_calls_escape(result.output + result.errors);

  const ElfFunctions wrapped = read_allocator(program);
  for (const auto& [name, function] : plain) {
    if (function.exports.empty()) {
      continue;
    }
    if (!wrapped.contains(wrapper_of(name))) {
      throw Error("it is stripped. Link it without -s");
    }
    if (!wrapped.contains(name) || wrapped.at(name).exports.empty()) {
      throw Error(fmt::format("with --wrap, this linker no longer exports {}. Try another linker", name));
    }
    redirect_export(program, wrapped.at(name), wrapped.at(wrapper_of(name)));
  }
}

}  // namespace

int link_with_allocator_seen(const Invocation& invocation) {
  if (const int status = run_as_is(invocation); status != 0) {
    return status;
  }
  const CommandLine command(invocation);
  const Argument* output = command.find(Role::output);
  const std::string program = command.resolve(output != nullptr ? output->value : "a.out");
  if (command.has_flag("-shared") || command.has_flag("-r") || !std::filesystem::is_regular_file(program)) {
    return 0;
  }
  const ElfFunctions plain = read_allocator(program);
  if (!plain.contains("malloc") || plain.contains(std::string(sanitizer_mark))) {
    return 0;
  }
  try {
    link_wrapped(invocation, command, program, plain);
    return 0;
  } catch (const Error& error) {
    base::print_warning(
        fmt::format("the allocator that is built into {} cannot be wrapped for the heap profile: {}", program,
                    error.what()));
    return run_as_is(invocation);
  }
}

}  // namespace pprofkit::instrument
