# Runs while installing, since only then is the prefix known. `bindir` is the program's folder.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)

# systemd does not look for programs on the user's PATH, and takes % for a specifier.
cmake_path(APPEND prefix "${bindir}" boldloop OUTPUT_VARIABLE program)
string(REPLACE "%" "%%" program "${program}")

# systemd reads share/ under ~/.local and /usr/local alike. Debian's packages use lib/.
set(unit "${prefix}/share/systemd/user/boldloop@.service")
if(prefix STREQUAL "/usr")
  set(unit "${prefix}/lib/systemd/user/boldloop@.service")
endif()

message(STATUS "Installing: $ENV{DESTDIR}${unit}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/boldloop@.service" "$ENV{DESTDIR}${unit}" NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
