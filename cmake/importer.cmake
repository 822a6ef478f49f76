# boldloop-import is all that links the libraries for workbooks and MAT files, which are slow to load.
pkg_check_modules(importing REQUIRED IMPORTED_TARGET libzip matio pugixml)
boldloop_sources(importer_sources plugins/importer)
add_executable(boldloop-import ${importer_sources})
target_link_libraries(boldloop-import PRIVATE boldloop_base PkgConfig::importing)
add_dependencies(boldloop boldloop-import)
install(TARGETS boldloop-import)
