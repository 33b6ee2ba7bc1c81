file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*.ini)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${presets})
set(entries "")
foreach(preset ${presets})
  cmake_path(GET preset STEM name)
  file(READ ${preset} text)
  string(APPEND entries "{\"${name}\", R\"ini(${text})ini\"},\n")
endforeach()
file(CONFIGURE OUTPUT presets.cpp @ONLY CONTENT [[
#include "apps/cli/presets.hpp"
const std::map<std::string, std::string>& faultline::apps::presets() {
  static const std::map<std::string, std::string> all{@entries@};
  return all;
}
]])
target_sources(faultline_apps PRIVATE ${PROJECT_BINARY_DIR}/presets.cpp)
