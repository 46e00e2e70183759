# The memcert command. Its logic is a library, which the self-tests link too. Each file in commands/ is a subcommand that
# registers itself, hence an object library.

function(embed_asset variable file)
  file(READ report/assets/${file} text)
  set(${variable} "${text}" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/assets/${file})
endfunction()
embed_asset(page_style page.css)
embed_asset(page_script page.js)
embed_asset(results_schema results.schema.json)
configure_file(report/assets/assets.cpp.in assets.cpp @ONLY)

memcert_glob(logic_sources *.cpp)
list(FILTER logic_sources EXCLUDE REGEX "/cli/(main|command_line)\\.cpp$")
add_library(memcert_cli_logic OBJECT ${logic_sources} "${CMAKE_CURRENT_BINARY_DIR}/assets.cpp")
target_include_directories(memcert_cli_logic PUBLIC .)
target_link_libraries(memcert_cli_logic PUBLIC memcert_common PRIVATE memcert_workload memcert::sha256)
memcert_warnings(memcert_cli_logic)
memcert_compile_as_one(memcert_cli_logic)

add_executable(memcert_cli main.cpp command_line.cpp)
set_target_properties(memcert_cli PROPERTIES OUTPUT_NAME memcert)
target_link_libraries(memcert_cli PRIVATE memcert_cli_logic CLI11::CLI11)
memcert_warnings(memcert_cli)
memcert_compile_as_one(memcert_cli)

configure_file("${PROJECT_SOURCE_DIR}/scripts/fleet" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/memcert-fleet" COPYONLY)

install(TARGETS memcert_cli RUNTIME DESTINATION ${MEMCERT_BINDIR})
install(FILES report/assets/results.schema.json DESTINATION ${MEMCERT_INSTALL_DATA})
install(PROGRAMS "${PROJECT_SOURCE_DIR}/scripts/fleet" DESTINATION ${MEMCERT_BINDIR} RENAME memcert-fleet)
