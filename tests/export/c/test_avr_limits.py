"""On an AVR, a header works wherever its tables lie, and a call that the RAM cannot hold stops the build."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from conftest import lacking, need
from models import imported_forest, network, random_model, window_model, with_probabilities

from pwl_export import to_c
from pwl_export.errors import Unavailable
from pwl_export.export.c.layout import Layout
from pwl_export.model import Layer, Planes
from pwl_export.verify.boards.avr import build_simulator

# The simulator records what is written to GPIOR1, and stops at the read of GPIOR0.
MAIN = """
#include <avr/io.h>
int main(void) { GPIOR1 = (uint8_t)(%s); (void)GPIOR0; for (;;) {} }
"""


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    need("avr-gcc")
    try:
        return build_simulator(tmp_path_factory.mktemp("simavr"))
    except Unavailable as error:
        return lacking(str(error))


@pytest.fixture
def firmware(simulator, tmp_path):
    """Builds and runs a program, and gives the value of its C expression or else the compiler's complaint."""

    def run(chip, code, expression, flags=("-Os",), other_flash_bytes=0):
        other, main, image = tmp_path / "other.s", tmp_path / "main.c", tmp_path / "main.elf"
        other.write_text(f'.section .progmem.data,"a",@progbits\n.fill {other_flash_bytes}, 1, 0x55\n')
        main.write_text(code + MAIN % expression, encoding="utf-8")
        command = ["avr-gcc", f"-mmcu={chip}", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", *flags]
        built = subprocess.run([*command, other, main, "-o", image], capture_output=True, text=True, check=False)
        if built.returncode:
            return built.stderr
        sizes = subprocess.check_output(["avr-size", image]).splitlines()[1].split()
        static_bytes = int(sizes[1]) + int(sizes[2])
        (tmp_path / "rows").touch()
        files = [tmp_path / name for name in ("rows", "answers", "costs")]
        subprocess.run([simulator, chip, image, str(static_bytes), *files], check=True, capture_output=True, timeout=60)
        return (tmp_path / "answers").read_bytes()[0]

    return run


def planes(bits, columns=20, count=30, seed=0):
    model = random_model("argmax", seed, bits=bits, columns=columns, planes=count, classes=3, plain=True)
    return replace(model, min_margin=0)


def projected():
    weights = np.random.default_rng(0).integers(-8, 8, (6, 20))
    model = planes(8)
    rule = model.rule.on(Planes(model.rule.planes.weights[:, :6], model.rule.planes.biases))
    return replace(model, layers=(Layer.projection(weights, 4, model.encoding.limit),), rule=rule)


MODELS = {
    "4 bits": lambda: planes(4),
    "8 bits": lambda: planes(8),
    "16 bits": lambda: planes(16),
    "projection": projected,
    "network": lambda: network(0),
    "forest": lambda: imported_forest(1),
    "window": lambda: window_model(3, 64),
}


@pytest.mark.parametrize("optimize", ["size", "speed"])
@pytest.mark.parametrize("kind", MODELS)
def test_tables_that_other_data_pushes_past_64_kb(kind, optimize, firmware):
    header = to_c(MODELS[kind](), optimize=optimize)
    for other_flash_bytes in (64_900, 70_000):  # the first leaves the tables on both sides of the boundary
        assert firmware("atmega2560", header, "model_self_test()", other_flash_bytes=other_flash_bytes) == 0


@pytest.mark.parametrize("flags", [("-O0",), ("-O2",), ("-Os", "-flto")])
def test_far_tables_under_other_flags(flags, firmware):
    header = to_c(projected(), optimize="speed")
    assert firmware("atmega2560", header, "model_self_test()", flags, other_flash_bytes=140_000) == 0


@pytest.mark.slow
def test_models_that_pass_64_kb_together(firmware):
    headers = [to_c(planes(8, columns=200, count=130, seed=seed), f"m{seed}") for seed in range(3)]
    assert firmware("atmega2560", "".join(headers), "m0_self_test() + m1_self_test() + m2_self_test()") == 0


def stream_with_state_of(low, high):
    for seed in range(99):
        model = window_model(seed, 256)
        layout = Layout(model)
        if low < layout.stream.state_bytes < high and layout.array_bytes < 400:
            return model
    raise AssertionError("no such model")


def test_a_state_that_fits_once_is_tested_in_place(firmware):
    code = to_c(stream_with_state_of(1_024, 1_300)) + "static model_state state;\n"
    for ending in ("", "_float"):
        with_two_states = f"model_self_test{ending}() + model_self_test{ending}_in(&state)"
        assert "too large for this AVR's RAM" in firmware("atmega328p", code, with_two_states)
        assert firmware("atmega2560", code, with_two_states) == 0
        assert firmware("atmega328p", code, f"model_self_test{ending}_in(&state)") == 0
    assert "push them one by one" in firmware("atmega328p", code, "model_predict_window(state.model_row_)")


def test_a_state_that_does_not_fit_stops_the_build(firmware):
    header = to_c(stream_with_state_of(2_048, 6_000))
    assert "model is too large for this AVR's RAM" in firmware("atmega328p", header, "0")


def test_an_arduino_keeps_room_for_its_serial_port(firmware):
    streams = (window_model(seed, 256) for seed in range(99))
    model = next(model for model in streams if 1_792 < Layout(model).avr_ram.least_bytes <= 2_048)
    code = to_c(model) + "static model_state state;\n"
    assert firmware("atmega328p", code, "model_self_test_in(&state)") == 0
    assert "too large for this AVR's RAM" in firmware("atmega328p", code, "0", ("-Os", "-DARDUINO"))


def test_a_row_that_fits_only_as_16_bit_values(firmware):
    header = to_c(with_probabilities(planes(8, columns=400, count=3)))
    assert firmware("atmega328p", header, "model_self_test_i16()") == 0
    for call in ("model_self_test()", "model_predict_int(0)", "model_predict_proba(0, 0)"):
        assert "too large for this AVR's RAM" in firmware("atmega328p", header, call)


@pytest.mark.parametrize("chip", ["atmega328p", "atmega2560"])
def test_the_longest_name_leaves_the_macros_whole(chip, firmware):
    name = "n" * 40
    assert firmware(chip, to_c(projected(), name, optimize="speed"), f"{name}_self_test()") == 0
