# An installation, and so a package, holds every library that it needs but the C library and MPI.
set_target_properties(faultline PROPERTIES INSTALL_RPATH $ORIGIN/../lib/faultline)
set_target_properties(faultline_shared PROPERTIES INSTALL_RPATH $ORIGIN)
foreach(target faultline faultline_shared)
  # An RPATH, unlike a RUNPATH, also serves the libraries' own libraries.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()

# The public headers need only the standard library. They are installed side by side in faultline/.
foreach(header core/budget core/context core/error core/funnel core/monitor core/path engine/engine
    engine/options data/results/decisions data/results/explanation data/results/field data/results/figures
    data/results/results data/results/weaknesses
    apps/faultline)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header}.hpp)
  cmake_path(GET header FILENAME name)
  file(READ ${header}.hpp text)
  string(REGEX REPLACE "#include \"[a-z/]+/" "#include \"faultline/" text "${text}")
  file(CONFIGURE OUTPUT include/faultline/${name}.hpp CONTENT "${text}" @ONLY)
endforeach()

install(TARGETS faultline)
install(TARGETS faultline_shared DESTINATION lib/faultline)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include)
install(FILES apps/faultline.bash DESTINATION share/bash-completion/completions RENAME faultline)
install(DIRECTORY configs examples DESTINATION share/faultline PATTERN build EXCLUDE)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/faultline)
install(DIRECTORY docs DESTINATION share/doc/faultline)
install(CODE "set(program \"$<TARGET_FILE:faultline>\")")
install(SCRIPT cmake/bundle.cmake)
install(CODE "set(headers \"${EIGEN3_INCLUDE_DIR}/Eigen/Core;${Boost_INCLUDE_DIRS}/boost/version.hpp\")")
install(SCRIPT cmake/licences.cmake)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(faultline-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/faultline-config.cmake ${PROJECT_BINARY_DIR}/faultline-config-version.cmake
  DESTINATION lib/cmake/faultline)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME faultline-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
