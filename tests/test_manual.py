"""What the README and the manual point at exists."""

import re
import tomllib

import pytest

from tests.rigs.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# kwscope/ports is in a folder of firmware that a user has written.
FOLDERS = r"\.ci|benchmarks|configs|docs|frontend_dsp|fuzz|kwscope(?!/ports)|mcu_bridge|script|service|tests|web"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_path_exists(page):
    paths = re.findall(rf"(?<![\w/.-])(?:{FOLDERS})/[\w./-]*", page.read_text(encoding="utf-8"))
    assert [path for path in paths if not (ROOT / path.rstrip(".")).exists()] == []


@each_page
def test_every_module_exists(page):
    names = re.findall(
        r"(?:from|-m) ((?:benchmarks|frontend_dsp|fuzz|mcu_bridge|service)[\w.]*\w)", page.read_text(encoding="utf-8")
    )
    paths = [ROOT / name.replace(".", "/") for name in names]
    assert [path for path in paths if not path.is_dir() and not path.with_suffix(".py").is_file()] == []


@each_page
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_architecture_lists_the_layers_that_are_enforced():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["importlinter"][
        "contracts"
    ]
    [enforced] = [contract["layers"] for contract in contracts if contract.get("containers") == ["service"]]
    table = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("| layer |")[1].split("\n\n")[0]
    listed = [re.findall(r"`(\w+)`", row.split("|")[1]) for row in table.splitlines()[2:]]
    assert listed == [layer.split(" | ") for layer in enforced if layer != "__main__"]
