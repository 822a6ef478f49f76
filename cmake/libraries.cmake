find_package(Boost 1.74 CONFIG REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(PNG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(nlopt REQUIRED IMPORTED_TARGET nlopt)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)

# Debian's CMake package for nifti_clib names files that it does not ship.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
add_library(nifti INTERFACE)
target_include_directories(nifti SYSTEM INTERFACE ${NIFTI_INCLUDE_DIR})
target_link_libraries(nifti INTERFACE nifti2)

# GDCM's does too, unless its Java, Python and VTK bindings are installed.
find_path(GDCM_INCLUDE_DIR gdcmReader.h PATH_SUFFIXES gdcm-3.0 gdcm-3.2 REQUIRED)
add_library(gdcm INTERFACE)
target_include_directories(gdcm SYSTEM INTERFACE ${GDCM_INCLUDE_DIR})
target_link_libraries(gdcm INTERFACE gdcmMSFF gdcmDSED gdcmCommon)

# On one thread, since training divides its own work.
find_path(BLIS_INCLUDE_DIR blis.h PATH_SUFFIXES blis-serial blis REQUIRED)
find_library(BLIS_LIBRARY NAMES libblis.a blis PATH_SUFFIXES blis-serial REQUIRED)
add_library(blis INTERFACE)
target_include_directories(blis SYSTEM INTERFACE ${BLIS_INCLUDE_DIR})
target_link_libraries(blis INTERFACE ${BLIS_LIBRARY} Threads::Threads)

find_file(CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js REQUIRED)
