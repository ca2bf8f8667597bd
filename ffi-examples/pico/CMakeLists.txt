# The pump's filter on a Raspberry Pi Pico or Pico 2. Copy this folder, and put in your own model.
#   cmake -S . -B build -DPICO_SDK_PATH=/the/sdk -DPICO_BOARD=pico2 -Duhmm_DIR=/the/package/lib/cmake/uhmm
#   cmake --build build
cmake_minimum_required(VERSION 3.18)
include("${PICO_SDK_PATH}/pico_sdk_init.cmake")
project(pump C CXX ASM)
pico_sdk_init()
find_package(uhmm 0.3 REQUIRED)

add_executable(pump main.c)
target_link_libraries(pump PRIVATE pico_stdlib uhmm::uhmm)
uhmm_add_model(pump ../unit-test/pump.json SELF_TEST)
if(NOT PICO_NO_PICOTOOL)
  pico_add_extra_outputs(pump)
endif()
