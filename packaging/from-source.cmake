# Builds uhmm::uhmm and the command with cargo, inside the build tree.
include("${CMAKE_CURRENT_LIST_DIR}/cmake/uhmm-functions.cmake")

# A new cache entry would discard what the project gave with a plain set().
macro(_uhmm_setting name type help)
  if(DEFINED CACHE{${name}} OR NOT DEFINED ${name})
    set(${name} "" CACHE ${type} "${help}")
  endif()
endmacro()
_uhmm_setting(UHMM_TARGET STRING "The archive's target, if the compiler's flags do not tell")
_uhmm_setting(UHMM_STATES STRING "State counts to add faster code for, such as 4 8")
_uhmm_setting(UHMM_FEATURES STRING "Cargo features, such as micromath")
_uhmm_setting(UHMM_COMMAND FILEPATH "A uhmm command for uhmm_add_model, instead of building one")

# A function, so that its variables stay out of an ESP-IDF project's scope.
function(_uhmm_build_from_source binary)
  get_filename_component(source "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" DIRECTORY)
  _uhmm_find_target(target problem)
  if(problem)
    message(FATAL_ERROR "${problem}")
  endif()
  message(STATUS "uhmm: building for ${target}")
  find_program(UHMM_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" NO_CMAKE_FIND_ROOT_PATH)
  if(NOT UHMM_CARGO)
    message(FATAL_ERROR "uhmm's source needs cargo. Install Rust, or use find_package(uhmm) on a prebuilt package.")
  endif()
  find_program(UHMM_BASH bash REQUIRED NO_CMAKE_FIND_ROOT_PATH)
  get_filename_component(rust "${UHMM_CARGO}" DIRECTORY)
  set(path "${rust}:$ENV{PATH}")
  set(suffix "")
  if(CMAKE_HOST_WIN32)
    set(path "${rust};$ENV{PATH}")
    set(suffix .exe)
  endif()
  if(target MATCHES "^xtensa-")
    execute_process(
      COMMAND "${CMAKE_COMMAND}" -E env "PATH=${path}" "OBJCOPY=${CMAKE_OBJCOPY}"
        "${UHMM_BASH}" "${source}/packaging/add-rust-target" "${target}"
      RESULT_VARIABLE failed ERROR_VARIABLE advice)
    if(failed)
      message(FATAL_ERROR "${advice}")
    endif()
  endif()
  string(REPLACE ";" "$<SEMICOLON>" path "${path}")
  # The project's environment may have variables of these names for its own ends.
  set(with_cargo "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS --unset=MFLAGS --unset=PACKAGE --unset=PLAIN
    --unset=CARGO_BUILD_TARGET "PATH=${path}" "CARGO_TARGET_DIR=${binary}/cargo")

  # Cargo knows what is out of date, so it runs every time. A Debug build gets the optimised archive
  # too: only optimisation proves that it cannot panic.
  set(archive "${binary}/libuhmm.a")
  string(REPLACE ";" " " states "${UHMM_STATES}")
  string(REPLACE ";" " " features "${UHMM_FEATURES}")
  add_custom_target(uhmm_archive
    COMMAND ${with_cargo} "STATES=${states}" "FEATURES=${features}" "AR=${CMAKE_AR}" "NM=${CMAKE_NM}"
      "OBJCOPY=${CMAKE_OBJCOPY}" "${UHMM_BASH}" "${source}/packaging/build-archive" "${target}" "${archive}"
    BYPRODUCTS "${archive}"
    COMMENT "Updating libuhmm.a"
    VERBATIM)
  add_library(uhmm::uhmm STATIC IMPORTED GLOBAL)
  set_target_properties(uhmm::uhmm PROPERTIES
    IMPORTED_LOCATION "${archive}" INTERFACE_INCLUDE_DIRECTORIES "${source}/include")
  add_dependencies(uhmm::uhmm uhmm_archive)

  set(command "${UHMM_COMMAND}")
  if(NOT command)
    set(command "${binary}/cargo/debug/uhmm${suffix}")
    add_custom_target(uhmm_command
      COMMAND ${with_cargo} cargo build --quiet --locked --package uhmm-cli
      BYPRODUCTS "${command}"
      COMMENT "Updating the uhmm command"
      WORKING_DIRECTORY "${source}"
      VERBATIM)
  endif()
  set_property(GLOBAL PROPERTY UHMM_COMMAND "${command}")
endfunction()

# ESP-IDF includes this from the top of its build tree.
if(CMAKE_CURRENT_BINARY_DIR STREQUAL CMAKE_BINARY_DIR AND ESP_PLATFORM)
  _uhmm_build_from_source("${CMAKE_BINARY_DIR}/uhmm")
else()
  _uhmm_build_from_source("${CMAKE_CURRENT_BINARY_DIR}")
endif()
