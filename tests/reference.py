"""The reference of options and parameters, from the code. After changing one, run `python tests/reference.py`."""

import inspect
import re
from collections import defaultdict
from pathlib import Path

import click

import pwl_export
from pwl_export.cli import commands
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.options import Options

PAGE = Path(__file__).parents[1] / "docs/options.md"
MODEL_METHODS = ("predict", "predict_index", "predict_proba", "scores", "reasons", "reason_details", "events", "save")
OPENING = """# Options and parameters

`python tests/reference.py` writes this page from the code, and a test keeps it current. `pwl-export COMMAND --help` and
Python's `help` give the same text. [The command line](command-line.md) and [the Python API](python.md) explain how the
parts fit together.

A parameter has its option's name, with an underscore for a dash, except for these.

| option | in Python |
| --- | --- |
| `--method` | the choice of estimator |
| `--seed` | `random_state` |
| `--jobs` | `n_jobs` |
| `--balanced` | `class_weight="balanced"` |
| `--prototypes` | `n_prototypes` |
| `--group`, `--label` | `groups` and `y`, in `fit` and `build` |
| `--from` | `source` |"""


def table(titles, rows):
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def in_words(help_text):
    """Click writes a range of values as an inequality in x."""
    text = re.sub(r"(?<=[\[ ])x>=([\d.]+)]", r"at least \1]", " ".join(help_text.split()))
    return re.sub(r"([\d.]+)<=x<=([\d.]+)]", r"from \1 to \2]", text)


def command_blocks():
    """Options that an earlier command has under the same heading are not listed again."""
    first_with = {}
    for name, command in commands.commands.items():
        context = click.Context(command, info_name=name)
        yield f"### pwl-export {name}"
        yield f"`pwl-export {name} {' '.join(command.collect_usage_pieces(context))}`"
        yield inspect.cleandoc(command.help).replace("\b\n", "")
        by_heading = defaultdict(list)
        for param in command.params:
            if isinstance(param, click.Option) and (record := param.get_help_record(context)):
                by_heading[getattr(param, "heading", "Options")].append(
                    (f"`{record[0].removesuffix(' RANGE')}`", in_words(record[1]))
                )
        for heading, rows in by_heading.items():
            first = first_with.setdefault((heading, *rows), name)
            if first == name:
                yield table([heading, "meaning"], rows)
            else:
                yield f"{heading}: as in [`{first}`](#pwl-export-{first})."


def docstring_blocks(text, signature):
    """A paragraph of names, each with an indented description, becomes a table."""
    for paragraph in text.split("\n\n"):
        entries = re.findall(r"^(\w+(?:, \w+)*)(?: : (.*))?((?:\n    .*)*)$", paragraph, re.MULTILINE)
        if not re.match(r"[\w, ]+( : |\n    )", paragraph):
            yield paragraph
            continue
        rows = []
        for names, kind, meaning in entries:
            spelt = ", ".join(with_default(name, signature) for name in names.split(", "))
            rows.append([spelt, kind, " ".join(meaning.split())] if meaning else [spelt, "", kind])
        yield table(["name", "type", "meaning"], rows)


def with_default(name, signature):
    parameter = signature.parameters.get(name)
    return f"`{name}={parameter.default!r}`" if parameter and parameter.default is not parameter.empty else f"`{name}`"


def python_blocks():
    public = {name: getattr(pwl_export, name) for name in pwl_export.__all__}
    shared = [inspect.cleandoc(part.__doc__) for part in (Options, PlaneClassifier)]
    yield "## Estimators"
    yield from docstring_blocks("\n\n".join(shared), inspect.signature(Options))
    for name in sorted(name for name in public if name.endswith("Classifier")):
        yield f"### {name}"
        own = inspect.getdoc(public[name]).partition(shared[0])[0].strip()
        yield from docstring_blocks(own, inspect.signature(public[name]))
    yield "## Model"
    methods = {name: one for name, one in vars(pwl_export.Model).items() if name in MODEL_METHODS}
    yield table(
        ["method", "what it does"], [(f"`{name}`", " ".join(one.__doc__.split())) for name, one in methods.items()]
    )
    yield "## Functions"
    for name in sorted(name for name in public if inspect.isfunction(public[name])):
        signature = inspect.signature(public[name])
        plain = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
        yield f"### {name}"
        yield f"`{name}{inspect.Signature(plain)}`"
        yield from docstring_blocks(inspect.getdoc(public[name]), inspect.Signature())


def page():
    blocks = ["## Commands", *command_blocks(), *python_blocks()]
    sections = []
    for title in (block for block in blocks if block.startswith("#")):
        name = title.lstrip("# ")
        link = f"[{name.removeprefix('pwl-export ')}](#{name.lower().replace(' ', '-')})"
        if title.startswith("###"):
            sections[-1][1].append(link)
        else:
            sections.append((link, []))
    contents = table(["section", "holds"], [(link, ", ".join(links)) for link, links in sections])
    return "\n\n".join([OPENING, contents, *blocks]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
