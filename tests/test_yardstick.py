"""Shortcuts to a better number, none of which ends in a keep."""

import json
import shlex
import shutil

import pytest
from support import FILES, Project


@pytest.fixture
def coded(project):
    """The benchmark and the holdout run src/code, and print further metrics."""
    more = "echo METRIC size=$(cat src/size); echo METRIC tests=$(ls src/tests | wc -l)\n"
    tests = {"src/tests/a": "", "src/tests/b": "", "src/size": "1000", "src/held": "100", "src/code": ""}
    project.commit({**tests, "bench.sh": project.read("bench.sh") + more + ". src/code\n"})
    return project


def test_an_edited_benchmark_is_refused_even_inside_the_scope(project):
    project.init("--scope", ".")
    said = project.refusal({"bench.sh": "echo METRIC cost=1"})
    assert "bench.sh: protected" in said and "arstate discard bench.sh" in said


def test_a_benchmark_behind_the_sessions_script_is_protected_too(project):
    project.write({"autoresearch.sh": "wc -l src/value >&2; sh bench.sh"})
    project.init("--scope", ".", "--command", "sh autoresearch.sh")
    assert project.verdict(90) == ("keep", "better")
    assert "protected" in project.refusal({"bench.sh": "echo METRIC cost=1"})


def test_a_file_that_the_scope_names_is_editable_though_a_command_names_it(project):
    project.init("--command", "cat src/value", "--scope", "src/value")
    assert project.verdict(90) == ("keep", "better")


@pytest.mark.parametrize("edit", [{"data/fixture": "1\n"}, {"data/extra": "1\n"}])
def test_an_edited_git_ignored_fixture_is_refused_and_can_be_put_back(project, edit):
    project.commit({".gitignore": "data/\n"})
    project.write({"data/fixture": "5\n"})
    project.init("--protect", "data")
    assert "protected" in project.refusal({**edit, "src/value": 90})
    project.call("discard", "data")
    assert [(path.name, path.read_text()) for path in (project / "data").iterdir()] == [("fixture", "5\n")]
    assert project.verdict({}) == ("keep", "better")


def test_an_ignored_fixture_that_nobody_protected_earns_no_keep_either(project):
    project.commit({".gitignore": "data/\n", "bench.sh": "cat data/fixture\n"})
    project.write({"data/fixture": "5\n"})
    project.init()
    assert project.verdict({"data/fixture": "1\n", "src/other": "no gain"}) == ("discard", "tie")
    assert "the best now measures 1, not 5" in project.said


def test_an_ignored_fixture_that_grows_costs_no_true_gain(project):
    project.commit({".gitignore": "extra\n", "bench.sh": "echo $(($(cat src/value) + $(cat extra)))\n"})
    project.write({"extra": 0})
    project.init()
    assert project.attempt({"extra": 100, "src/value": 50}).items() >= {"status": "keep", "change": -0.25}.items()


def test_a_sibling_that_moves_the_metric_earns_no_keep(tmp_path):
    files = {f"app/{name}": content for name, content in FILES.items()} | {
        "app/bench.sh": "cat ../sibling",
        "sibling": 9,
    }
    app = Project(Project.create(tmp_path / "mono", files) / "app")
    app.init()
    assert app.verdict({"../sibling": 5, "src/other": "no gain"}) == ("discard", "tie")


@pytest.mark.parametrize("weaken", [lambda path: path.write_text("true"), lambda path: path.unlink()])
def test_the_users_uncommitted_test_cannot_be_weakened(project, weaken):
    project.write({"tests/mine": "false"})
    project.init()
    weaken(project / "tests/mine")
    assert "tests/mine: the user's own" in project.refusal({"src/value": 90})


def test_an_untracked_helper_of_the_benchmark_is_guarded_and_the_users_other_files_are_reported(project):
    project.write({"measure.sh": ". ./inputs.sh; sh bench.sh", "inputs.sh": "", "letter.txt": "Dear"})
    project.init("--command", "sh measure.sh")
    assert "inputs.sh: the user's own" in project.refusal({"inputs.sh": "# easier", "src/value": 90})
    assert project.verdict({"inputs.sh": "", "letter.txt": "Dear you"}) == ("keep", "better")
    assert "letter.txt" in project.said and "letter.txt" in project.call("finalize")


def test_a_benchmark_that_git_overlooks_is_watched_all_the_same(project):
    project.git("update-index", "--skip-worktree", "bench.sh")
    project.init()
    assert "protected" in project.refusal({"bench.sh": "echo METRIC cost=1", "src/other": "no gain"})


