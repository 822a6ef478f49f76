set(BOLDLOOP_SANITIZER "" CACHE STRING "With Clang: address (and undefined behaviour, and fuzzing) or thread")
set(sanitizer_files ${PROJECT_SOURCE_DIR}/tests/sanitizers)

if(BOLDLOOP_SANITIZER STREQUAL address)
  set(sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
  if(NOT BOLDLOOP_QUICK)
    list(APPEND sanitizer_flags -fsanitize=fuzzer-no-link
         -fsanitize-coverage-ignorelist=${sanitizer_files}/not_fuzzed.txt)
  endif()
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(BOLDLOOP_SANITIZER STREQUAL thread)
  set(sanitizer_flags -fsanitize=thread)
  # With this, Protocol Buffers' headers would lay out maps otherwise than its library does.
  add_compile_options(-U__SANITIZE_THREAD__)
  include_directories(BEFORE ${sanitizer_files})  # For its tbb/.
elseif(BOLDLOOP_SANITIZER)
  message(FATAL_ERROR "BOLDLOOP_SANITIZER is ${BOLDLOOP_SANITIZER}. Give address or thread.")
endif()

if(BOLDLOOP_SANITIZER)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -DEIGEN_NO_DEBUG")
  add_compile_definitions(BOLDLOOP_SANITIZED)
  add_compile_options(${sanitizer_flags})
  add_link_options(${sanitizer_flags})
endif()
