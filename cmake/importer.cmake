# boldloop-import is all that links the libraries for workbooks and MAT files, which are slow to load.

pkg_check_modules(matio REQUIRED IMPORTED_TARGET matio)
# orcus has its interface's version in its name. Its model's own package names a folder that is not there.
pkg_search_module(orcus REQUIRED IMPORTED_TARGET liborcus-0.21 liborcus-0.20 liborcus-0.18 liborcus-0.17)
string(REPLACE liborcus libixion ixion_name ${orcus_MODULE_NAME})
pkg_check_modules(ixion REQUIRED IMPORTED_TARGET ${ixion_name})
string(REPLACE liborcus orcus-spreadsheet-model orcus_model ${orcus_MODULE_NAME})

boldloop_sources(importer_sources plugins/importer)
add_executable(boldloop-import ${importer_sources})
target_link_libraries(boldloop-import PRIVATE boldloop_base PkgConfig::orcus ${orcus_model} PkgConfig::ixion
  PkgConfig::matio)
add_dependencies(boldloop boldloop-import)
install(TARGETS boldloop-import)
