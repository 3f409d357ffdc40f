"""An output is removed or replaced only if it can be made again, and what somebody wrote by hand is saved first."""

import os
import re
import shlex
import shutil
import signal
import sqlite3
import sys
import tarfile
from contextlib import closing

import pytest
from support import wait_for

PYTHON = shlex.quote(sys.executable)
LINES = "x\n"
COPY = "mkdir -p dist; cp src/*.js dist"
CREATE = 'import sqlite3\nsqlite3.connect("instance/app.db").execute("create table if not exists t(x)")\n'


def archived(said, path):
    """What the archive that a command has named holds for a file."""
    with tarfile.open(re.search(r"\S+\.tar", said)[0]) as archive:
        return archive.extractfile(path).read().decode()


def meanwhile(project, tmp_path, value, action):
    """Stands for the user, who does something once, while the code with this value is measured."""
    once = f"grep -qx {value} src/value && [ ! -e {tmp_path}/once ]"
    script = f"if {once}; then touch {tmp_path}/once; (cd $(cat {tmp_path}/home); {action}); fi\n"
    project.write({"../home": project.path})
    project.commit({"bench.sh": project.read("bench.sh") + script})


@pytest.fixture
def bundled(project):
    project.commit({".gitignore": "dist\n", "src/a.js": LINES * 1000})
    return project


def test_a_product_that_was_changed_by_hand_is_saved_and_named(project):
    project.commit({".gitignore": "ckpt/\n", "bench.sh": "mkdir -p ckpt; cp src/value ckpt/model; cat src/value"})
    project.init()
    for command in (["run", "a loser"], ["try", "benchmark"], ["discard"]):
        project.write({"ckpt/model": "six hours", "src/value": "200\n"})
        assert archived(project.call(*command), "ckpt/model") == "six hours"
        assert project.read("ckpt/model") == "100\n"


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_product_that_was_changed_by_hand_survives_an_interruption(project, tmp_path, sent):
    project.commit({".gitignore": "model\n", "bench.sh": "cp src/value model; cat src/value\n"})
    meanwhile(project, tmp_path, 200, "sleep 600")
    project.init()
    project.write({"model": "six hours", "src/value": "200\n"})
    running = project.start("run", "interrupted")
    wait_for((tmp_path / "once").exists)
    running.send_signal(sent)
    said = running.communicate()[0] + project.call("discard")
    assert archived(said, "model") == "six hours" and project.read("model") == "100\n"


def test_a_build_by_hand_that_the_run_repeats_needs_no_archive(bundled):
    bundled.init("--prepare", COPY, "--command", "cat dist/* | wc -l")
    for lines, status in ((2000, "discard"), (500, "keep")):
        bundled.write({"src/a.js": LINES * lines})
        bundled.sh(COPY)
        record = bundled.attempt({})
        assert record["status"] == status and "set_aside" not in record


def test_an_edit_to_an_output_in_the_scope_is_saved(project):
    project.commit({"src/code": "true", "bench.sh": "sh src/code; cat src/value"})
    project.init()
    project.attempt({"src/code": "[ -e src/table ] || seq 5 >src/table", "src/value": 90})
    project.attempt({"src/table": "my table", "src/value": 80})
    assert archived(project.said, "src/table") == "my table"


@pytest.mark.parametrize("exists_at_init", [True, False])
def test_rows_added_to_a_database_stay(project, exists_at_init):
    project.commit({".gitignore": "instance/\n", "create.py": CREATE})
    create = f"mkdir -p instance; {PYTHON} -S create.py"
    if exists_at_init:
        project.sh(create)
    project.init("--prepare", create)
    with closing(sqlite3.connect(project / "instance/app.db")) as database, database:
        database.execute("insert into t values ('precious')")
    assert project.verdict(200) == ("discard", "worse")
    (project / "src/other").unlink()
    assert project.verdict(90) == ("keep", "better")
    assert b"precious" in (project / "instance/app.db").read_bytes()


@pytest.mark.parametrize("setting", ["--checks", "--prepare"])
@pytest.mark.parametrize("step", ["[ -e var/rows ] || echo schema >var/rows", "echo opened >>var/rows"])
def test_data_that_the_commands_cannot_make_again_is_no_product(project, setting, step):
    project.commit({".gitignore": "var/\n", "step.sh": f"mkdir -p var; {step}"})
    project.write({"var/rows": "old\n"})
    project.init(setting, "sh step.sh")
    project.sh("echo new >>var/rows; rm src/other")
    assert project.verdict(90) == ("keep", "better")
    assert {"old", "new"} <= set(project.read("var/rows").split())


