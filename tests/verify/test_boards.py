"""The header on emulated microcontrollers, and in real firmware projects."""

import os
import re
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, lacking, need
from models import (
    FOR_SLOW_TARGETS,
    assert_exact,
    chain,
    imported_forest,
    on_planes,
    random_forest,
    random_model,
    window_model,
)

from pwl_export import flash_bytes, to_c, verify_exports
from pwl_export.model import Layer

BOARDS = ["cortex-m0", "cortex-m4", "rv32", "avr"]
ARDUINO = Path("/usr/share/arduino/hardware")
assert_exact_on_board = partial(assert_exact, most_probes=FOR_SLOW_TARGETS)


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize(
    ("rule", "bits", "optimize"),
    [
        ("argmax", 4, "size"),
        ("argmax", 8, "speed"),
        ("regions", 8, "size"),
        ("regions", 16, "speed"),
        ("tiebreak", 16, "size"),
        ("memberships", 4, "speed"),
        ("signs", 8, "speed"),
        ("tree", 4, "speed"),
        ("dag", 8, "size"),
    ],
)
def test_every_rule_and_width(rule, bits, optimize, board):
    model = random_model(rule, bits, bits=bits, columns=11, planes=8, classes=3, plain=optimize == "speed")
    [result] = assert_exact_on_board(model, on=board, optimize=optimize).results
    assert result.costs["static_ram_bytes"] == 0
    assert 0 < result.costs["stack_bytes"] < 400


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize(("seed", "optimize"), [(2, "size"), (1, "size"), (5, "speed")])
def test_tables_and_trees(seed, optimize, board):
    model = random_forest(seed, columns=12) if seed == 2 else imported_forest(seed)
    [result] = assert_exact_on_board(model, on=board, optimize=optimize).results
    assert result.costs["static_ram_bytes"] == 0


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize("bits", [4, 8])
def test_long_rows_and_a_projection_at_speed(bits, board):
    wide = random_model("argmax", 0, bits=bits, columns=77, planes=9, classes=3, plain=True)
    small = random_model("argmax", 0, bits=12 - bits, columns=9, planes=9, classes=3, plain=True)
    layers = (Layer.projection(wide.rule.planes.weights, bits + 1, wide.encoding.limit),)
    assert_exact_on_board(
        on_planes(wide, small.rule.planes.weights, range(9), layers=layers), on=board, optimize="speed"
    )


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.slow
def test_a_faulty_header_fails_on_the_board(board, penguin_model, tmp_path):
    assert_exact_on_board(penguin_model, on=board)
    (tmp_path / "model.h").write_text(to_c(penguin_model).replace(" & 1) ? 1 - ", " & 1) ? 0 - "))
    assert verify_exports(penguin_model, on=board, file=tmp_path / "model.h").failed


@pytest.mark.slow
def test_costs_are_real_and_avr_ram_does_not_grow_with_the_weights():
    models = [random_model("argmax", 0, bits=8, columns=64, planes=planes, classes=3, plain=True) for planes in (4, 10)]
    small, large = ({r.target: r.costs for r in assert_exact_on_board(m, on="cortex-m4,avr").results} for m in models)
    assert large["avr"]["static_ram_bytes"] == 0
    assert large["avr"]["stack_bytes"] < small["avr"]["stack_bytes"] + 6 * 4  # under one sum for each added plane
    assert large["avr"]["mean_cycles"] > small["avr"]["mean_cycles"] + 6 * 64 * 10
    assert 640 < large["cortex-m4"]["flash_bytes"] <= flash_bytes(models[1])
    assert 640 < large["cortex-m4"]["mean_instructions"] <= large["cortex-m4"]["worst_instructions"]


def test_a_model_too_large_for_the_board_is_not_checked():
    need("avr-gcc")
    [result] = verify_exports(
        random_model("signs", 0, bits=4, columns=2, planes=600, classes=2, plain=True), on="avr"
    ).results
    assert result.status == "not run"
    assert "does not fit an ATmega328P" in result.detail


def test_a_missing_toolchain_is_named(penguin_model, monkeypatch):
    monkeypatch.setenv("PATH", "")
    report = str(verify_exports(penguin_model, on=BOARDS))
    assert all(f"apt install gcc-{name}" in report for name in ("arm-none-eabi", "riscv64-unknown-elf", "avr"))


def build_for_the_uno(library, sketch, build):
    need("arduino-builder")
    if not ARDUINO.is_dir():
        lacking("Debian's Arduino core is not installed")
    build.mkdir(exist_ok=True)
    command = ["arduino-builder", "-hardware", ARDUINO, "-hardware", "/usr/share/arduino-builder", "-tools", "/usr/bin"]
    command += ["-libraries", library.parent, "-fqbn", "arduino:avr:uno", "-build-path", build]
    # Debian's core uses DECIMAL_DIG, which its own compiler does not define for C++.
    command += ["-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9", library / f"examples/{sketch}/{sketch}.ino"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("sketch", "optimize"), [("Classify", "size"), ("Classify", "speed"), ("Stream", "size")])
