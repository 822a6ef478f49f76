include(GNUInstallDirs)

add_custom_command(TARGET boldloop POST_BUILD VERBATIM COMMAND
  ${PROJECT_SOURCE_DIR}/packaging/man_page.sh $<TARGET_FILE:boldloop> ${PROJECT_BINARY_DIR}/boldloop.1.gz)

install(TARGETS boldloop)
install(FILES ${PROJECT_BINARY_DIR}/boldloop.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME boldloop)
install(CODE "set(bindir [[${CMAKE_INSTALL_BINDIR}]])")
install(SCRIPT packaging/install_service.cmake)

# Laid out as in the source, so that the manual's links hold.
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY configs docs examples include proto TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY tools/clients tools/slurm DESTINATION ${CMAKE_INSTALL_DOCDIR}/tools USE_SOURCE_PERMISSIONS
  REGEX "__pycache__|\\.egg-info|clients/build" EXCLUDE)

# For site plugins: find_package(boldloop), then link boldloop::plugin.
add_library(plugin INTERFACE)
target_include_directories(plugin INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(DIRECTORY include/ TYPE INCLUDE)
install(TARGETS plugin EXPORT boldloopConfig)
install(EXPORT boldloopConfig NAMESPACE boldloop:: DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/boldloop)

set(CPACK_GENERATOR DEB)
# So that the service sees the prefix that it will have, and not the folder in which it is packed.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_PACKAGE_CONTACT "The boldloop contributors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "real-time fMRI decoding for neurofeedback")
set(CPACK_PACKAGE_DESCRIPTION "A research tool, not a medical device.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS mricron-data)
set(CPACK_STRIP_FILES ON)
include(CPack)
