# Compiles the files of a folder into `target`. `function`, which `header` declares, gives their
# texts by name.
function(faultline_embed target folder header function)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file ${files})
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${target}_files.cpp @ONLY CONTENT [[
#include "@header@"
const std::map<std::string, std::string>& @function@() {
  static const std::map<std::string, std::string> all{@entries@};
  return all;
}
]])
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/${target}_files.cpp)
endfunction()
