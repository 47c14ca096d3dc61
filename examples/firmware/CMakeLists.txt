cmake_minimum_required(VERSION 3.20)

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(pose C)

# The header is trained from the readings, and again whenever they change.
add_custom_command(
  OUTPUT pose.h
  COMMAND pwl-export build ${CMAKE_SOURCE_DIR}/readings.csv --label pose --budget 1KB --name pose --out .
  DEPENDS readings.csv)

add_executable(pose.elf main.c board.c pose.h)
target_include_directories(pose.elf PRIVATE ${CMAKE_BINARY_DIR})
target_compile_options(pose.elf PRIVATE -mcpu=cortex-m0 -mthumb -std=c99 -Os -ffreestanding -Wall -Wextra -Werror)
target_link_options(pose.elf PRIVATE -mcpu=cortex-m0 -mthumb -nostdlib -T ${CMAKE_SOURCE_DIR}/board.ld)
target_link_libraries(pose.elf PRIVATE gcc)