def test_the_arduino_library_builds_for_the_uno(sketch, optimize, cli, penguin_model, tmp_path):
    (window_model(3, length=64) if sketch == "Stream" else penguin_model).save(tmp_path / "model.json")
    for output in ("birds.zip", "folder"):
        options = ["--name", "birds", "--optimize", optimize, "-o", output]
        assert cli("export", "model.json", "--to", "arduino", *options).status == 0
    zipfile.ZipFile(tmp_path / "birds.zip").extractall(tmp_path / "libraries")
    library = tmp_path / "libraries" / "birds"
    assert (library / "src/birds.h").read_bytes() == (tmp_path / "folder/src/birds.h").read_bytes()
    assert "\nurl=https://" in (library / "library.properties").read_text()
    done = build_for_the_uno(library, sketch, tmp_path / "build")
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / f"build/{sketch}.ino.hex").stat().st_size > 0


def test_a_sketch_for_doubles_stops_on_the_uno_and_its_advice_works(cli, penguin_model, tmp_path):
    replace(penguin_model, input_type="float64").save(tmp_path / "model.json")
    assert cli("export", "model.json", "--to", "arduino", "-o", "libraries/model").status == 0
    library = tmp_path / "libraries/model"
    done = build_for_the_uno(library, "Classify", tmp_path / "build")
    assert done.returncode != 0
    assert "make x int32_t, change _f64 to _int, and delete this line" in done.stdout + done.stderr
    sketch = library / "examples/Classify/Classify.ino"
    sketch.write_text(
        re.sub("#error.*", "", sketch.read_text()).replace("double x", "int32_t x").replace("_f64", "_int")
    )
    done = build_for_the_uno(library, "Classify", tmp_path / "build")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("command", "manifest"),
    [("pio pkg pack -o birds.tar.gz", "library.json"), ("compote component pack --name birds", "idf_component.yml")],
)
def test_platformio_and_esp_idf_pack_the_library(command, manifest, cli, penguin_file, tmp_path):
    need(command.split()[0])
    assert cli("export", penguin_file, "--to", "arduino", "--name", "birds", "-o", "birds").status == 0
    quiet = {"PLATFORMIO_SETTING_ENABLE_TELEMETRY": "false", "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true"}
    homes = dict.fromkeys(("PLATFORMIO_CORE_DIR", "IDF_TOOLS_PATH", "IDF_COMPONENT_CACHE_PATH"), str(tmp_path / "home"))
    subprocess.run(command.split(), cwd=tmp_path / "birds", env=os.environ | quiet | homes, check=True, timeout=60)
    [packed] = (tmp_path / "birds").rglob("*.t*gz")
    with tarfile.open(packed) as archive:
        assert {"src/birds.h", "CMakeLists.txt", manifest} <= {name.removeprefix("./") for name in archive.getnames()}


def run_example(folder, image, build):
    """The words that a CMake project prints under QEMU."""
    need("cmake", "arm-none-eabi-gcc", "qemu-system-arm")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command in (["cmake", "-S", ROOT / "examples" / folder, "-B", build], ["cmake", "--build", build]):
        subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)
    qemu = ["qemu-system-arm", "-M", "microbit", "-display", "none", "-semihosting", "-kernel", build / image]
    done = subprocess.run(qemu, capture_output=True, text=True, timeout=60, check=True)
    return (done.stdout + done.stderr).split()


@pytest.mark.slow
def test_the_example_firmware_runs_under_qemu(tmp_path):
    assert run_example("firmware", "pose.elf", tmp_path) == ["flat", "upright", "sideways", "upside_down"]


@pytest.mark.slow
def test_the_streaming_firmware_answers_as_predict_does(cli, tmp_path):
    printed = run_example("stream", "exercise.elf", tmp_path)
    lines = cli("predict", "exercise.json", ROOT / "examples/stream/replay.csv").out.split()[1:]
    assert printed == [line.split(",")[-1] for line in lines]
    assert printed[1::4] == ["abduction", "rotation", "pendulum", "upright_row"]


def test_a_faulty_batch_fails_on_the_board(penguin_model, tmp_path):
    need("arm-none-eabi-gcc")
    header, changes = re.subn(r"\+\+ = model_predict", "++ = !model_predict", to_c(penguin_model))
    (tmp_path / "model.h").write_text(header)
    assert changes
    assert verify_exports(penguin_model, on="cortex-m0", file=tmp_path / "model.h").failed


def test_the_worst_cost_is_that_of_a_trees_deepest_row():
    need("arm-none-eabi-gcc")
    [result] = assert_exact_on_board(chain(60), np.zeros((30_000, 2)), on="cortex-m4").results
    assert result.costs["worst_instructions"] > 60 * 10 > result.costs["mean_instructions"]
