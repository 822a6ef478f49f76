# The C++ files under a folder. Highway compiles a *_simd.cpp once for each instruction set by
# including it again, so such a file stays a unit of its own.
function(boldloop_sources variable folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(simd ${sources})
  list(FILTER simd INCLUDE REGEX "_simd\\.cpp$")
  set_source_files_properties(${simd} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O3
    SKIP_PRECOMPILE_HEADERS ON
    # The kernels keep vectors in arrays, which SVE forbids; Arm runs them as NEON.
    COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# One library for one folder, named boldloop_<folder>; further arguments are what it links.
function(boldloop_layer folder)
  cmake_path(GET folder FILENAME name)
  boldloop_sources(sources ${folder})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(boldloop_${name} STATIC ${sources})
  target_include_directories(boldloop_${name} PUBLIC ${PROJECT_SOURCE_DIR}/daemon ${PROJECT_SOURCE_DIR})
  target_compile_options(boldloop_${name} PUBLIC -Wall -Wextra -Wpedantic -Wshadow)
  target_link_libraries(boldloop_${name} PUBLIC ${ARGN})
  boldloop_precompile(boldloop_${name})
endfunction()
