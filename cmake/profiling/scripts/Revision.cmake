# Copies a revision's files out of git. It only reads the repository: the copy has an index of its own.

include_guard(GLOBAL)

# Sets `out` to what git printed, and `git_problem` to its complaint if it failed. `folder` is where it runs.
function(run_git out folder)
  execute_process(COMMAND env ${git_environment} git -c core.quotePath=false -c core.sparseCheckout=false
                          -c core.splitIndex=false -c core.fsmonitor=false -c submodule.recurse=false ${ARGN}
                  WORKING_DIRECTORY "${folder}" RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE errors
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_STRIP_TRAILING_WHITESPACE)
  set(${out} "${output}" PARENT_SCOPE)
  set(git_problem "" PARENT_SCOPE)
  if(NOT status EQUAL 0)
    set(git_problem "git failed with status ${status}. ${errors}" PARENT_SCOPE)
  endif()
endfunction()

# Sets `out` to git's lines, each encoded.
function(git_lines out folder)
  run_git(text "${folder}" ${ARGN})
  _profiling_encode(text "${text}")
  string(REPLACE "%{0A}" ";" lines "${text}")
  list(REMOVE_ITEM lines "%{}")
  set(${out} "${lines}" PARENT_SCOPE)
endfunction()

function(find_revision top_out commit_out revision)
  run_git(top "${source_dir}" rev-parse --show-toplevel)
  if(git_problem)
    message(FATAL_ERROR "Comparing with a revision needs git and a repository, and there is none at\n  ${source_dir}\n"
                        "${git_problem}\nWithout one, use pprof-baseline-${MODE} and pprof-diff-${MODE}.")
  endif()
  run_git(commit "${top}" rev-parse --verify --quiet --end-of-options "${revision}^{commit}")
  if(git_problem)
    message(FATAL_ERROR "git knows no revision \"${revision}\" in\n  ${top}\nSet PROFILING_AGAINST to a branch, tag or "
                        "commit. A shallow clone may have to fetch it first.")
  endif()
  set(${top_out} "${top}" PARENT_SCOPE)
  set(${commit_out} "${commit}" PARENT_SCOPE)
endfunction()

# A build may need files that git does not hold, such as inputs, so the copy links to the working tree's. A new
# source file belongs to the change, and a glob must not find it.
function(link_untracked_files checkout copy)
  git_lines(untracked "${checkout}" ls-files --others --directory)
  git_lines(ignored "${checkout}" ls-files --others --directory --ignored --exclude-standard)
  foreach(entry IN LISTS untracked)
    if(entry MATCHES "\\.(c|cc|cpp|cxx|C|cppm|ixx|h|hh|hpp|hxx|inl|s|S)$" AND NOT entry IN_LIST ignored)
      continue()
    endif()
    _profiling_decode(path "${entry}")
    string(REGEX REPLACE "/$" "" path "${path}")
    set(original "${checkout}/${path}")
    set(link "${copy}/${path}")
    cmake_path(IS_PREFIX original "${real_build_dir}" holds_build)
    cmake_path(GET link PARENT_PATH folder)
    if(NOT holds_build AND IS_DIRECTORY "${folder}" AND NOT EXISTS "${link}" AND NOT IS_SYMLINK "${link}")
      file(CREATE_LINK "${original}" "${link}" SYMBOLIC)
    endif()
  endforeach()
endfunction()

# `checkout` is the working tree of the repository or submodule, and `git_dir` its .git folder.
function(copy_commit checkout git_dir commit copy)
  file(MAKE_DIRECTORY "${copy}")
  set(git_environment "GIT_INDEX_FILE=${against_dir}/index")
  file(REMOVE "${against_dir}/index")
  run_git(ignored "${copy}" "--git-dir=${git_dir}" "--work-tree=${copy}" read-tree --reset -u "${commit}")
  if(git_problem)
    message(FATAL_ERROR "The commit ${commit} of\n  ${checkout}\ncould not be copied: ${git_problem}\n"
                        "If that is a submodule, run git fetch in it.")
  endif()
  git_lines(submodules "${copy}" "--git-dir=${git_dir}" "--work-tree=${copy}" ls-files --stage)
  list(FILTER submodules INCLUDE REGEX "^160000 ")
  set(git_environment "")

  foreach(submodule IN LISTS submodules)
    _profiling_decode(submodule "${submodule}")
    string(REGEX MATCH "^160000 ([0-9a-f]+) [0-9]\t(.*)$" ignored "${submodule}")
    set(its_commit "${CMAKE_MATCH_1}")
    set(path "${CMAKE_MATCH_2}")
    # One that has been removed since is still in the repository. One that was never checked out stays empty.
    set(its_git_dir "${git_dir}/modules/${path}")
    if(EXISTS "${checkout}/${path}/.git")
      run_git(its_git_dir "${checkout}/${path}" rev-parse --absolute-git-dir)
    endif()
    if(IS_DIRECTORY "${its_git_dir}")
      copy_commit("${checkout}/${path}" "${its_git_dir}" "${its_commit}" "${copy}/${path}")
    endif()
  endforeach()
endfunction()

# Sets `out` to the source folder within the copy.
function(copy_revision out top commit)
  set(copy "${against_dir}/source")
  _profiling_read_if_present(copied "${against_dir}/commit")
  if(NOT copied STREQUAL commit)
    file(REMOVE_RECURSE "${against_dir}")
    run_git(git_dir "${top}" rev-parse --absolute-git-dir)
    copy_commit("${top}" "${git_dir}" "${commit}" "${copy}")
    file(WRITE "${against_dir}/commit" "${commit}")
  endif()
  file(REAL_PATH "${build_dir}" real_build_dir)
  link_untracked_files("${top}" "${copy}")
  run_git(prefix "${source_dir}" rev-parse --show-prefix)
  string(REGEX REPLACE "/$" "" folder "${copy}/${prefix}")
  set(${out} "${folder}" PARENT_SCOPE)
endfunction()
