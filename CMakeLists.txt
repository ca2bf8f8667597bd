# For add_subdirectory, FetchContent and ESP-IDF. A package has this file too.

# ESP-IDF first runs this as a script, up to the registration. Later it includes project_include.cmake, and then this.
if(ESP_PLATFORM AND "${COMPONENT_DIR}" STREQUAL "${CMAKE_CURRENT_LIST_DIR}")
  idf_component_register(INCLUDE_DIRS include)
  target_link_libraries(${COMPONENT_LIB} INTERFACE uhmm::uhmm)
  return()
endif()

cmake_minimum_required(VERSION 3.18)
project(uhmm LANGUAGES NONE)
# A C++ project's toolchain may name no C compiler.
if(NOT CMAKE_C_COMPILER_LOADED AND NOT CMAKE_CXX_COMPILER_LOADED)
  enable_language(C)
endif()
include(project_include.cmake)
