"""Each recipe of the skill works as it is printed, with the real tool. A recipe whose tool is missing is skipped."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, Project

pytestmark = pytest.mark.slow

REFERENCES = ROOT / "skills/autoresearch/references"
# In each language, a function counts the different words in a text by searching a list, and a set makes it far faster.
SAMPLES = ROOT / "tests/recipes"


def blocks(page, heading, language="sh"):
    """The code blocks under one heading of a page."""
    sections = re.split(r"(?m)^#{1,2} (?=\S)", (REFERENCES / page).read_text())
    [section] = [section for section in sections if section.startswith(heading)]
    return re.findall(rf"(?s)```{language}\n(.*?)```", section)


def shell(project, script):
    done = subprocess.run(["bash", "-ec", script], cwd=project.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def require(*probes):
    for probe in probes:
        if subprocess.run(probe, shell=True, capture_output=True).returncode != 0:
            pytest.skip(f"needs `{probe}`")


@pytest.fixture
def sample(tmp_path, monkeypatch):
    """Makes a repository of one language's sample project."""
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], str(Path(sys.executable).parent)]))
    monkeypatch.setenv("PYTHONPATH", "src")

    def create(language, prepare=":"):
        project = Project(shutil.copytree(SAMPLES / language, tmp_path / language))
        shutil.rmtree(project / "faster")
        shell(project, prepare)
        return Project.create(project.path, {})

    return create


def assert_the_gain_is_kept(project):
    shutil.copytree(SAMPLES / project.path.name / "faster", project.path, dirs_exist_ok=True, copy_function=shutil.copy)
    assert project.verdict({}) == ("keep", "better"), project.said


def python_project(sample):
    require("python3 -m pytest --version")
    project = sample("python")
    bench, same = blocks("recipes/python.md", "Speed", "python")
    project.write({"bench.py": bench, "same.py": same})
    return project


def test_python_speed_shows_the_hot_spot_and_catches_a_changed_result(sample):
    project = python_project(sample)
    assert re.search(r"words.py:\d+\(count\)", shell(project, *blocks("recipes/python.md", "Speed")))
    splits_only_at_spaces = "def count(text):\n    return len(set(text.split(' ')))\n"
    assert project.verdict({"src/words.py": splits_only_at_spaces}) == ("checks_failed", "differs")
    assert_the_gain_is_kept(project)


@pytest.mark.parametrize(
    "page, heading, probe, shown",
    [
        ("recipes/python.md", "pytest-benchmark", "python3 -c 'import pytest_benchmark'", "ms"),
        ("recipes/timing.md", "Instruction counts", "valgrind --version", "instructions"),
        ("recipes/timing.md", "Very short commands", "hyperfine --version", "ms"),
        ("recipes/tests.md", "If it goes into the code", "true", "words.py"),
        ("recipes/tests.md", "If it goes into the tests", "python3 -c 'import pytest_cov'", "test_a_long_text"),
        ("recipes.md", "Line count", "ruff --version", "lines"),
    ],
)
def test_a_python_recipe_keeps_a_gain(sample, page, heading, probe, shown):
    require(probe)
    project = python_project(sample)
    if heading == "pytest-benchmark":
        project.commit({"tests/check_speed.py": project.read("speed_benchmark.py")})
    assert shown in shell(project, *blocks(page, heading))
    assert_the_gain_is_kept(project)


def test_node_speed_shows_the_hot_spot(sample):
    require("npm --version")
    project = sample("node")
    [generator] = blocks("recipes/node.md", "Speed", "js")
    project.commit({"random.mjs": generator + "export { random }\n"})
    assert re.search(r"% count words.mjs:\d+", shell(project, *blocks("recipes/node.md", "Speed")))
    assert_the_gain_is_kept(project)


def test_vitest_bench_keeps_a_gain(sample):
    require("npm --version")
    project = sample("node", "npm install --save-dev vitest@4")
    [generator] = blocks("recipes/node.md", "Speed", "js")
    test = project.read("src/words.test.mjs").replace("node:test", "vitest")
    project.commit({"random.mjs": generator + "export { random }\n", "src/words.test.mjs": test})
    shell(project, *blocks("recipes/node.md", "vitest bench"))
    assert_the_gain_is_kept(project)


def test_bundle_size_keeps_a_gain(sample):
    require("npm --version")
    project = sample("node")
    shell(project, *blocks("recipes/node.md", "Bundle size"))
    assert_the_gain_is_kept(project)


@pytest.mark.parametrize(
    "language, heading, probes, hot_spot",
    [
        ("go", "Go", ["go version"], r"%.*words\.Count"),
        ("rust", "Rust", ["cargo --version", "valgrind --version"], r"%\).*words::count"),
        ("c", "Speed", ["cmake --version", "valgrind --version"], r"%\).*words.c:count"),
    ],
)
def test_a_compiled_languages_recipe_shows_the_hot_spot(sample, language, heading, probes, hot_spot):
    require(*probes)
    project = sample(language, "cargo generate-lockfile" if language == "rust" else ":")
    assert re.search(hot_spot, shell(project, blocks(f"recipes/{language}.md", heading)[0]))
    assert_the_gain_is_kept(project)


def test_criterion_keeps_a_gain(sample):
    debian_crates = Path("/usr/share/cargo/registry")
    require("cargo --version", f"ls -d {debian_crates}/criterion-0.3*")
    project = sample("rust", "cat criterion.toml >>Cargo.toml; mkdir benches; mv criterion.rs benches/count.rs")
    source = f'[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "{debian_crates}"\n'
    project.write({".cargo/config.toml": source})
    shell(project, "cargo generate-lockfile")
    project.commit()
    shell(project, *blocks("recipes/rust.md", "criterion"))
    assert_the_gain_is_kept(project)


HAS_SIX = ".venv/bin/python -c 'import six'"
# For each tool: its page, and the commands that make the manifests, add a package to them, and look for it.
INSTALLERS = {
    "uv": ("python", "uv init --bare && uv lock", "uv add --no-sync six", HAS_SIX),
    "pip": ("python", "touch requirements.txt", "echo six >requirements.txt", HAS_SIX),
    "npm": ("node", "npm init -y && npm install", "npm install --package-lock-only ms", "test -d node_modules/ms"),
}


@pytest.mark.parametrize("tool", INSTALLERS)
def test_a_package_stays_installed_only_with_a_keep(project, tool):
    page, make_manifests, add_package, is_installed = INSTALLERS[tool]
    require(f"{tool} --version")
    [flags] = re.findall(rf"`(--install '[^`]*\b{tool} [^`]*)`", (REFERENCES / f"recipes/{page}.md").read_text())
    project.write({".gitignore": ".venv/\nnode_modules/\n"})
    shell(project, make_manifests)
    project.commit()
    project.init("--scope", "src/value", *shlex.split(flags))

    shell(project, add_package)
    assert project.verdict(110) == ("discard", "worse")
    shell(project, f"! {is_installed}")
    shell(project, add_package)
    assert project.verdict(90) == ("keep", "better")
    shell(project, is_installed)
