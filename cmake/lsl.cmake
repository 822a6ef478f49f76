# boldloop-lsl, the child of an lsl:// sink, is all that links liblsl.

# Configures again when liblsl appears in the build folder.
file(GLOB lsl_in_build CONFIGURE_DEPENDS ${PROJECT_BINARY_DIR}/lsl/lib/liblsl.so)
find_library(lsl_library lsl HINTS ${PROJECT_BINARY_DIR}/lsl/lib NO_CACHE)
find_path(lsl_include_dir lsl_cpp.h HINTS ${PROJECT_BINARY_DIR}/lsl/include NO_CACHE)
if(NOT lsl_library OR NOT lsl_include_dir)
  message(STATUS "No liblsl, so no lsl:// sink")
  file(REMOVE ${PROJECT_BINARY_DIR}/boldloop-lsl)
  return()
endif()

add_executable(boldloop-lsl plugins/lsl_bridge/main.cpp)
target_include_directories(boldloop-lsl SYSTEM PRIVATE ${lsl_include_dir})
target_link_libraries(boldloop-lsl PRIVATE boldloop_base boldloop_proto ${lsl_library} Threads::Threads)
add_dependencies(boldloop boldloop-lsl)

# conda's liblsl needs the newer libstdc++ that lies beside it.
cmake_path(GET lsl_library PARENT_PATH lsl_library_dir)
target_link_directories(boldloop-lsl PRIVATE ${lsl_library_dir})
set_target_properties(boldloop-lsl PROPERTIES INSTALL_RPATH ${lsl_library_dir})

# Only on request, so the Debian package never depends on a library that Debian lacks.
install(TARGETS boldloop-lsl COMPONENT lsl EXCLUDE_FROM_ALL)
