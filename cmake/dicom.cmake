# boldloop-dicom is all that links GDCM, which is slow to load and may crash on a damaged file.
add_executable(boldloop-dicom plugins/dicom_parser/main.cpp)
target_link_libraries(boldloop-dicom PRIVATE boldloop_dicom_parser)
add_dependencies(boldloop boldloop-dicom)
install(TARGETS boldloop-dicom)