@pytest.mark.parametrize("prepared", [True, False])
def test_a_build_from_before_init_is_a_product(bundled, prepared):
    bundled.commit({"src/b.js": LINES * 100})
    bundled.sh(COPY)
    count = "cat dist/* | wc -l"
    bundled.init(*(["--prepare", COPY, "--command", count] if prepared else ["--command", f"{COPY}; {count}"]))
    (bundled / "src/b.js").unlink()
    assert bundled.attempt({}).items() >= {"status": "keep", "metric": 1000}.items()


def test_data_written_during_a_losers_measurement_is_saved(project, tmp_path):
    project.commit({".gitignore": "var/\n", "check.sh": "mkdir -p var; [ -e var/rows ] || echo schema >var/rows"})
    project.write({"var/rows": "old\n"})
    os.utime(project / "var/rows", (1e9, 1e9))
    meanwhile(project, tmp_path, 200, "echo new >>var/rows")
    project.init()
    project.attempt(200)
    assert archived(project.said, "var/rows") == "old\nnew\n"
    assert "set_aside" not in project.attempt(300)


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("cc")), reason="needs cmake and cc")
def test_a_build_folder_that_was_configured_by_hand_survives_a_rename(project):
    lists = "cmake_minimum_required(VERSION 3.12)\nproject(p C)\nfile(GLOB S CONFIGURE_DEPENDS src/*.c)\n"
    main = '#include <stdio.h>\nint f(void); int main(){printf("%d\\n", f());}\n'
    sources = {"src/m.c": main, "src/f.c": "int f(void){return 100;}\n"}
    project.commit({**sources, ".gitignore": "build\n", "CMakeLists.txt": lists + "add_executable(m ${S})\n"})
    project.sh("cmake -B build")
    project.init("--prepare", "cmake --build build", "--command", "build/m")
    for old, new, value, status in (("f", "g", 110, "discard"), ("f", "h", 90, "keep"), ("h", "i", 80, "keep")):
        (project / f"src/{old}.c").unlink()
        record = project.attempt({f"src/{new}.c": f"int f(void){{return {value};}}\n"})
        assert record.items() >= {"status": status, "metric": value}.items()
    assert project.sh("cmake --build build >/dev/null; build/m") == "80"


@pytest.mark.parametrize("value", [90, 200])
def test_an_ignored_file_that_the_user_begins_meanwhile_stays_theirs(project, tmp_path, value):
    project.commit({".gitignore": "data/\n"})
    project.write({"data/a.csv": "a"})
    meanwhile(project, tmp_path, value, "echo mine >data/download.csv")
    project.init()
    project.attempt(value)
    assert "data/download.csv appeared meanwhile" in project.said
    project.sh("echo more >>data/download.csv")
    assert project.verdict(80) == ("keep", "better") and project.read("data/download.csv") == "mine\nmore\n"


def test_an_ignored_file_that_a_losers_code_writes_goes_with_it(project):
    project.commit({".gitignore": "data/\n", "src/code": "true", "bench.sh": "sh src/code; cat src/value"})
    project.write({"data/a.csv": "a"})
    project.init()
    project.attempt({"src/code": "echo 1 >data/table_$$.csv", "src/value": 200})
    assert os.listdir(project / "data") == ["a.csv"]


@pytest.mark.parametrize("command", [["discard"], ["run", "another idea"]])
def test_a_new_product_of_a_build_by_hand_goes_too(bundled, command):
    bundled.init("--prepare", COPY, "--command", "cat dist/* | wc -l")
    bundled.write({"src/big.js": LINES * 5000, "dist/notes.md": ""})
    bundled.sh(f"{COPY}; rm src/big.js")
    bundled.write({"src/a.js": LINES * 500})
    assert archived(bundled.call(*command), "dist/big.js") == LINES * 5000
    assert sorted(os.listdir(bundled / "dist")) == ["a.js", "notes.md"]


def test_the_users_copy_of_a_product_stays(project):
    project.commit({".gitignore": "ckpt/\n", "bench.sh": "mkdir -p ckpt; cp src/value ckpt/model.pt; cat src/value"})
    project.init()
    project.sh("cp ckpt/model.pt ckpt/mine.pt")
    project.attempt(200)
    project.sh("echo 300 >src/value; sh bench.sh")
    project.attempt({})
    assert project.read("ckpt/mine.pt") == "100\n"


