# Generating, modelling and shrinking workloads needs no GPU, so the command and the self-tests link it too.
# The cases in the other folders make bin/memcert-stress.

# The calls that workers make. Each file may use those before it.
set(call_files process streams device_memory host_memory managed_memory device_heap contents transfers
               variables arrays ipc pools virtual_memory free_memory host_leaks)
list(TRANSFORM call_files REPLACE ".+" "executor/calls/\\0.hpp")

# Sets <variable> to "a, b, c": the functions `void NAME(const Step&)` that the files define.
function(find_calls variable)
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    string(REGEX MATCHALL "void [a-z0-9_]+\\(const Step& [^,)]*\\)" signatures "${text}")
    list(APPEND names ${signatures})
  endforeach()
  list(TRANSFORM names REPLACE "^void ([^(]+).*" "\\1")
  list(JOIN names ", " names)
  set(${variable} "${names}" PARENT_SCOPE)
endfunction()
find_calls(worker_calls ${call_files})
find_calls(process_calls executor/standalone/processes.cuh)
string(REGEX REPLACE "[a-z0-9_]+" "\"\\0\"" call_names "${worker_calls}, ${process_calls}")
configure_file(workload/calls.hpp.in workload/calls.hpp @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${call_files} executor/standalone/processes.cuh)

memcert_glob(workload_sources workload/*.cpp)
add_library(memcert_workload STATIC ${workload_sources})
target_include_directories(memcert_workload PUBLIC . "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(memcert_workload PUBLIC memcert_common)
memcert_compile_as_one(memcert_workload)
memcert_warnings(memcert_workload)

# Never built by default. It gives each file its own entry in compile_commands.json, for clang-tidy and editors.
add_library(memcert_workload_files OBJECT EXCLUDE_FROM_ALL ${workload_sources})
target_link_libraries(memcert_workload_files PRIVATE memcert_workload)
memcert_warnings(memcert_workload_files)

if(NOT TARGET memcert-stress)
  return()
endif()

# What a standalone program is picked from. Each file may use those before it.
set(kernel_headers ../include/memcert/kernels)
set(kernels ../catch/kernels)
foreach(file IN ITEMS
    workload/script.hpp executor/standalone/checks.cuh executor/standalone/${MEMCERT_VENDOR}.cuh
    ${kernel_headers}/launch.hpp executor/standalone/api.cuh
    ${kernel_headers}/pattern.hpp ${kernel_headers}/basic.hpp ${kernel_headers}/heap.hpp
    ${kernels}/device.cuh ${kernels}/basic.cu ${kernels}/heap.cuh ${kernels}/heap.cu
    ../include/memcert/harness/host_usage.hpp ${call_files} executor/standalone/processes.cuh)
  file(READ ${file} text)
  string(APPEND embedded_sources "${text}\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
configure_file(executor/embedded_sources.cpp.in embedded_sources.cpp @ONLY)

set(embedding "${CMAKE_CURRENT_BINARY_DIR}/embedded_sources.cpp")
target_sources(memcert-stress PRIVATE "${embedding}")
target_link_libraries(memcert-stress PRIVATE memcert_workload)
set_source_files_properties("${embedding}" TARGET_DIRECTORY memcert-stress
                            PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings SKIP_PRECOMPILE_HEADERS ON)
if(NOT CMAKE_BUILD_TYPE)  # the calls loop over every byte of a range
  set_source_files_properties(executor/dispatch.cpp TARGET_DIRECTORY memcert-stress
                              PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
endif()
