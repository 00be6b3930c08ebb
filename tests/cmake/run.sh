#!/bin/bash
# run.sh PREFIX TOPIC NAME: runs test_NAME from TOPIC.sh in a scratch folder, which is kept if the test fails.
# The functions below are the tests' vocabulary. A project is in src/ and is built in build/.
# shellcheck disable=SC2317  # They are called from the sourced file.
set -euo pipefail

prefix=$1
here=$(cd "$(dirname "$0")" && pwd)
scratch=$prefix/tests/cmake/scratch/$2.$3
pprofkit=$prefix/bin/pprofkit
unset MAKEFLAGS CMAKE_BUILD_PARALLEL_LEVEL CMAKE_GENERATOR PROFILING_ARGS CC CXX CFLAGS CXXFLAGS LDFLAGS

fail() {
  echo "FAILED at $(caller 1): $*" >&2
  if [ -f "$scratch/log" ]; then
    echo "--- the last command's output:" >&2
    tail -n 80 "$scratch/log" >&2
  fi
  exit 1
}

# Prints the path of clang or clang++, whatever its version suffix.
find_clang() {
  compgen -c "$1" | grep -E "^${1//+/\\+}(-[0-9]+)?$" | sort -V | tail -n 1 | xargs -r which
}

succeeds() {
  "$@" >"$scratch/log" 2>&1 </dev/null || fail "status $? from: $*"
}

fails() {
  if "$@" >"$scratch/log" 2>&1 </dev/null; then
    fail "no failure from: $*"
  fi
}

# CMake wraps its messages, so runs of white space count as one space.
log_has() {
  [[ $(tr -s '[:space:]' ' ' <"$scratch/log") == *"$1"* ]]
}

says() {
  log_has "$1" || fail "the output lacks: $1"
}

never_says() {
  ! log_has "$1" || fail "the output has: $1"
}

# Two commands that both print nothing prove nothing, so for that there is `holds -z`.
equal() {
  [ -n "$2" ] || fail "nothing to compare '$1' with"
  [ "$1" = "$2" ] || fail "got '$1', expected '$2'"
}

holds() {
  test "$@" || fail "not so: $*"
}

eventually() {
  local deadline=$((SECONDS + 600))
  until "$@"; do
    [ $SECONDS -lt $deadline ] || fail "never so: $*"
    sleep 0.1
  done
}

# Writes standard input to a file.
write() {
  mkdir -p "$(dirname "$1")"
  cat >"$1"
}

# project LANGUAGES: makes src/ with the sample programs. Standard input is the rest of its CMakeLists.txt.
project() {
  mkdir -p src
  cp "$here"/programs/* src/
  {
    echo "cmake_minimum_required(VERSION 3.20)"
    echo "project(sample $1)"
    echo "find_package(pprofkit REQUIRED)"
    echo "include(Profiling)"
    cat
  } >src/CMakeLists.txt
}

cmake_here() {
  cmake -S src -B build "-DCMAKE_PREFIX_PATH=$prefix" "$@"
}

configure() {
  succeeds cmake_here "$@"
  never_says "CMake Warning"
}

build() {
  succeeds cmake --build build --target "$@"
}

build_fails() {
  fails cmake --build build --target "$@"
}

# run_field NAME/MODE FILTER: asks jq about a run.
run_field() {
  jq -r "$2" "build/pprof/$1/run.json"
}

# hits NAME/MODE FUNCTION [KIND]
hits() {
  run_field "$1" "[.probes[] | select(.name == \"$2\" and .kind == \"${3:-scope}\") | .hits] | add"
}

# report NAME/MODE OPTION...
report() {
  succeeds "$pprofkit" report "${@:2}" "build/pprof/$1"
}

make_repository() {
  git -C "$1" init -q -b main
  git -C "$1" add -A
  git -C "$1" -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -q -m test
}

# The name, contents and time of each file, apart from profiling's own.
fingerprint() {
  find "$@" -name pprof -prune -o -name '.ninja_*' -o -type f -printf '%p %T@ ' -exec cksum {} \; | sort | grep .
}

rm -rf "$scratch"
mkdir -p "$scratch"
cd "$scratch"
# shellcheck source=/dev/null
source "$here/$2.sh"
"test_$3"
rm -rf "$scratch"