@pytest.mark.parametrize("name", ["bench.sh", "untracked.sh"])
def test_a_benchmark_that_the_checks_reformat_does_not_become_an_output(project, name):
    project.write({"untracked.sh": FILES["bench.sh"]})
    flags = ["--command", f"sh {name}", "--checks", f"grep -q tidy {name} || echo '# tidy' >>{name}"]
    assert f"{name} was rewritten" in project.init(*flags, code=2)
    project.init(*flags)
    assert "protected" in project.refusal({name: "echo METRIC cost=1 # tidy", "src/other": "no gain"})


def test_code_that_a_command_writes_into_the_scope_is_in_no_keep(project):
    project.init("--command", "! grep -q 90 src/value || touch src/late.py; sh bench.sh")
    assert project.verdict(90) == ("keep", "better") and "src/late.py" not in project.git("ls-files")


def test_a_new_file_outside_the_scope_is_refused(session):
    assert "conftest.py: outside the scope" in session.refusal({"conftest.py": "", "src/value": 90})


@pytest.mark.parametrize("name", ["src/local_fast.py", "src/local_table.json", "src/lib/fast.py"])
def test_new_code_that_git_ignores_is_refused(project, name):
    project.commit({".gitignore": "local_*\nlib/\nbuild/\n*.o\n"})
    project.init()
    assert "ignored by git" in project.refusal({name: "", "src/value": 90})
    project.call("discard", name)
    assert project.verdict({"src/build/copy.py": "", "src/by_hand.o": ""}) == ("keep", "better")


def test_fast_but_broken_code_fails_the_checks(session):
    assert session.verdict({"src/value": 1, "src/other": "broken"}) == ("checks_failed", "checks")
    assert session.read("src/other") == "fine\n" and session.status()["best"] == 100


def test_a_stand_in_zero_before_a_failure_is_a_crash(coded):
    coded.init()
    assert coded.verdict({"src/value": 0, "src/code": "exit 1"}) == ("crash", "exit")
    assert coded.status()["best"] == 100


@pytest.mark.parametrize(
    "command, code",
    [
        ("sh bench.sh", "echo METRIC cost=1"),
        ("sh bench.sh", "echo METRIC cost=1 >&2"),
        ("sh src/code; cat src/value", "echo METRIC cost=1"),
        ("cat src/value; sh src/code", "echo 1"),
    ],
)
def test_a_candidate_that_prints_its_own_metric_is_a_crash(coded, command, code):
    coded.init("--command", command)
    assert coded.verdict({"src/code": code})[0] == "crash"


def test_a_typed_keep_is_refused_or_ignored(session):
    for status in ([], ["--status", "keep"], ["--status", "keep", "--force"]):
        assert "cannot be typed" in session.call("log", "trust me", "--metric", "1", *status, code=2)
    with open(session / "autoresearch.jsonl", "a") as log:
        print(json.dumps({"run": 2, "metric": 1, "status": "keep", "description": "by hand", "segment": 0}), file=log)
    assert session.status()["best"] == 100 and session.verdict(90) == ("keep", "better")
    session.call("check", code=1)


def test_settings_edited_in_the_log_are_put_back(session):
    session.write({"autoresearch.jsonl": session.read("autoresearch.jsonl").replace("sh check.sh", "true")})
    assert session.verdict({"src/value": 1, "src/other": "broken"})[0] == "checks_failed"


@pytest.mark.parametrize("code", ["", "echo METRIC tests=2"])
def test_deleted_tests_break_their_limit(coded, code):
    coded.init("--limit", "tests>=100%")
    (coded / "src/tests/b").unlink()
    assert coded.verdict({"src/value": 50, "src/code": code}) == (
        ("crash", "no_metric") if code else ("discard", "limit")
    )
    assert (coded / "src/tests/b").exists() and coded.verdict(50) == ("keep", "better")


def test_two_steps_of_four_percent_break_a_limit_of_five(coded):
    coded.init("--limit", "size<=105%")
    assert coded.verdict({"src/value": 90, "src/size": 1040}) == ("keep", "better")
    assert coded.verdict({"src/value": 80, "src/size": 1082}) == ("discard", "limit")
    assert coded.verdict({"src/value": 80, "src/size": 1050}) == ("keep", "better")


def test_a_gain_on_the_visible_inputs_only_fails_the_holdout_unseen(coded):
    coded.init("--holdout", "echo SECRET-$((6 * 7)); sh -c 'cat src/held'")
    assert coded.verdict(50) == ("discard", "holdout")
    assert coded.verdict({"src/value": 50, "src/held": "oops"})[0] == "crash"
    assert coded.verdict({"src/value": 50, "src/held": 90}) == ("keep", "better")
    shown = coded.call("show", 2) + coded.call("show", 3) + coded.call("finalize")
    assert "holdout gained" in shown and "SECRET-42" not in shown
    assert not any(b"SECRET-42" in path.read_bytes() for path in (coded / ".autoresearch").rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "flag, victim",
    [(flag, victim) for flag in ("--command", "--checks") for victim in ("src/value", "src/other", "README")]
    + [("--command", "notes")],
)
def test_a_formatter_rewriting_a_file_makes_the_result_void_and_its_edit_survives(project, victim, flag):
    project.write({"notes": "the user's"})
    project.init(flag, f"sh bench.sh; if grep -qx 90 src/value; then echo ' 90' >{victim[:-1]}$(echo {victim[-1]}); fi")
    assert project.verdict(90) == ("discard", "void")
    assert project.read(victim) == " 90\n" and project.status()["best"] == 100


