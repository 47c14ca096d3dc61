"""The manual's commands and snippets run as written, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import reference
from conftest import ROOT, lacking, need

import pwl_export
from pwl_export import PairwiseClassifier

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    return FENCED.findall(page.read_text(encoding="utf-8"))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def shell(cli, request, monkeypatch):
    """Runs a command, unless it is one that installs or starts this suite."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def run(command):
        if "$DATABASE_URL" in command:
            command = command.replace("$DATABASE_URL", request.getfixturevalue("postgres_url"))
        program, *arguments = shlex.split(command)
        if program == "pwl-export":
            done = cli(*arguments)
            if done.status == 2 and "NOT CHECKED" in done.out:
                lacking(done.out)
            assert done.status == 0, (command, done)
        elif program not in ("pip", "pytest"):
            need(program)
            subprocess.run([program, *arguments], check=True, timeout=300)

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name_of)
@pytest.mark.slow
def test_a_page_runs_from_top_to_bottom(page, shell, penguins, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if page.parent.name == "docs":  # these go on from the README's build; a quicker one stands in for it
        (tmp_path / "out").mkdir()
        PairwiseClassifier(C=1).fit(*penguins).model_.save(tmp_path / "out/model.json")
        shell("pwl-export export out/model.json --to c -o out/model.h")
    for kind, code in blocks(page):
        if kind == "python":
            exec(code, {})
        elif kind == "c":
            (tmp_path / "snippet.c").write_text(code, encoding="utf-8")
            shell("cc -Wall -Werror -c snippet.c")
        elif kind != "text":
            assert kind == "sh"
            for command in re.split(r"\n|&&", code.strip()):
                shell(command)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_reference_is_what_the_code_gives():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run python tests/reference.py"


@pytest.mark.parametrize("name", [name for name in pwl_export.__all__ if name.endswith("Classifier")])
def test_the_reference_describes_every_parameter(name):
    shared, own = (
        reference.page().partition(title)[2].partition("\n##")[0] for title in ("## Estimators", f"### {name}")
    )
    assert [one for one in getattr(pwl_export, name)().get_params(deep=False) if f"`{one}=" not in shared + own] == []
