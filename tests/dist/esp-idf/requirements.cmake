# ESP-IDF learns what a component requires by running it as a script, which ends at its registration.
macro(idf_component_register)
  set(is_registered TRUE)
  return()
endmacro()
include("${COMPONENT_DIR}/CMakeLists.txt")
if(NOT is_registered)
  message(FATAL_ERROR "${COMPONENT_DIR} is not a component")
endif()
