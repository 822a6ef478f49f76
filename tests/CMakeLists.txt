find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# The fuzz targets are among these too, so that every build keeps them compiling.
boldloop_sources(test_sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(boldloop_tests ${test_sources})
target_link_libraries(boldloop_tests PRIVATE boldloop_serve GTest::gmock_main rapidcheck)

if(BOLDLOOP_SANITIZER STREQUAL address)
  boldloop_sources(fuzz_sources fuzz)
  add_executable(boldloop_fuzz ${fuzz_sources})
  target_link_libraries(boldloop_fuzz PRIVATE boldloop_serve -fsanitize=fuzzer)
endif()
