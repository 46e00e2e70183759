cmake_minimum_required(VERSION 3.25)
project(memcert VERSION 1.0.0 DESCRIPTION "Conformance suite for CUDA and HIP memory management" LANGUAGES CXX)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Options)
include(Layout)
include(Compiler)
include(Backend)
include(Dependencies)
include(Cases)
include(Selftests)

enable_testing()
add_custom_target(conformance COMMENT "Everything that a conformance run needs")

add_subdirectory(catch)
memcert_add_suite(unit multiproc stream stress)
add_subdirectory(stress)
memcert_add_conformance_directory(cli) # the largest unit, which should not be the last to start
if(MEMCERT_REFERENCE_POSSIBLE)
  add_subdirectory(reference/ptx) # likewise: a folder's own units start before those of its subfolders
  memcert_add_conformance_directory(reference)
endif()
if(MEMCERT_SELFTESTS)
  memcert_add_selftest_directories()
endif()

include(Install)
