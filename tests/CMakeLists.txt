find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
# It uses std::aligned_storage, which Clang reports even in a system header.
target_compile_options(rapidcheck INTERFACE -Wno-deprecated-declarations)

boldloop_sources(test_sources ${CMAKE_CURRENT_SOURCE_DIR})
boldloop_sources(fuzz_sources ${CMAKE_CURRENT_SOURCE_DIR}/fuzz)
set(fuzzed_layers boldloop_serve boldloop_dicom_parser)
list(REMOVE_ITEM test_sources ${fuzz_sources})

# Only the layers that the tests include, since a quick build compiles no others.
add_executable(boldloop_tests ${test_sources})
target_link_libraries(boldloop_tests PRIVATE boldloop_review boldloop_sources
                      GTest::gmock rapidcheck)
if(BOLDLOOP_QUICK)
  target_precompile_headers(boldloop_tests PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h
                            <gmock/gmock.h> <rapidcheck/gtest.h>)
  boldloop_link_numerics_first(boldloop_tests)
else()
  # So that every full build keeps the fuzz targets compiling.
  target_sources(boldloop_tests PRIVATE ${fuzz_sources})
  target_link_libraries(boldloop_tests PRIVATE ${fuzzed_layers})
endif()

# A program looks for its helpers beside itself.
file(CREATE_LINK ../boldloop-dicom ${CMAKE_CURRENT_BINARY_DIR}/boldloop-dicom SYMBOLIC)
add_dependencies(boldloop_tests boldloop-dicom)

if(BOLDLOOP_SANITIZER STREQUAL address AND NOT BOLDLOOP_QUICK)
  add_executable(boldloop_fuzz ${fuzz_sources})
  target_link_libraries(boldloop_fuzz PRIVATE ${fuzzed_layers} -fsanitize=fuzzer)
  add_dependencies(boldloop_fuzz boldloop-dicom)
endif()
