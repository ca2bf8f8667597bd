# A host unit test of a model. Copy this folder, and put in your own model and readings.
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/uhmm/is/installed
#   cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.18)
project(pump_test C)

if(NOT TARGET uhmm::uhmm)
  find_package(uhmm 0.3 REQUIRED)
endif()

add_executable(pump_test pump_test.c)
target_link_libraries(pump_test PRIVATE uhmm::uhmm)
uhmm_add_model(pump_test pump.json SELF_TEST)

enable_testing()
add_test(NAME pump_test COMMAND pump_test)
