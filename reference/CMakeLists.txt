# The reference runtime: a drop-in for the vendor's library, and the faults that it can load. The target
# memcert_reference builds all of it.

# memcert_reference_objects(<target> <source>...)
# Object libraries, since entry points register themselves and nothing refers to them.
function(memcert_reference_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  memcert_warnings(${target})
  memcert_compile_as_one(${target})
endfunction()

# Each layer sees its own headers and those of the layers below, so a wrong include does not build.
set(below memcert_ptx Threads::Threads ${CMAKE_DL_LIBS})
foreach(layer IN ITEMS device driver runtime)
  memcert_glob(sources ${layer}/*.cpp)
  memcert_reference_objects(memcert_${layer} ${sources})
  target_include_directories(memcert_${layer} PUBLIC ${layer}/include)
  target_link_libraries(memcert_${layer} PUBLIC ${below})
  set(below memcert_${layer})
endforeach()
memcert_optimize_files(2 device/allocation.cpp) # every byte of a copy passes through it

# The headers of what lies above the layers: the front and the faults. They share one precompiled header.
add_library(memcert_reference_includes INTERFACE)
target_include_directories(memcert_reference_includes
                           INTERFACE . runtime/include driver/include device/include ptx/include)
target_link_libraries(memcert_reference_includes INTERFACE Threads::Threads)
add_library(memcert_reference_header OBJECT "${MEMCERT_EMPTY_SOURCE}")
target_link_libraries(memcert_reference_header PRIVATE memcert_reference_includes)
target_precompile_headers(memcert_reference_header PRIVATE <runtime/fault.hpp>)
set_target_properties(memcert_reference_header PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
memcert_warnings(memcert_reference_header)

function(memcert_above_runtime target)
  target_link_libraries(${target} PUBLIC memcert_reference_includes)
  target_precompile_headers(${target} REUSE_FROM memcert_reference_header)
endfunction()

memcert_glob(front_sources front/*.cpp ${MEMCERT_VENDOR}/*.cpp)
memcert_reference_objects(memcert_reference_front ${front_sources})
memcert_above_runtime(memcert_reference_front)
target_link_libraries(memcert_reference_front PRIVATE memcert_vendor_headers)
target_compile_options(memcert_reference_front PRIVATE -Wno-deprecated-declarations)

add_custom_target(memcert_reference ALL DEPENDS "${MEMCERT_SHARE_DIR}/reference.json")

add_library(memcert_reference_library SHARED)
target_link_libraries(memcert_reference_library PRIVATE memcert_device memcert_driver memcert_runtime memcert_reference_front)
# Worker threads run its code until the process ends, so it is never unloaded.
target_link_options(memcert_reference_library PRIVATE "LINKER:-z,nodelete" "LINKER:-Bsymbolic")
set_target_properties(memcert_reference_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${MEMCERT_REFERENCE_DIR}"
                                                           NO_SONAME ON)
memcert_start_quickly(memcert_reference_library)
include(front/Library.cmake)
if(MEMCERT_VENDOR STREQUAL "hip")
  include(hip/Kernels.cmake)
  add_subdirectory(hsa)
endif()
install(TARGETS memcert_reference_library LIBRARY DESTINATION ${MEMCERT_INSTALL_LIB}/reference)

# memcert_reference_client(<target>): code that uses the components through the library.
function(memcert_reference_client target)
  # By its file name. Given the target or its path, CMake shortens that to the name of the vendor's own library.
  target_link_directories(${target} PRIVATE "${MEMCERT_REFERENCE_DIR}")
  target_link_libraries(${target} PRIVATE "-l:$<TARGET_FILE_NAME:memcert_reference_library>" Threads::Threads)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "$<TARGET_FILE:memcert_reference_library>")
  add_dependencies(${target} memcert_reference_library)
  set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON)
  memcert_warnings(${target})
endfunction()

memcert_glob(fault_sources faults/*.cpp)
list(TRANSFORM fault_sources REPLACE "^.*/faults/([^/]+)/[^/]+$" "\\1" OUTPUT_VARIABLE fault_features)
list(REMOVE_DUPLICATES fault_features)
foreach(feature IN LISTS fault_features)
  set(module memcert_faults_${feature})
  file(GLOB sources faults/${feature}/*.cpp)
  add_library(${module} MODULE ${sources})
  memcert_reference_client(${module})
  memcert_compile_as_one(${module})
  memcert_above_runtime(${module})
  target_link_options(${module} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/faults/symbols.map")
  set_target_properties(${module} PROPERTIES
    VISIBILITY_INLINES_HIDDEN ON DEFINE_SYMBOL ""
    PREFIX "" OUTPUT_NAME ${feature} LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/memcert/faults")
  install(TARGETS ${module} LIBRARY DESTINATION ${MEMCERT_INSTALL_LIB}/faults)
  list(APPEND fault_modules ${module})
endforeach()

# An object library, since a program's own files cannot use a header that was precompiled for a shared library.
memcert_reference_objects(memcert_reference_describe describe.cpp)
memcert_above_runtime(memcert_reference_describe)
add_executable(memcert-describe-reference $<TARGET_OBJECTS:memcert_reference_describe>)
memcert_reference_client(memcert-describe-reference)
set_target_properties(memcert-describe-reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_custom_command(OUTPUT "${MEMCERT_SHARE_DIR}/reference.json"
  COMMAND "${CMAKE_COMMAND}" -E env --modify "LD_LIBRARY_PATH=path_list_prepend:${MEMCERT_REFERENCE_DIR}"
          "$<TARGET_FILE:memcert-describe-reference>" "${MEMCERT_SHARE_DIR}/reference.json"
  DEPENDS memcert-describe-reference memcert_reference_library ${fault_modules}
  VERBATIM)
install(FILES "${MEMCERT_SHARE_DIR}/reference.json" DESTINATION ${MEMCERT_INSTALL_DATA})
