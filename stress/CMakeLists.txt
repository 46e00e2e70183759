# Generating, modelling and shrinking workloads needs no GPU, so the command and the self-tests link it too.
# The cases in the other folders make bin/memcert-stress.

memcert_glob(workload_sources workload/*.cpp)
add_library(memcert_workload STATIC ${workload_sources})
target_include_directories(memcert_workload PUBLIC .)
target_link_libraries(memcert_workload PUBLIC memcert_common)
memcert_compile_as_one(memcert_workload)
memcert_warnings(memcert_workload)
memcert_optimize(memcert_workload 1)  # it runs between every two episodes

# Never built by default. It gives each file its own entry in compile_commands.json, for clang-tidy and editors.
add_library(memcert_workload_files OBJECT EXCLUDE_FROM_ALL ${workload_sources})
target_link_libraries(memcert_workload_files PRIVATE memcert_workload)
memcert_warnings(memcert_workload_files)

if(TARGET memcert-stress)
  target_link_libraries(memcert-stress PRIVATE memcert_workload)
endif()
