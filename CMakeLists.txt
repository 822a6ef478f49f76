cmake_minimum_required(VERSION 4.4)
project(boldloop VERSION 0.1.0 LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} is GCC ${CMAKE_CXX_COMPILER_VERSION}, and boldloop "
          "needs 16 or later. Remove ${PROJECT_BINARY_DIR}, and see docs/installing.md.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects make the program and the library for Python, and are no slower for that.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)
# Each folder parses the heavy library headers once, in the compiler and in clang-tidy alike.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each folder as one unit")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

include(cmake/libraries.cmake)
include(cmake/sanitizers.cmake)
include(cmake/quick.cmake)
include(cmake/layer.cmake)
include(cmake/embed.cmake)

# Each layer links those that its includes name, unless another of them does already.
add_subdirectory(proto)
boldloop_layer(daemon/base protobuf::libprotobuf fmt::fmt spdlog::spdlog Boost::headers
               PkgConfig::toml ICU::uc csv PkgConfig::isal ${CMAKE_DL_LIBS})
boldloop_layer(daemon/volume boldloop_base boldloop_proto Eigen3::Eigen PkgConfig::hwy nifti PNG::PNG)
boldloop_layer(daemon/design boldloop_volume)
boldloop_layer(daemon/preprocess boldloop_design)
boldloop_layer(daemon/atlas boldloop_preprocess PkgConfig::nlopt)
boldloop_layer(daemon/decode boldloop_preprocess)
boldloop_layer(daemon/train boldloop_atlas boldloop_decode blis svm TBB::tbb)
boldloop_layer(daemon/simulation boldloop_preprocess)
boldloop_layer(daemon/comparison boldloop_train boldloop_simulation)
boldloop_layer(daemon/session boldloop_train)
boldloop_embed(boldloop_session python/host/boldloop_host.py)
target_compile_definitions(boldloop_session PUBLIC BOLDLOOP_VERSION="${PROJECT_VERSION}")
boldloop_layer(daemon/review boldloop_session boldloop_comparison)
file(GLOB review_assets CONFIGURE_DEPENDS daemon/review/assets/*)
boldloop_embed(boldloop_review ${review_assets} ${CHART_JS})

boldloop_layer(plugins/formats boldloop_volume)
boldloop_layer(plugins/dicom_parser boldloop_formats gdcm)
if(NOT BOLDLOOP_QUICK)
  target_compile_options(boldloop_formats PRIVATE -O3)  # For their loops over pixels.
  target_compile_options(boldloop_dicom_parser PRIVATE -O3)
endif()
boldloop_layer(daemon/library boldloop_formats boldloop_session)
boldloop_layer(plugins/transport boldloop_volume PkgConfig::zmq Threads::Threads)
boldloop_layer(plugins/sources boldloop_formats boldloop_session boldloop_transport
               dcmnet dcmdata oflog ofstd)
boldloop_layer(plugins/sinks boldloop_session boldloop_transport)
boldloop_layer(plugins/registry boldloop_sources boldloop_sinks ${CMAKE_DL_LIBS})
target_include_directories(boldloop_registry SYSTEM PRIVATE include)
boldloop_layer(daemon/console boldloop_review boldloop_transport)
file(GLOB console_assets CONFIGURE_DEPENDS daemon/console/assets/*)
boldloop_embed(boldloop_console ${console_assets})
boldloop_layer(daemon/serve boldloop_registry boldloop_console)

boldloop_sources(cli_sources daemon/cli)
add_executable(boldloop ${cli_sources})
target_link_libraries(boldloop PRIVATE boldloop_serve boldloop_library CLI11::CLI11)
boldloop_precompile(boldloop)

include(cmake/dicom.cmake)
include(cmake/importer.cmake)
include(cmake/install.cmake)
include(cmake/lsl.cmake)
include(cmake/python.cmake)

add_subdirectory(tests EXCLUDE_FROM_ALL)
