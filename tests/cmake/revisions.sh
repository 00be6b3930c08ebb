# shellcheck shell=bash disable=SC2154
# pprof-compare-<mode>, and the gate against a git revision. They count the heap exactly, so nothing is noisy.

commit_all() {
  git -C "$1" add -A
  git -C "$1" -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -q -m more
}

allocates() {
  sed -i "s/: [0-9]*);/: $1);/" "${2:-src/work.c}"
}

exact_project() {
  project C <<<"enable_testing()
                add_executable(app work.c)
                profiling_add(app RECORD_ARGS --heap-interval exact)
                $1"
}

test_the_working_tree_is_compared_with_a_revision_and_left_alone() {
  exact_project "profiling_add_test(NAME gate MODE mem AGAINST main MAX_INCREASE 20%)"
  make_repository src
  configure -G Ninja
  allocates 25
  git -C src add work.c
  allocates 10
  local before
  before=$(fingerprint src)
  build pprof-compare-mem
  says "50% less alloc_space (50 to 50); \`allocate\` explains it"
  equal "$(fingerprint src)" "$before"
  equal "$(jq -r .explained_by build/pprof/app/compare-mem/comparison.json)" allocate
  holds -s build/pprof/app/compare-mem/report.html

  succeeds ctest --test-dir build
  allocates 30
  fails ctest --test-dir build --verbose
  says "50% more"
}

test_a_revision_from_before_pprofkit_has_its_own_submodule_and_todays_untracked_files() {
  mkdir library
  cp "$here/programs/work.c" library/
  make_repository library
  write src/CMakeLists.txt <<<"cmake_minimum_required(VERSION 3.20)
    project(sample C)
    set(SOURCES_DIR \${CMAKE_SOURCE_DIR}/library CACHE PATH \"\")
    file(GLOB own *.c)
    configure_file(input.txt input.txt COPYONLY)
    add_executable(app \${SOURCES_DIR}/work.c \${own})"
  make_repository src
  git -C src -c protocol.file.allow=always submodule add -q ../library library
  commit_all src
  git -C src tag early

  allocates 40 src/library/work.c
  commit_all src/library
  echo "find_package(pprofkit REQUIRED)
        include(Profiling)
        profiling_add(app INPUT_FILE input.txt RECORD_ARGS --heap-interval exact FUNCTIONS added)" >>src/CMakeLists.txt
  commit_all src
  echo input >src/input.txt
  echo "void added(void) {}" >src/added.c
  configure
  PROFILING_AGAINST=early build pprof-compare-mem
  says "100% more"
  succeeds nm build/pprof/_against/twin/app
  never_says added
}

test_no_repository_an_unknown_revision_and_a_broken_one_are_explained() {
  exact_project ""
  configure
  GIT_CEILING_DIRECTORIES=$PWD build_fails pprof-compare-cpu
  says "needs git and a repository"

  echo "broken" >>src/work.c
  make_repository src
  cp "$here/programs/work.c" src/
  build_fails pprof-compare-cpu
  says "The revision HEAD does not build"
  configure -DPROFILING_AGAINST=nowhere
  build_fails pprof-compare-cpu
  says 'git knows no revision "nowhere"'
}
