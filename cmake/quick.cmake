# The build of `tools/run quick`, which trades the program's speed for the compiler's.
option(BOLDLOOP_QUICK "With Clang: precompiled headers, little optimisation, and LLD" OFF)

# Unoptimised, their loops over voxels would make a test take minutes.
set(numerical_layers boldloop_volume boldloop_preprocess boldloop_atlas boldloop_decode
    boldloop_train boldloop_simulation)

function(boldloop_precompile target)
  if(BOLDLOOP_QUICK AND target IN_LIST numerical_layers)
    target_compile_options(${target} PRIVATE -O1)
    target_precompile_headers(${target} REUSE_FROM boldloop_headers_O1)
  elseif(BOLDLOOP_QUICK)
    target_precompile_headers(${target} REUSE_FROM boldloop_headers_O0)
  endif()
endfunction()

# The linker keeps the first copy of an inline function, which should be an optimised one.
function(boldloop_link_numerics_first target)
  list(TRANSFORM numerical_layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
  target_link_options(${target} PRIVATE LINKER:--whole-archive ${archives} LINKER:--no-whole-archive)
endfunction()

if(NOT BOLDLOOP_QUICK)
  return()
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-DEIGEN_NO_DEBUG")
if(BOLDLOOP_SANITIZER)
  add_compile_options(-gline-tables-only)
endif()
add_link_options(-fuse-ld=lld)

# A precompiled header serves only the level of optimisation that it was made with.
file(CONFIGURE OUTPUT boldloop_headers.cpp CONTENT "")
foreach(level O0 O1)
  add_library(boldloop_headers_${level} OBJECT ${PROJECT_BINARY_DIR}/boldloop_headers.cpp)
  target_compile_options(boldloop_headers_${level} PRIVATE -${level})
  target_link_libraries(boldloop_headers_${level} PRIVATE Boost::headers Eigen3::Eigen fmt::fmt
                        protobuf::libprotobuf spdlog::spdlog TBB::tbb)
  target_precompile_headers(boldloop_headers_${level} PRIVATE cmake/precompiled.h)
endforeach()
