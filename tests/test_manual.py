"""The skill is valid for every host, and what the skill and the manual show is what the program takes."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from support import ROOT, Project

from arstate import cli
from arstate.errors import Refused

SKILL = ROOT / "skills/autoresearch"
PAGES = [*ROOT.glob("*.md"), *(p for f in ("docs", "skills", "commands", "examples") for p in (ROOT / f).rglob("*.md"))]
PLACEHOLDERS = {"N": "1", "X": "1", "TOTAL": "9", "TIME": "1m", "HOST": "claude"}


def commands(page):
    """Each call of arstate in a code block or in backticks, as its words."""
    prose, blocks = (parts := re.split(r"(?m)^ *```.*$", page.read_text()))[::2], parts[1::2]
    found = [" ".join(span.split()) for part in prose for span in re.findall(r"`([^`]+)`", part)]
    found += [line.strip().removeprefix("$ ") for block in blocks for line in block.replace("\\\n", " ").splitlines()]
    for line in found:
        if line.startswith("arstate ") and "..." not in line and "COMMAND" not in line:
            words = shlex.split(line.partition(" || ")[0], comments=True)
            yield [PLACEHOLDERS.get(word, word) for word in words[1:]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_shown_parses_and_every_link_leads_somewhere(page):
    for words in commands(page):
        if len(words) == 1:  # a command mentioned by name
            assert words[0] in (*cli.COMMANDS, "--version", "--help")
            continue
        try:
            cli.parse(words)
        except SystemExit as helped:
            assert helped.code == 0
        except Refused as refusal:  # a flag mentioned by itself needs no other argument
            assert "are required" in refusal.problem and len(words) <= 3, (words, refusal.problem)
    for target in re.findall(r"\]\((?!https:)([^)#]+)[^)]*\)", page.read_text()):
        assert (page.parent / target).exists(), target
    for target in re.findall(r"`(references/[\w/]+\.md)`", page.read_text()):
        assert (SKILL / target).exists(), target


def test_the_manual_names_every_command_and_flag():
    assert sum(len(list(commands(page))) for page in PAGES) > 100
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for name in cli.COMMANDS:
        flags = set(re.findall(r"(?m)^  (?:-\w.*?, )?(--[\w-]+)", Project(ROOT).call(name, "--help"))) - {"--help"}
        assert re.search(rf"(`|arstate ){name}\b", manual) and not [flag for flag in flags if flag not in manual], name


def test_the_skill_is_small_and_valid_for_every_host():
    text = (SKILL / "SKILL.md").read_text()
    before, header, _ = text.split("---", 2)
    fields = dict(line.split(": ", 1) for line in header.strip().splitlines())
    assert len(text.encode()) <= 5600 and before == "" and set(fields) <= {"name", "description", "license"}
    assert fields["name"] == SKILL.name and len(fields["description"]) <= 1024
    assert not re.search(r"[<>]|: | #", fields["description"])
    assert not re.search(r"\$[0-9A-Z{]|!`|(^|\s)@", text), "hosts substitute, run or attach these"
    assert all(f"references/{page.name}" in text for page in (SKILL / "references").glob("*.md"))


def test_the_review_pages_proof_holds_only_for_all_the_keeps(session):
    base = session.git("rev-parse", "HEAD")
    keeps = [session.attempt(90)["commit"], session.attempt({"src/other": "simpler"}, "--no-worse")["commit"]]
    split, prove = re.findall(r"(?s)```sh\n(.*?)```", (SKILL / "references/review.md").read_text())
    add, *branch = split.strip().splitlines()

    def hashes(script):
        who = 'git() { command git -c user.name=a -c user.email=a@example.invalid "$@"; }\n'
        script = who + script.replace("BASE", base).replace("BEST", session.git("branch", "--show-current"))
        return subprocess.check_output(["sh", "-ec", script], cwd=session.path, text=True).split()[-2:]

    groups = (
        "\n".join(branch).replace("GROUP", n).replace("COMMIT...", c)
        for n, c in zip(("ONE", "TWO"), keeps, strict=True)
    )
    assert len(set(hashes("\n".join([add, *groups, prove])))) == 1
    assert len(set(hashes(f"{add}\n{prove.replace(' review/TWO', '')}"))) == 2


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
