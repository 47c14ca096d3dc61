"""The compilers that a header must satisfy, and their strictest flags."""

import subprocess

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
CPP = ["-std=c++11", "-x", "c++", "-Wold-style-cast", "-Wzero-as-null-pointer-constant"]
COMPILERS = {
    "gcc": ["-std=c99"],
    "g++": CPP,
    "clang": ["-std=c99"],
    "clang++": CPP,
    "arm-none-eabi-gcc": ["-std=c99", "-mcpu=cortex-m4", "-mthumb"],
    "arm-none-eabi-g++": [*CPP, "-mcpu=cortex-m0", "-mthumb"],
    "avr-gcc": ["-std=c99", "-mmcu=atmega328p"],
    "avr-g++": [*CPP, "-mmcu=atmega328p"],
    "xtensa-lx106-elf-gcc": ["-std=c99", "-ffreestanding"],
}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout
