#include "analysis/own_code.hpp"

#include <pprofkit/profile/pattern.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "symbolize/names.hpp"

namespace pprofkit::analysis {

using namespace profile;

namespace {

bool is_standard_module(std::string_view module) {
  static const Pattern modules(
      R"((^|/)(lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|pprofkit)(-[0-9.]+)?|ld-[^/]*|linux-vdso))"
      R"(\.so[.0-9]*$|^\[vdso\]$)",
      "modules");
  return modules.is_found_in(module) || is_allocator_module(module);
}

bool is_system_module(std::string_view module) {
  static const Pattern modules(R"(^(/usr)?/lib(32|64)?/|^\[)", "modules");
  return modules.is_found_in(module);
}

// Go's standard packages are linked into the program, and its sources may lie anywhere.
bool is_standard_go(const Code& code) {
  static const Pattern packages(
      "^(archive|bufio|bytes|cmp|compress|container|context|crypto|database|debug|embed|encoding|errors|"
      "expvar|"
      "flag|fmt|go|hash|html|image|index|internal|io|iter|log|maps|math|mime|net|os|path|plugin|reflect|"
      "regexp|"
      "runtime|slices|sort|strconv|strings|sync|syscall|testing|text|time|unicode|unique|vendor|weak)[./]",
      "packages");
  static const Pattern assembly(R"((^|/)(runtime|internal/\w+)/\w+\.s$)", "files");
  const bool is_go = code.file.ends_with(".go") || code.file.ends_with(".s");
  return code.function.starts_with("runtime.") ||
         (is_go && (packages.is_found_in(code.function) || assembly.is_found_in(code.file)));
}

std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// The part of a path from after the marker up to the end mark, or "".
std::string_view part_after(std::string_view path, std::string_view marker, char end) {
  const std::size_t at = path.rfind(marker);
  const std::string_view rest = at == std::string_view::npos ? "" : path.substr(at + marker.size());
  return rest.substr(0, rest.find(end));
}

}  // namespace

bool is_allocator_module(std::string_view module) {
  static const Pattern modules(R"((^|/)lib(tcmalloc\w*|jemalloc|mimalloc|[atl]san)\.so[^/]*$)", "modules");
  return modules.is_found_in(module);
}

bool is_standard(const Code& code) {
  static const Pattern names(
      R"(^(std|__gnu_cxx|__cxxabiv1|__pstl|pprofkit::live|pprofkit::runtime)::|^operator (new|delete)(\[\])?$)"
      "|^__libc_|^_start$|^__wrap_main$",
      "names");
  static const Pattern headers(R"(/include/(c\+\+|[^/]+-linux-gnu)/|/lib/(gcc|clang)/.*/include/)", "files");
  // Distributions build glibc with relative paths, which is all that shows it where no module is recorded.
  const bool is_glibc = code.module.empty() && (code.file.starts_with("./") || code.file.starts_with("../"));
  return is_glibc || is_standard_module(code.module) || headers.is_found_in(code.file) ||
         is_standard_go(code) || names.is_found_in(symbolize::readable_name(code.function));
}

std::string library_name(const Code& code) {
  const std::string_view module = code.module.starts_with('/') || code.module == "[vdso]" ||
                                          code.module.find(".so") != std::string_view::npos
                                      ? file_name_of(code.module)
                                      : "";
  if (code.function == fmt::format("[{}]", module) || code.function == module) {
    return "";
  }
  // Such a function is compiled into every module that uses it.
  if (code.file.find("/include/c++/") != std::string_view::npos) {
    return "C++ library";
  }
  if (!module.empty() && (is_standard_module(code.module) || is_system_module(code.module))) {
    return std::string(module);
  }
  // What comes from a header or a static library is in a module that says nothing of whose it is.
  if (is_standard_go(code)) {
    return "Go library";
  }
  if (code.function.starts_with("std::")) {
    return "C++ library";
  }
  if (code.function == "_start" || code.function.starts_with("__libc_")) {
    return "C library";
  }
  const std::string_view folder = part_after(code.file, "/include/", '/');
  if (!folder.empty()) {
    return std::string(folder.ends_with("-linux-gnu") ? file_name_of(code.file) : folder);
  }
  const std::string_view go_module = part_after(code.file, "/pkg/mod/", '@');
  return std::string(!go_module.empty() ? go_module : module.empty() ? file_name_of(code.file) : module);
}

std::string with_library_of(const Code& code, const std::string& libraries) {
  const std::string library = library_name(code);
  if (library.empty() || libraries == library || libraries.starts_with(library + " or ") ||
      libraries.ends_with(" or " + library)) {
    return libraries;
  }
  constexpr const char* several = "several libraries";
  if (libraries == several || libraries.find(" or ") != std::string::npos) {
    return several;
  }
  return libraries.empty() ? library : libraries + " or " + library;
}

void charge_standard_library_to_callers(Profile& profile) {
  std::vector<bool> is_standard_location;
  for (Location& location : profile.locations) {
    const std::string& module =
        profile
            .strings[location.mapping == no_mapping ? empty_string : profile.mappings[location.mapping].file];
    std::vector<Line> kept = location.lines;
    std::erase_if(kept, [&](const Line& line) {
      const Function& function = profile.functions[line.function];
      return is_standard({profile.strings[function.name], profile.strings[function.file], module});
    });
    is_standard_location.push_back(location.lines.empty() ? is_standard_module(module) : kept.empty());
    if (!kept.empty()) {
      location.lines = std::move(kept);
    }
  }
  const auto is_hidden = [&](LocationId location) -> bool { return is_standard_location[location]; };
  profile.samples.rewrite([&](std::vector<LocationId>& stack, LabelSetId) {
    if (!stack.empty() && std::ranges::all_of(stack, is_hidden)) {
      stack.erase(stack.begin() + 1, stack.end());
    } else {
      std::erase_if(stack, is_hidden);
    }
    return true;
  });
}

OwnCode::OwnCode(const run::Run& run) {
  for (const std::string& root : run.project_roots) {
    roots_.push_back((std::filesystem::path(root) / "").lexically_normal());
  }
  for (const run::Process& process : run.processes) {
    programs_.push_back(process.executable);
  }
}

OwnCode::Place OwnCode::place_of(const Code& code) const {
  static const Pattern system_files("^/usr/(local/)?(include|lib|lib64|src/debug)/|/pkg/mod/|@v[0-9]",
                                    "files");
  if (is_standard(code) || code.function == "<unknown>" || code.function == "[plt]" ||
      (code.function.starts_with('[') && code.module.empty())) {
    return Place::system;
  }
  const std::string file = std::filesystem::path(code.file).lexically_normal();
  if (std::ranges::any_of(roots_, [&](const std::string& root) { return file.starts_with(root); })) {
    return Place::under_roots;
  }
  if (system_files.is_found_in(file) ||
      (is_system_module(code.module) && std::ranges::count(programs_, code.module) == 0)) {
    return Place::system;
  }
  return !roots_.empty() && file.starts_with('/') ? Place::outside_roots : Place::unknown;
}

}  // namespace pprofkit::analysis