def test_a_leftover_sways_neither_the_next_verdict_nor_the_total(bundled):
    bundled.init("--prepare", COPY, "--command", "cat dist/* | wc -l")
    bundled.write({"dist/abandoned.js": LINES * 3000})
    for lines in (900, 500):
        assert bundled.attempt({"src/a.js": LINES * lines}).items() >= {"status": "keep", "metric": lines}.items()
    assert "-50.0%" in bundled.call("finalize")


def test_a_cache_in_node_modules_belongs_to_one_side(project):
    count = "expr $(cat src/value) + $(cat node_modules/.cache/* | wc -l)"
    bench = f"mkdir -p node_modules/.cache; sh src/code; {count}"
    project.commit({".gitignore": "node_modules\n", "src/code": "true", "bench.sh": bench})
    project.write({"node_modules/dep/index.js": ""})
    project.init()
    assert project.verdict({"src/code": "seq 50 >node_modules/.cache/table"}) == ("discard", "worse")
    assert os.listdir(project / "node_modules/.cache") == []
    edit = {"src/code": "seq 5 >node_modules/.cache/table", "src/value": 80}
    assert project.attempt(edit).items() >= {"metric": 85, "proof": "checkout"}.items()
    assert project.attempt({"src/code": "true"})["status"] == "discard"  # in place, it has the best's cache


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("prepare", ["make -s", "cat src/valu? >generated"])
@pytest.mark.parametrize("committed", ["100\n", "stale\n"])
def test_a_tracked_file_that_the_build_generates_is_an_output(project, prepare, committed):
    rule = "generated: src/value\n\tcp src/value generated\n"
    project.commit({"Makefile": rule, "generated": committed, "bench.sh": "cat generate?"})
    if committed != "100\n":
        project.sh("touch -t 202001010000 generated")
        if prepare != "make -s":
            assert "generated was rewritten" in project.init("--prepare", prepare, code=2)
            return
    project.init("--prepare", prepare)
    for value, status in ((90, "keep"), (95, "discard"), (80, "keep")):
        assert project.attempt(value).items() >= {"status": status, "metric": value}.items()
    assert project.runs()[-1]["proof"] == "checkout" and "generated is generated" in project.said
    assert project.read("generated") == "80\n" and "-20.0%" in project.call("finalize")


@pytest.mark.parametrize("step", ["touch READM?", "f=READ; touch ${f}ME", "f=READ; cp ${f}ME t && mv t ${f}ME; true"])
def test_a_tracked_file_that_the_build_only_touches_stays_guarded(project, step):
    project.init("--prepare", step)
    assert "README: outside the scope" in project.refusal({"README": "edited", "src/value": 90})
    assert project.attempt({"README": "read me\n"})["proof"] == "checkout"


@pytest.fixture
def locked(project):
    """The build brings the lock file up to date, and the committed one is stale."""
    build = "cmp -s Cargo.toml Cargo.lock || cp Cargo.toml Cargo.lock"
    project.commit({"Cargo.toml": "one", "Cargo.lock": "stale", "build.sh": build})
    project.init("--prepare", "sh build.sh", "--scope", "src", "--scope", "Cargo.toml", "--scope", "Cargo.lock")
    return project


def test_a_lock_file_in_the_scope_is_committed_with_its_manifest(locked):
    for value, status in ((110, "discard"), (90, "keep")):
        locked.sh("printf two >Cargo.toml; sh build.sh")
        assert locked.attempt(value)["status"] == status and not locked.git("status", "--porcelain")
    assert locked.git("show", "HEAD:Cargo.lock") == "two" and "-10.0%" in locked.call("finalize")


def test_a_stale_lock_file_costs_no_verdict(locked):
    for value, status in ((110, "discard"), (90, "keep")):
        assert locked.attempt(value).items() >= {"status": status, "metric": value}.items()
        assert not locked.git("status", "--porcelain")
    assert "-10.0%" in locked.call("finalize")


def test_an_edited_manifest_is_not_kept_without_its_lock_file(locked):
    assert locked.verdict({"Cargo.toml": "two", "src/value": 90}) == ("discard", "void")
    assert locked.verdict({}) == ("keep", "better") and locked.git("show", "HEAD:Cargo.lock") == "two"
