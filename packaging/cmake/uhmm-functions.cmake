# What the source tree and the installed package share.

# Sets `result` to UHMM_TARGET, or else to the Rust target that suits the toolchain's flags. If there is
# none, `problem` says what to do.
function(_uhmm_find_target result problem)
  set(${problem} "" PARENT_SCOPE)
  if(UHMM_TARGET)
    set(${result} "${UHMM_TARGET}" PARENT_SCOPE)
    return()
  endif()
  set(language C)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set(language CXX)
  endif()
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  separate_arguments(flags NATIVE_COMMAND
    "${CMAKE_${language}_COMPILER_ARG1} ${CMAKE_${language}_FLAGS} ${CMAKE_${language}_FLAGS_${type}}")
  get_directory_property(options COMPILE_OPTIONS)
  string(GENEX_STRIP "${options}" options)
  string(REPLACE "SHELL:" "" options "${options}")
  string(REPLACE " " ";" options "${options}")
  list(FILTER options INCLUDE REGEX "^(-m|--target=)")
  if(CMAKE_${language}_COMPILER_TARGET)
    list(APPEND options "--target=${CMAKE_${language}_COMPILER_TARGET}")
  endif()
  execute_process(
    COMMAND "${CMAKE_${language}_COMPILER}" ${flags} ${options} -w -E "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/target.c"
    OUTPUT_VARIABLE output ERROR_QUIET)
  set(target "")
  if(output MATCHES "uhmm_target \"([^\"]+)\"")
    set(target "${CMAKE_MATCH_1}")
  endif()
  if(NOT target OR (target STREQUAL "host" AND CMAKE_CROSSCOMPILING))
    string(CONCAT advice
      "uhmm does not know the CPU and float ABI of this toolchain. Put -mcpu and -mfloat-abi (or -march "
      "and -mabi) in CMAKE_${language}_FLAGS, or set UHMM_TARGET to one of:\n"
      "  thumbv6m-none-eabi             Cortex-M0\n"
      "  thumbv7m-none-eabi             Cortex-M3\n"
      "  thumbv7em-none-eabi            Cortex-M4 or M7, soft or softfp\n"
      "  thumbv7em-none-eabihf          Cortex-M4 or M7, hard float\n"
      "  thumbv8m.main-none-eabi        Cortex-M33, soft or softfp\n"
      "  thumbv8m.main-none-eabihf      Cortex-M33, hard float\n"
      "  riscv32imc-unknown-none-elf    RV32IMC, ilp32\n"
      "  riscv32imafc-unknown-none-elf  RV32IMAFC, ilp32f\n"
      "A build from source also takes other names from 'rustc --print target-list', which are untested.")
    set(${problem} "${advice}" PARENT_SCOPE)
  endif()
  set(${result} "${target}" PARENT_SCOPE)
endfunction()

# uhmm_add_model(target NAME.json [FIXED_POINT] [SELF_TEST] [LAG k] [INPUT int8|uint8|int16])
# Exports the model as NAME.h whenever it changes, and puts that on the target's include path.
function(uhmm_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 with "FIXED_POINT;SELF_TEST" "LAG;INPUT" "")
  if(with_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "uhmm_add_model takes FIXED_POINT, SELF_TEST, LAG and INPUT, not ${with_UNPARSED_ARGUMENTS}")
  endif()
  set(flags)
  if(with_FIXED_POINT)
    list(APPEND flags --fixed-point)
  endif()
  if(with_SELF_TEST)
    list(APPEND flags --self-test)
  endif()
  if(DEFINED with_LAG)
    list(APPEND flags --lag "${with_LAG}")
  endif()
  if(DEFINED with_INPUT)
    list(APPEND flags --input "${with_INPUT}")
  endif()
  get_property(command GLOBAL PROPERTY UHMM_COMMAND)
  if(NOT TARGET uhmm_command AND (NOT EXISTS "${command}" OR IS_DIRECTORY "${command}"))
    message(FATAL_ERROR "There is no uhmm command at ${command}: set UHMM_COMMAND to its full path")
  endif()
  get_filename_component(model "${model}" ABSOLUTE)
  get_filename_component(name "${model}" NAME_WLE)
  # The compiler looks beside a source file first, so a header there would hide the fresh one.
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  foreach(source IN LISTS sources)
    get_filename_component(source "${source}" ABSOLUTE BASE_DIR "${base}")
    get_filename_component(folder "${source}" DIRECTORY)
    if(EXISTS "${folder}/${name}.h")
      message(FATAL_ERROR "${folder}/${name}.h would hide the header exported from ${model}: remove or rename it")
    endif()
  endforeach()
  set(directory "${CMAKE_CURRENT_BINARY_DIR}/uhmm-models/${target}")
  string(MAKE_C_IDENTIFIER "${name}" identifier)
  set(exporter "uhmm_export.${target}.${identifier}")
  if(TARGET ${exporter})
    message(FATAL_ERROR "${target} already has a model named like ${name}: rename ${model}")
  endif()
  file(MAKE_DIRECTORY "${directory}")
  add_custom_command(
    OUTPUT "${directory}/${name}.h"
    COMMAND "${command}" export "${model}" ${flags} -o "${directory}/${name}.h"
    DEPENDS "${model}" "${command}"
    VERBATIM)
  # A target of its own, so that `target` can come from another directory.
  add_custom_target(${exporter} DEPENDS "${directory}/${name}.h")
  if(TARGET uhmm_command)
    add_dependencies(${exporter} uhmm_command)
  endif()
  add_dependencies(${target} ${exporter})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${directory}>")
endfunction()
