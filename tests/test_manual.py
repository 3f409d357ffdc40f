"""The skill is valid for every host, and what the skill and the manual show is what the program takes."""

import os
import re
import shlex
import shutil
import subprocess
from importlib import import_module

import pytest
from support import ROOT, Project

from arstate import cli
from arstate.cli import dispatch
from arstate.errors import Refused

SKILL = ROOT / "skills/autoresearch"
FOLDERS = ("docs", "skills", "commands", "examples")
PAGES = sorted([*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))])
PLACEHOLDERS = {"N": "1", "X": "1", "TOTAL": "9", "TIME": "1m", "HOST": "claude", "DIR": "."}


def commands(page):
    """Each call of arstate in a code block or in backticks, as its words."""
    parts = re.split(r"(?m)^ *```.*$", page.read_text())
    lines = []
    for prose in parts[::2]:
        lines += [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]
    for block in parts[1::2]:
        lines += [line.strip().removeprefix("$ ") for line in block.replace("\\\n", " ").splitlines()]
    for line in lines:
        call = line.removeprefix("EDIT && ").partition(" || ")[0]
        if call.startswith("arstate ") and "..." not in call and "COMMAND" not in call:
            yield [PLACEHOLDERS.get(word, word) for word in shlex.split(call, comments=True)[1:]]


@pytest.fixture
def only_parsing(monkeypatch):
    for name, (module, _) in cli.COMMANDS.items():
        monkeypatch.setattr(import_module(f"arstate.cli.{module}"), f"{name}_command", lambda args: 0)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_shown_parses_and_every_link_leads_somewhere(page, only_parsing):
    for words in commands(page):
        try:
            dispatch.call(words)
        except SystemExit as helped:
            assert helped.code == 0
        except Refused as refusal:  # a command or flag that is mentioned by name needs no other argument
            assert re.search("(is|are) required", refusal.problem) and len(words) <= 3, (words, refusal.problem)
    for target in re.findall(r"\]\((?!https:)([^)#]+)[^)]*\)", page.read_text()):
        assert (page.parent / target).exists(), target
    for target in re.findall(r"`(references/[\w/]+\.md)`", page.read_text()):
        assert (SKILL / target).exists(), target


def test_the_manual_names_every_command_and_flag():
    assert sum(len(list(commands(page))) for page in PAGES) > 100
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for name in cli.COMMANDS:
        assert re.search(rf"(`|arstate ){name}\b", manual), name
        flags = re.findall(r"(?m)^  (?:-\w.*?, )?(--[\w-]+)", Project(ROOT).call(name, "--help"))
        assert [flag for flag in flags if flag not in manual and flag != "--help"] == [], name


def test_the_skill_is_small_and_valid_for_every_host():
    text = (SKILL / "SKILL.md").read_text()
    before, header, _ = text.split("---", 2)
    fields = dict(line.split(": ", 1) for line in header.strip().splitlines())
    assert len(text.encode()) <= 6500
    assert before == ""
    assert set(fields) <= {"name", "description", "license"}
    assert fields["name"] == SKILL.name
    assert len(fields["description"]) <= 1024
    assert not re.search(r"[<>]|: | #", fields["description"])
    assert not re.search(r"\$[0-9A-Z{]|!`|(^|\s)@", text), "hosts substitute, run or attach these"


@pytest.mark.parametrize("index, folder", [("SKILL.md", "references"), ("references/recipes.md", "references/recipes")])
def test_an_agent_is_told_of_every_page(index, folder):
    named = re.findall(rf"`{folder}/(\w+\.md)`", (SKILL / index).read_text())
    assert set(named) == {page.name for page in (SKILL / folder).glob("*.md")}


def test_the_skill_names_no_program_that_a_mac_lacks():
    for page in SKILL.rglob("*.md"):
        assert not re.search(r"[`'&] ?(python|timeout|setsid) ", page.read_text()), page


def test_the_review_pages_proof_holds_only_for_all_the_keeps(session):
    base = session.git("rev-parse", "HEAD")
    keeps = {
        "ONE": session.attempt(90)["commit"],
        "TWO": session.attempt({"src/other": "simpler"}, "--no-worse")["commit"],
    }
    split, prove = re.findall(r"(?s)```sh\n(.*?)```", (SKILL / "references/review.md").read_text())
    add_worktree, make_branch = split.strip().split("\n", 1)

    def trees_are_equal(*steps):
        who = 'git() { command git -c user.name=a -c user.email=a@example.invalid "$@"; }'
        script = "\n".join([who, *steps]).replace("BASE", base).replace("BEST", session.git("branch", "--show-current"))
        merged, best = subprocess.check_output(["sh", "-ec", script], cwd=session.path, text=True).split()[-2:]
        return merged == best

    branches = [make_branch.replace("GROUP", name).replace("COMMIT...", commit) for name, commit in keeps.items()]
    assert trees_are_equal(add_worktree, *branches, prove)
    assert not trees_are_equal(add_worktree, prove.replace(" review/TWO", ""))


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "a clone"
    return shutil.copytree(ROOT, path, ignore=shutil.ignore_patterns(".*", "__pycache__"))


def demo(clone, *args, **env):
    env = {**os.environ, "TMPDIR": str(clone.parent), "VENV": "", **env}
    done = subprocess.run([clone / "scripts/demo.sh", *args], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_demo_measures_each_kind_of_verdict(clone):
    expected = ["keep", "discard", "checks_failed", "refused", "crash"]
    for _ in range(3):  # the verdicts are measured, and up to 2% of no-ops are kept
        said = demo(clone)
        if (verdicts := re.findall(r"(?m)^(?:#[2-9] |(?=refused))(\w+)", said)) == expected:
            break
    assert verdicts == expected and "prepared" in said and "Baseline" in said


@pytest.mark.slow
@pytest.mark.parametrize(
    "example, edit",
    [
        ("minimize_lines", 'sed -i.old \'/"""/d\' words.py; rm words.py.old'),
        ("primes", "sed -i.old 's/range(2, n)/range(2, int(n**0.5) + 1)/' workspace/primes.py; rm workspace/*.old"),
    ],
)
def test_the_demo_hands_an_example_to_an_agent(clone, tmp_path, example, edit):
    Project(tmp_path).write({"codex": f"#!/bin/sh\n{edit}\n"})
    (tmp_path / "codex").chmod(0o755)
    assert "#2 keep" in demo(clone, "--agent", "codex", example, PATH=f"{tmp_path}:{os.environ['PATH']}")