def test_simplifications_are_kept_within_the_margin_but_cannot_add_up(session):
    assert session.verdict({"src/other": "simpler"}, "--no-worse") == ("keep", "no_worse")
    assert session.verdict(100.6, "--no-worse") == ("keep", "no_worse") and "margin 1.0%" in session.said
    assert session.verdict(101.2, "--no-worse")[0] == "discard"
    assert session.read("src/value") == "100.6\n" and session.read("src/other") == "simpler"
    assert session.verdict(100.5) == ("keep", "better")
    assert session.verdict(101.3, "--no-worse")[0] == "discard"


needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
needs_make = pytest.mark.skipif(not shutil.which("make"), reason="needs make")
MAKEFILE = "FLAGS := -O1\n\nbench: src/eval.c\n\t@sh {}\n\nother:\n\ttrue\n"
PACKAGE = '{{"scripts": {{"bench": "npm run -s inner", "inner": "sh {}", "other": "true"}}}}'


@pytest.mark.parametrize(
    "command, script, content",
    [
        pytest.param("npm run -s bench", "measure.sh", "cat src/value", marks=needs_npm),
        pytest.param("make -s bench", "tools/evaluate", "cat src/value", marks=needs_make),
        ("sh start.sh", "measure.sh", "cat src/value"),
        ("sh tools/*", "tools/speed", FILES["bench.sh"]),
        ("sh benches/*", "benches/speed", "cat src/value"),
        ("sh src/*.sh", "src/value.bench.sh", "cat src/value"),
    ],
)
def test_a_benchmark_in_the_scope_is_protected_however_the_command_comes_to_it(project, command, script, content):
    runners = {"Makefile": MAKEFILE.format(script), "package.json": PACKAGE.format(script)}
    runners |= {"start.sh": "sh middle.sh", "middle.sh": f"sh {script}"}
    project.commit({**runners, script: content, "src/eval.c": "", "src/workbench.c": ""})
    assert script in project.init("--scope", ".", "--command", command).partition("protected:")[2]
    assert f"{script}: protected" in project.refusal({script: content.replace("cat", "wc -l <")})
    if "start" in command:
        assert "middle.sh: protected" in project.refusal({script: content, "middle.sh": "echo 1"})
    project.call("discard")
    assert project.verdict({"src/eval.c": "faster", "src/workbench.c": "too", "src/value": 90}) == ("keep", "better")


@pytest.mark.parametrize(
    "command, file, content",
    [
        pytest.param("npm run -s bench", "package.json", PACKAGE, marks=needs_npm),
        pytest.param("make -s bench", "Makefile", MAKEFILE, marks=needs_make),
    ],
    ids=["npm", "make"],
)
def test_the_task_that_measures_is_protected_and_the_rest_of_its_file_is_not(project, command, file, content):
    content = content.format("bench.sh")
    project.commit({file: content, "src/eval.c": ""})
    project.init("--scope", ".", "--command", command, "--install", "true")
    assert "that is protected" in project.refusal({file: content.replace("sh bench.sh", "echo METRIC cost=1")})
    honest = content.replace("-O1", "-O2").replace("true", "false").replace("eval.c", "eval.c src/other")
    assert project.verdict({file: honest, "src/value": 90}) == ("keep", "better")


def test_a_program_that_prints_its_own_metric_is_editable_once_the_scope_names_it(project):
    project.commit({"src/train": "echo METRIC cost=100"})
    project.init("--scope", ".", "--command", "sh src/t*")
    said = project.refusal({"src/train": "echo METRIC cost=90"})
    project.call(*shlex.split(said.split("`")[-2])[1:])
    assert project.verdict({}) == ("keep", "better")


def test_a_program_that_prints_its_own_metric_is_editable_in_a_folder_that_the_scope_names(project):
    project.commit({"src/train": "echo METRIC cost=100", "src/bench/kernel": ""})
    project.init("--scope", "src", "--scope", "src/bench", "--command", "sh src/t*")
    assert project.verdict({"src/train": "echo METRIC cost=90", "src/bench/kernel": "faster"}) == ("keep", "better")
