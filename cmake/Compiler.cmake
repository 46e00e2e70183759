# Settings of the host compiler.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

# Reports name files from the repository's root. ccache hands the compiler paths relative to the build folder.
file(RELATIVE_PATH source_from_build "${PROJECT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}")
string(REGEX REPLACE "/$" "" source_from_build "${source_from_build}")
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${source_from_build}/=>")

# No unit needs 1 GiB, and collecting garbage below that is a tenth of the time of the large ones.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1048576>")
# Otherwise each use of std::move and std::forward would instantiate a function.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-ffold-simple-inlines;-pipe>")
# g++ compiles as fast at -Og as at -O0, since the standard library's small functions are inlined, not emitted.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Og>")
endif()

# RUNPATH, unlike RPATH, yields to LD_LIBRARY_PATH, which is how the reference runtime is selected.
add_link_options("LINKER:--enable-new-dtags")
add_link_options("LINKER:--gc-sections")

# For a target that only holds a precompiled header.
set(MEMCERT_EMPTY_SOURCE "${PROJECT_BINARY_DIR}/generated/empty.cpp")
file(CONFIGURE OUTPUT "${MEMCERT_EMPTY_SOURCE}" CONTENT "")

# memcert_warnings(<target>)
function(memcert_warnings target)
  set(flags -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor -Woverloaded-virtual
            -Wimplicit-fallthrough -Wno-sign-conversion -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # Where files are compiled as one unit, g++ takes each for a header, which may not use its unnamed namespace so.
    list(APPEND flags -Wno-subobject-linkage)
  endif()
  if(MEMCERT_WERROR)
    list(APPEND flags -Werror)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()

# memcert_optimize(<target> <level>)
# For code that needs more than the default level. A CMAKE_BUILD_TYPE overrides this.
function(memcert_optimize target level)
  if(NOT CMAKE_BUILD_TYPE)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O${level}>")
  endif()
endfunction()

# memcert_optimize_files(<level> <source>...)
# The same for single files, which are then compiled apart from their target's unit and precompiled header.
function(memcert_optimize_files level)
  if(NOT CMAKE_BUILD_TYPE)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O${level} SKIP_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

# memcert_compile_as_one(<target> <source to keep apart>...)
# Headers and their templates are most of the cost of small files. Names in unnamed namespaces must then differ.
function(memcert_compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(ARGN)
    set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()

# memcert_precompile(<target> <header>...)
# Precompiles the commonest standard headers, and the given ones. It pays from about five source files.
function(memcert_precompile target)
  set(headers <algorithm> <array> <chrono> <functional> <map> <memory> <optional> <span> <string> <vector> ${ARGN})
  list(TRANSFORM headers REPLACE "^<(.+)>$" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# memcert_glob(<variable> <pattern>...)
# Collects sources recursively, and configures again when one comes or goes.
function(memcert_glob variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} "${sources}" PARENT_SCOPE)
endfunction()
