# libboldloop.so, for the Python package. With its helper programs beside it, it is all that a wheel needs.
boldloop_sources(native_sources python/native)
add_library(boldloop_python SHARED EXCLUDE_FROM_ALL ${native_sources})
set_target_properties(boldloop_python PROPERTIES OUTPUT_NAME boldloop)
target_link_libraries(boldloop_python PRIVATE boldloop_library boldloop_review boldloop_registry)
target_link_options(boldloop_python PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/python/native/exports.map)
add_dependencies(boldloop_python boldloop-dicom boldloop-import)
