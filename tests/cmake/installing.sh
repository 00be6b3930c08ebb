# shellcheck shell=bash disable=SC2154
# pprofkit once it is installed or packaged.

own_build=$prefix

# Installs outside the checkout and the build folder, and points the other helpers there.
install_and_move() {
  outside=$(mktemp -d)
  trap 'rm -rf "$outside"' EXIT
  succeeds cmake --install "$own_build" --prefix "$outside/first"
  prefix="$outside/moved here"
  mv "$outside/first" "$prefix"
  pprofkit=$prefix/bin/pprofkit
}

test_a_moved_prefix_profiles_the_example_and_parses_compiler_headers() {
  install_and_move
  fails grep -rF -e "$own_build" -e "$outside/first" "$prefix/share/pprofkit" "$prefix/lib/pkgconfig"
  succeeds readelf -d "$prefix"/bin/* "$prefix"/lib/*.so "$prefix/lib/pprofkit/pprofkit-parse"
  never_says "$own_build"

  cp -r "$here/../../examples/mandelbrot" src
  configure -G Ninja
  build pprof-viz-cpu
  holds "$(jq .totals.cpu_samples build/pprof/*/cpu/run.json)" -gt 0

  rm -r src build
  project CXX <<<'add_executable(app main.cpp)
                  profiling_add(app FUNCTIONS size)'
  write src/main.cpp <<'END'
#include <cstddef>
#ifdef __x86_64__
#include <immintrin.h>
#endif
std::size_t size() { return 0; }
int main() { return size(); }
END
  configure -G Ninja
  build pprof-trace
  equal "$(hits app/trace size)" 1
}

test_pkg_config_links_the_runtime_into_a_c_program() {
  write main.c <<'END'
#include <pprofkit/pprofkit.h>
int main(void) {
  pprofkit_set_state("phase", "linked");
  return 0;
}
END
  local flags
  read -ra flags <<<"$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs pprofkit)"
  succeeds cc main.c -o app "${flags[@]}"
  succeeds ./app
  succeeds "$pprofkit" record -o build/pprof/app/cpu -- ./app
  equal "$(run_field app/cpu '.states[].value')" linked
}

test_the_archive_and_the_debian_package_work_where_they_are_unpacked() {
  succeeds cpack --config "$own_build/CPackConfig.cmake" -B packages
  succeeds dpkg-deb --field packages/*.deb Depends
  says libclang-cpp
  says libclang-common
  says libprotobuf
  never_says pprofkit
  dpkg-deb --extract packages/*.deb deb
  mkdir archive
  tar -xf packages/*.tar.gz -C archive --strip-components=1

  project C <<<'add_executable(app work.c)
                profiling_add(app FUNCTIONS burn)'
  for prefix in "$PWD/deb/usr" "$PWD/archive"; do
    rm -rf build
    configure -G Ninja
    build pprof-cpu
    says "$PWD/build/pprof/app/cpu"
    equal "$(hits app/cpu burn)" 3
  done
}

test_doctor_names_what_is_missing_and_the_fix() {
  install_and_move
  succeeds "$pprofkit" doctor
  says "from a trial run"
  says "Ready to profile"

  fails env PATH=/nonexistent "$pprofkit" doctor
  says "missing CMake"
  says "optional Graphviz"
  says "graphviz"

  write "$prefix/lib/pprofkit/pprofkit-parse" <<<$'#!/bin/sh\necho "no headers" >&2\nexit 2'
  fails "$pprofkit" doctor
  says "missing instrumenter no headers fix:"

  rm "$prefix/bin/pprofkit-instrument"
  fails "$pprofkit" doctor
  says "missing instrumenter no $prefix/bin/pprofkit-instrument fix:"
  project C <<<'add_executable(app work.c)'
  configure
  build_fails pprof-cpu
  says "It lacks $prefix/bin/pprofkit-instrument"
}
