find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

boldloop_sources(test_sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(boldloop_tests ${test_sources})
target_link_libraries(boldloop_tests PRIVATE boldloop_serve GTest::gmock_main rapidcheck)
