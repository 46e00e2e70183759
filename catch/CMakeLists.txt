# The libraries behind include/memcert. Only memcert_gpu and the device code depend on the back end.

function(memcert_add_library target)
  add_library(${target} STATIC ${ARGN})
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}/include" PRIVATE .)
  memcert_warnings(${target})
endfunction()

set(version_source "${PROJECT_BINARY_DIR}/generated/version.cpp")
add_custom_target(memcert_version
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}"
          "-DOUTPUT=${version_source}" -P "${PROJECT_SOURCE_DIR}/cmake/scripts/WriteVersion.cmake"
  BYPRODUCTS "${version_source}"
  COMMENT "Checking the commit"
  VERBATIM)

memcert_glob(common_sources common/*.cpp)
memcert_add_library(memcert_common ${common_sources} "${version_source}")
add_dependencies(memcert_common memcert_version)
memcert_compile_as_one(memcert_common "${version_source}" common/json.cpp)
memcert_optimize_files(1 common/json.cpp) # merging a fleet's results spends its time here
target_link_libraries(memcert_common PUBLIC memcert::fmt Threads::Threads ${CMAKE_DL_LIBS}
                                     PRIVATE memcert::toml nlohmann_json::nlohmann_json)

# One precompiled header serves the harness, the memory layer and every case binary.
add_library(memcert_case_header OBJECT "${MEMCERT_EMPTY_SOURCE}")
target_include_directories(memcert_case_header PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(memcert_case_header PRIVATE Catch2::Catch2 memcert::fmt Threads::Threads)
target_precompile_headers(memcert_case_header PRIVATE <memcert/memcert.hpp>)
memcert_warnings(memcert_case_header)

memcert_glob(gpu_sources gpu/*.cpp)
memcert_add_library(memcert_gpu ${gpu_sources})
memcert_compile_as_one(memcert_gpu)
target_link_libraries(memcert_gpu PRIVATE memcert_common memcert_vendor_headers memcert_vendor_runtime)
# A call that one release deprecates is still a call that programs make, and that older releases have no successor to.
target_compile_options(memcert_gpu PRIVATE -Wno-deprecated-declarations)

get_target_property(vendor_include_dir memcert_vendor_headers INTERFACE_INCLUDE_DIRECTORIES)
memcert_add_vendor_calls(memcert_vendor_calls ${MEMCERT_VENDOR} "${vendor_include_dir}")
target_include_directories(memcert_vendor_calls PRIVATE "${PROJECT_SOURCE_DIR}/include")

memcert_glob(harness_sources harness/*.cpp main.cpp)
memcert_add_library(memcert_harness ${harness_sources})
# A program may bring a main of its own, and links the heap's kernels only if it uses them.
memcert_compile_as_one(memcert_harness main.cpp harness/heap_blocks.cpp)
target_precompile_headers(memcert_harness REUSE_FROM memcert_case_header)
memcert_optimize_files(2 harness/contents.cpp) # it loops over every byte of a block
target_link_libraries(memcert_harness PUBLIC memcert_gpu memcert_kernels memcert_common Catch2::Catch2)

file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cu)
memcert_add_library(memcert_kernels)
memcert_kernel_sources(memcert_kernels ${kernel_sources})
# The device compilers get none of the libraries' include folders: one of those may hold another release's HIP headers.
target_link_libraries(memcert_kernels PRIVATE "$<LINK_ONLY:memcert_gpu>")

memcert_glob(memory_sources memory/*.cpp)
memcert_add_library(memcert_memory ${memory_sources})
memcert_compile_as_one(memcert_memory)
target_precompile_headers(memcert_memory REUSE_FROM memcert_case_header)
target_link_libraries(memcert_memory PUBLIC memcert_harness)

# A __managed__ variable can start the runtime as its binary loads, so each lives in a module that a case opens.
add_custom_target(memcert_modules)
file(GLOB module_sources CONFIGURE_DEPENDS kernels/modules/*.cu)
foreach(source IN LISTS module_sources)
  cmake_path(GET source STEM name)
  add_library(memcert_module_${name} MODULE)
  memcert_kernel_sources(memcert_module_${name} "${source}")
  memcert_find_vendor_runtime(memcert_module_${name})
  target_include_directories(memcert_module_${name} PRIVATE .)
  target_link_options(memcert_module_${name} PRIVATE "LINKER:--no-undefined")
  set_target_properties(memcert_module_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${MEMCERT_MODULE_DIR}")
  add_dependencies(memcert_modules memcert_module_${name})
  install(TARGETS memcert_module_${name} LIBRARY DESTINATION ${MEMCERT_INSTALL_LIB}/modules)
endforeach()

add_library(memcert_case_libraries INTERFACE)
target_link_libraries(memcert_case_libraries INTERFACE memcert_memory memcert_harness)
