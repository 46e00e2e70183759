# The PTX interpreter. It knows nothing of the rest of the reference runtime.
memcert_glob(ptx_sources *.cpp)
add_library(memcert_ptx STATIC ${ptx_sources})
target_include_directories(memcert_ptx PUBLIC include)
set_target_properties(memcert_ptx PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
memcert_compile_as_one(memcert_ptx)
# A multiplication and an addition must round twice, as they do in PTX.
target_compile_options(memcert_ptx PRIVATE -ffp-contract=off -fno-math-errno)
target_compile_options(memcert_ptx PRIVATE -fno-semantic-interposition)
memcert_warnings(memcert_ptx)
memcert_optimize(memcert_ptx 2)
