memcert_add_selftest(selftest-workload SOURCES workload_test.cpp replay_file_test.cpp declarations_test.cpp
                     tables_test.cpp "${PROJECT_SOURCE_DIR}/stress/executor/declarations.cpp"
                     LIBRARIES memcert_workload)

# The rest run the command on the reference runtime, and compile what it writes with the vendor's compiler.
if(NOT TARGET memcert-stress OR NOT MEMCERT_REFERENCE_POSSIBLE)
  return()
endif()

memcert_add_selftest(selftest-stress SOURCES command_test.cpp LIBRARIES memcert_cli_logic memcert_workload
                     DEPENDS conformance)
if(MEMCERT_VENDOR STREQUAL "hip")
  target_compile_definitions(selftest-stress PRIVATE "MEMCERT_HIPCC_PATH=\"${PROJECT_BINARY_DIR}/hipcc\""
                                                     "MEMCERT_NVCC_PATH=\"${MEMCERT_NVCC}\"")
  return()
endif()

# The tracer stands in for each of the vendor's functions that the workers' sources name, and for three of the harness.
set(runtime_calls GetDevice GetDeviceCount DriverGetVersion)
set(driver_calls "")
set(executor "${PROJECT_SOURCE_DIR}/stress/executor")
file(GLOB executor_sources "${executor}/calls/*" "${executor}/standalone/*")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${executor_sources})
get_target_property(vendor_include_dir memcert_vendor_headers INTERFACE_INCLUDE_DIRECTORIES)
file(READ "${vendor_include_dir}/cuda_runtime_api.h" runtime_header)
foreach(source IN LISTS executor_sources)
  file(READ "${source}" text)
  string(REPLACE "VMM(" "DRIVER(Mem" text "${text}")
  string(REGEX MATCHALL "(gpu|DRIVER\\()[A-Z][A-Za-z0-9]+" names "${text}")
  foreach(name IN LISTS names)
    string(REGEX REPLACE "^(gpu|DRIVER\\()" "" stem "${name}")
    string(FIND "${runtime_header}" "cudaError_t CUDARTAPI cuda${stem}(" declared_at)
    if(name MATCHES "^DRIVER" AND NOT stem MATCHES "^Mem(name)?$") # not the definition of VMM itself
      list(APPEND driver_calls ${stem})
    elseif(declared_at GREATER -1)
      list(APPEND runtime_calls ${stem})
    endif()
  endforeach()
endforeach()
list(REMOVE_DUPLICATES runtime_calls)
list(REMOVE_DUPLICATES driver_calls)
list(JOIN runtime_calls ") TRACE(cuda" runtime_calls)
list(JOIN driver_calls ") TRACE_DRIVER(cu" driver_calls)
file(CONFIGURE OUTPUT traced_calls.hpp @ONLY CONTENT [[
#define TRACED_RUNTIME_CALLS TRACE(cuda@runtime_calls@)
#define TRACED_DRIVER_CALLS TRACE_DRIVER(cu@driver_calls@)
]])

add_library(selftest_call_tracer MODULE call_tracer.cpp)
target_include_directories(selftest_call_tracer SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(selftest_call_tracer PRIVATE memcert_vendor_headers ${CMAKE_DL_LIBS})
memcert_warnings(selftest_call_tracer)

target_sources(selftest-stress PRIVATE calls_test.cpp)
target_link_libraries(selftest-stress PRIVATE memcert_vendor_headers)
add_dependencies(selftest-stress selftest_call_tracer)
target_compile_definitions(selftest-stress PRIVATE "MEMCERT_NVCC_PATH=\"${CMAKE_CUDA_COMPILER}\""
                                                   "MEMCERT_TRACER_PATH=\"$<TARGET_FILE:selftest_call_tracer>\"")
