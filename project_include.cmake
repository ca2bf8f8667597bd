# Defines uhmm::uhmm and uhmm_add_model, in the source tree or in an unpacked package.
#
# ESP-IDF includes a file of this name before any component's CMakeLists.txt, so that all can use them.
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/packaging/from-source.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/packaging/from-source.cmake")
else()
  include("${CMAKE_CURRENT_LIST_DIR}/lib/cmake/uhmm/uhmm-config.cmake")
  if(NOT TARGET uhmm::uhmm)
    message(FATAL_ERROR "${uhmm_NOT_FOUND_MESSAGE}")
  endif()
endif()
