# `cpack` makes a .tar.gz, and a .deb where dpkg's tools and `file` are installed.

set(CPACK_GENERATOR TGZ)
find_program(PPROFKIT_DPKG_SHLIBDEPS dpkg-shlibdeps)
find_program(PPROFKIT_FILE_PROGRAM file)
if(PPROFKIT_DPKG_SHLIBDEPS AND PPROFKIT_FILE_PROGRAM)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME "pprofkit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_VENDOR pprofkit)
set(CPACK_PACKAGE_CONTACT "The pprofkit developers" CACHE STRING "The maintainer named in the .deb")
set(CPACK_PACKAGE_DESCRIPTION
  "One line in CMake and one make target show which function, and which request,\nspent the CPU, memory and time of a program.")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES TRUE)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES /\\.git/ /build/ /node_modules/)
set(CPACK_VERBATIM_VARIABLES TRUE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS TRUE)
if(TARGET pprofkit-parse)
  # Clang's own headers, such as stddef.h, do not come with its library.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libclang-common-${PPROFKIT_LLVM_VERSION_MAJOR}-dev")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake (>= 3.24), graphviz, libc6-dbg, libdebuginfod1t64 | libdebuginfod1, xdg-utils")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgoogle-perftools4t64 | libgoogle-perftools4")

include(CPack)
