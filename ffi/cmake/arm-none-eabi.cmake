# A toolchain file for Cortex-M4F. For another core, set GRAFLOW_CPU_FLAGS.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(GRAFLOW_CPU_FLAGS "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
  CACHE STRING "The core and its floating-point ABI")
set(CMAKE_C_FLAGS_INIT ${GRAFLOW_CPU_FLAGS})
set(CMAKE_CXX_FLAGS_INIT "${GRAFLOW_CPU_FLAGS} -fno-exceptions -fno-rtti")
