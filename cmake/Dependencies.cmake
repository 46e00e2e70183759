# Takes each library from the system or from the prefix that scripts/setup fills, and else fetches a pinned release.
# Link Catch2::Catch2, CLI11::CLI11, nlohmann_json::nlohmann_json, memcert::fmt, memcert::toml and memcert::sha256:
# none of these leaves a program depending on a shared library.

include(FetchContent)
list(APPEND CMAKE_PREFIX_PATH "${PROJECT_SOURCE_DIR}/.deps/libraries")

macro(memcert_dependency name oldest repository tag)
  find_package(${name} ${oldest} CONFIG QUIET)
  if(${name}_FOUND)
    message(STATUS "memcert: ${name} ${${name}_VERSION} from ${${name}_DIR}")
  else()
    message(STATUS "memcert: no ${name} ${oldest} here, so fetching ${tag} (scripts/setup installs it from packages)")
    FetchContent_Declare(${name} GIT_REPOSITORY "https://github.com/${repository}.git" GIT_TAG ${tag}
                         GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(${name})
  endif()
endmacro()

block(SCOPE_FOR VARIABLES PROPAGATE Catch2_DIR Catch2_SOURCE_DIR fmt_VERSION mbedtls_SOURCE_DIR)
  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(FMT_INSTALL OFF)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # so that Mbed TLS's options heed the next three
  set(ENABLE_PROGRAMS OFF)
  set(ENABLE_TESTING OFF)
  set(MBEDTLS_FATAL_WARNINGS OFF)
  include(DependencyList)
endblock()

# Distributions ship toml++ and fmt as shared libraries. One file uses toml++, and takes its headers alone.
add_library(memcert_toml INTERFACE)
target_include_directories(memcert_toml SYSTEM INTERFACE
                           "$<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>")
target_compile_definitions(memcert_toml INTERFACE TOML_ENABLE_FORMATTERS=0)

get_target_property(fmt_type fmt::fmt TYPE)
if(fmt_type STREQUAL "STATIC_LIBRARY")
  add_library(memcert_fmt INTERFACE)
  target_link_libraries(memcert_fmt INTERFACE fmt::fmt)
  set(MEMCERT_FMT_ARCHIVE fmt::fmt)
elseif(fmt_VERSION VERSION_LESS 10)
  # Its header-only form costs seconds in every file that uses it, so it is compiled once, from its headers.
  add_library(memcert_fmt STATIC "${PROJECT_SOURCE_DIR}/cmake/libraries/fmt9.cpp")
  target_include_directories(memcert_fmt SYSTEM PUBLIC "$<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>")
  set_target_properties(memcert_fmt PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  set(MEMCERT_FMT_ARCHIVE memcert_fmt)
else()
  add_library(memcert_fmt INTERFACE)
  target_link_libraries(memcert_fmt INTERFACE fmt::fmt-header-only)
endif()

# Only SHA-256 is linked, from the static archive, which has this name where there is a shared library too.
add_library(memcert_sha256 INTERFACE)
if(TARGET MbedTLS::mbedcrypto_static)
  target_link_libraries(memcert_sha256 INTERFACE MbedTLS::mbedcrypto_static)
else()
  target_link_libraries(memcert_sha256 INTERFACE MbedTLS::mbedcrypto)
endif()
if(mbedtls_SOURCE_DIR)
  set_property(DIRECTORY "${mbedtls_SOURCE_DIR}" PROPERTY EXCLUDE_FROM_ALL ON) # or it would install itself with us
endif()

add_library(memcert::sha256 ALIAS memcert_sha256)
add_library(memcert::fmt ALIAS memcert_fmt)
add_library(memcert::toml ALIAS memcert_toml)
