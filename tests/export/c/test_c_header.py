"""The header under real compilers."""

import re
import subprocess
from dataclasses import replace

import pytest
from compilers import COMPILERS, STRICT, run
from conftest import ROOT, need
from firmware import ENTRY, INT_ENTRY, linked_bytes
from models import (
    RULES,
    assert_exact,
    binary,
    imported_forest,
    is_degenerate,
    random_forest,
    random_model,
    small_tree,
    trained_model,
    varied_decision,
    varied_model,
    window_model,
    with_probabilities,
)

from pwl_export import InputError, flash_bytes, load, to_c
from pwl_export.export.c.layout import Layout
from pwl_export.export.c.size import table_bytes


@pytest.fixture(scope="module")
def many_models(tmp_path_factory):
    """One source file that includes, and calls, headers of every kind."""
    folder, source = tmp_path_factory.mktemp("headers"), ""
    for seed in range(50):
        name = f"m{seed}"
        model = varied_model(seed) if seed % 3 == 0 else random_model(RULES[seed % len(RULES)], seed)
        model = model if seed < 38 else random_forest(seed) if seed % 2 else imported_forest(seed)
        model = with_probabilities(model, seed) if seed % 4 == 0 and not model.calibration else model
        if flash_bytes(model) < 20_000:
            (folder / f"{name}.h").write_text(
                to_c(model, name, optimize=("size", "speed")[seed // 7 % 2]), encoding="utf-8"
            )
            source += f'#include "{name}.h"\n'
            source += (
                f"int t{seed}(float *x, int *y) {{ {name}_predict_batch(x, 99, y); return {name}_self_test(); }}\n"
            )
            source += f"int f{seed}(float *x, int32_t *n) {{ return {name}_predict(x) + {name}_predict_int(n); }}\n"
            if seed % 4 == 0:
                source += f"int p{seed}(int16_t *x, uint16_t *p) {{ return {name}_predict_proba_i16(x, p); }}\n"
                source += f"int i{seed}(void) {{ return {name}_self_test_int() + {name}_self_test_i16(); }}\n"
    for seed in range(8):
        name = f"w{seed}"
        (folder / f"{name}.h").write_text(to_c(window_model(seed, 64), name, optimize=("size", "speed")[seed % 2]))
        source += f'#include "{name}.h"\nint s{seed}({name}_state *s, float *x, int16_t *n)\n'
        source += f"{{ return {name}_push_float(s, x) + {name}_predict_window(n) + {name}_self_test(); }}\n"
    (folder / "all.c").write_text(source)
    return folder / "all.c"


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.slow
def test_builds_without_a_warning(compiler, many_models, tmp_path):
    need(compiler)
    run(compiler, *COMPILERS[compiler], *STRICT, "-Os", "-c", many_models, "-o", tmp_path / "all.o")


@pytest.mark.parametrize(("compiler", "chip"), [("avr-g++", "atmega2560"), ("avr-gcc", "atxmega128a1")])
def test_builds_without_a_warning_where_flash_is_read_from_afar(compiler, chip, many_models):
    need(compiler)
    flags = [flag for flag in COMPILERS[compiler] if not flag.startswith("-mmcu")]
    run(compiler, *flags, f"-mmcu={chip}", *STRICT, "-fsyntax-only", many_models)


@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++"])
def test_builds_alone(compiler, penguin_model, tmp_path):
    need(compiler)
    (tmp_path / "model.h").write_text(to_c(penguin_model))
    (tmp_path / "main.c").write_text('#include "model.h"\n')
    run(compiler, *COMPILERS[compiler], *STRICT, "-fsyntax-only", tmp_path / "main.c")


def test_two_models_twice_in_two_files(tmp_path):
    need("cc")
    (tmp_path / "up.h").write_text(to_c(binary([1], 0, ("it's", 'é"??/')), "up"), encoding="utf-8")
    (tmp_path / "down.h").write_text(to_c(binary([-1], 0, (-7, 9)), "down"))
    includes = '#include "up.h"\n#include "down.h"\n' * 2
    (tmp_path / "a.c").write_text(
        includes + "int both(const float *x) { return 10 * up_predict(x) + down_predict(x); }"
    )
    (tmp_path / "b.c").write_text(
        includes + "#include <stdio.h>\nint both(const float *x);\n"
        'int main(void) { float x = 5; printf("%d %s %d", both(&x), up_class_name(up_predict(&x)),'
        " (int)down_label(down_predict(&x), 0)); }"
    )
    run("cc", "-std=c99", tmp_path / "a.c", tmp_path / "b.c", "-o", tmp_path / "both")
    assert run(tmp_path / "both") == '10 é"??/ -7'


@pytest.mark.parametrize("count", [127, 128, 255, 256])
@pytest.mark.parametrize("rule", ["argmax", "tree"])
@pytest.mark.slow
def test_counts_at_the_edge_of_a_byte_under_sanitizers(rule, count, monkeypatch):
    need("gcc")
    monkeypatch.setenv("CC", "gcc -O1 -fsanitize=address,undefined -fno-sanitize-recover=all")
    assert_exact(random_model(rule, count, columns=count, planes=count, classes=count), on="c")


def test_no_soft_float_libc_or_static_ram_on_a_cortex_m0(penguin_model, tmp_path):
    need("arm-none-eabi-gcc")
    (tmp_path / "main.c").write_text(to_c(penguin_model) + ENTRY)
    flags = ["-mcpu=cortex-m0", "-mthumb", "-Os", "-ffreestanding", "-c"]
    run("arm-none-eabi-gcc", *flags, tmp_path / "main.c", "-o", tmp_path / "main.o")
    kinds = {line.split()[-2] for line in run("arm-none-eabi-nm", tmp_path / "main.o").splitlines()}
    assert kinds <= {"T", "t", "r"}  # code and constants; nothing undefined, nothing writable


@pytest.mark.parametrize(
    ("make", "count"), [(varied_model, 80), (varied_decision, 25), (trained_model, 30), (small_tree, 20)]
)
@pytest.mark.slow
def test_flash_bytes_is_a_close_upper_bound(make, count):
    need("arm-none-eabi-gcc")
    for seed in range(count):
        model = replace(make(seed), input_type="float32")  # the bound for doubles is wider, and has its own test
        linked = linked_bytes(to_c(model) + ENTRY)
        assert linked <= flash_bytes(model)
        assert flash_bytes(model) <= linked + max(60, linked / 10) or is_degenerate(model)


@pytest.mark.parametrize("name", ["", "1st", "my-model", "a b", "é", "x\n"])
def test_a_name_that_c_cannot_take_is_refused(name):
    with pytest.raises(InputError, match="must start with a letter"):
        to_c(binary([1], 0), name)


@pytest.mark.parametrize(
    "flags", ["-O0", "-O3 -march=native", "-Ofast -ffast-math", "-O1 -fsanitize=address,undefined"]
)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_same_answers_under_any_flags(compiler, flags, monkeypatch):
    need(compiler)
    monkeypatch.setenv("CC", f"{compiler} {flags} -fno-sanitize-recover=all")
    assert_exact(random_model("tiebreak", 1, columns=12), on="c")
    plain = random_model("argmax", 2, bits=4, columns=17, planes=9, plain=True)
    assert_exact(
        replace(plain, min_margin=0, encoding=replace(plain.encoding, missing="fill")), on="c", optimize="speed"
    )


@pytest.mark.parametrize("optimize", ["size", "speed"])
def test_cppcheck_finds_nothing(optimize, penguin_model, tmp_path):
    need("cppcheck")
    models = [penguin_model, *(random_model(rule, 1, bits=4, planes=12) for rule in ("argmax", "tiebreak", "dag"))]
    # As branches, a random tree repeats tests that no trainer would.
    models += [
        random_forest(2, columns=12) if optimize == "size" else load(ROOT / "tests/samples/v2/booster.model.json")
    ]
    for at, model in enumerate(models):
        (tmp_path / f"m{at}.c").write_text(to_c(model, optimize=optimize) + ENTRY, encoding="utf-8")
    checks = "--enable=warning,style,performance,portability"
    run("cppcheck", "--quiet", checks, "--error-exitcode=1", "-DDBL_MANT_DIG=53", "-D__GNUC__", tmp_path)


@pytest.mark.parametrize("rule", ["argmax", "signs", "tree"])
@pytest.mark.parametrize("ending", ["", "_int", "_i16"])
def test_the_self_test_passes_and_can_fail(rule, ending, tmp_path):
    need("cc")
    header = to_c(random_model(rule, 0, bits=8, plain=True))
    weights = re.search(r"plane_weights_\[\d+\] MODEL_FLASH_ = \{(.*?)\}", header, re.DOTALL)[1]
    for text, status in ((header, 0), (header.replace(weights, weights.replace("-", "")), 1)):
        (tmp_path / "main.c").write_text(text + f"int main(void) {{ return model_self_test{ending}() != 0; }}")
        run("cc", tmp_path / "main.c", "-o", tmp_path / "main")
        assert subprocess.run([tmp_path / "main"], check=False).returncode == status


def test_the_self_test_is_small_beside_its_entry_point():
    need("arm-none-eabi-gcc")
    header = to_c(random_model("argmax", 0, bits=8, columns=54, planes=14, classes=7, plain=True))
    tested = INT_ENTRY.replace("return", "return model_self_test_int() ? -9 :")
    assert linked_bytes(header + tested) - linked_bytes(header + INT_ENTRY) < 600


def test_macros_say_which_columns_are_read():
    assert re.findall(r"#define MODEL_READS_(\w+) +(\d)", to_c(binary([1, 0, 2], 0))) == [
        ("X0", "1"),
        ("X1", "0"),
        ("X2", "1"),
    ]


def test_a_model_too_large_for_avr_stops_the_build(tmp_path):
    need("avr-gcc")
    (tmp_path / "main.c").write_text(to_c(random_model("argmax", 0, bits=8, columns=300, planes=120, plain=True)))
    done = subprocess.run(
        ["avr-gcc", "-std=c99", "-mmcu=atmega2560", "-fsyntax-only", tmp_path / "main.c"],
        capture_output=True,
        check=False,
    )
    assert done.returncode
    assert b"too large for AVR" in done.stderr


def test_a_batch_takes_little_stack_on_a_microcontroller(tmp_path):
    need("arm-none-eabi-gcc")
    header = to_c(random_model("argmax", 2, bits=8, columns=64, plain=True, classes=4), optimize="speed")
    (tmp_path / "a.c").write_text(header + "void all(float *x, size_t n, int *c) { model_predict_batch(x, n, c); }")
    flags = ["-mcpu=cortex-m0", "-mthumb", "-Os", "-Werror=stack-usage=600", "-c"]
    assert "model_block_" in header
    run("arm-none-eabi-gcc", *flags, tmp_path / "a.c", "-o", tmp_path / "a.o")


@pytest.mark.parametrize("optimize", ["size", "speed"])
@pytest.mark.parametrize("bits", [4, 8, 16])
def test_an_esp8266_keeps_the_tables_in_flash_and_reads_them_by_words(bits, optimize, tmp_path, monkeypatch):
    need("xtensa-lx106-elf-gcc", "gcc")
    model = random_model("regions", bits, bits=bits, columns=11, planes=9, plain=bits < 16)
    header = to_c(model, optimize=optimize)
    (tmp_path / "a.c").write_text(header + ENTRY + "int test(void) { return model_self_test(); }")
    run("xtensa-lx106-elf-gcc", "-ffreestanding", "-Os", "-c", tmp_path / "a.c", "-o", tmp_path / "a.o")
    sizes = dict(re.findall(r"^(\.\S+) +(\d+)", run("xtensa-lx106-elf-size", "-A", tmp_path / "a.o"), re.MULTILINE))
    assert int(sizes[".irom.text"]) > table_bytes(Layout(model).linked_tables)
    assert {size for section, size in sizes.items() if section.startswith((".rodata", ".data", ".bss"))} == {"0"}

    # The host runs the same reads. With each table stored inverted, a read that skipped them would give nonsense.
    def inverted(table):
        return re.sub(r"(-?\d+)(?=[,}])", rf"({table[1]})~(\1)", table[0])

    header = re.sub(r"static const (\w+) model_\w+\[\d+\] MODEL_FLASH_ = \{.*?\}", inverted, header, flags=re.DOTALL)
    (tmp_path / "a.h").write_text(header.replace("return *(const volatile", "return ~*(const volatile"))
    monkeypatch.setenv("CC", "gcc -DESP8266 -fsanitize=alignment -fno-sanitize-recover=all")
    assert_exact(model, file=tmp_path / "a.h")
