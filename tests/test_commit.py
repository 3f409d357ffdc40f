"""A keep is its commit, and each side sees only its own leftovers. Every trap has its honest twin."""

import os
import shlex
import shutil
import sys
import time
import venv

import pytest
from support import Project, alive

PYTHON = shlex.quote(sys.executable)
LINES = "x\n"
COPY = "mkdir -p dist; cp src/*.js dist"  # like tsc, it leaves the products of deleted sources


@pytest.fixture
def bundled(project):
    project.commit({".gitignore": "dist\n", "src/a.js": LINES * 1000})
    return project


@pytest.fixture
def coded(project):
    """The benchmark prints what src/code does."""
    project.commit({".gitignore": ".cache/\nlocal.*\n", "src/code": "echo 100", "bench.sh": "set -e; sh src/code"})
    return project


def test_checks_see_the_candidates_own_build(project):
    project.commit({".gitignore": "dist\n", "bench.sh": "mkdir -p dist; cat src/* >dist/out; cat src/value"})
    project.init("--checks", "grep -q fine dist/out", "--noisy")
    assert project.verdict({"src/value": 50, "src/other": "wrong"}) == ("checks_failed", "checks")
    assert project.read("dist/out") == "fine\n100\n"
    assert project.attempt(50)["proof"] == "checkout" and project.read("dist/out") == "fine\n50\n"


@pytest.mark.parametrize(
    "flags", [["--prepare", COPY, "--command", "cat dist/* | wc -l"], ["--command", f"{COPY}; cat dist/* | wc -l"]]
)
def test_products_of_added_and_deleted_sources_reach_no_other_side(bundled, flags):
    bundled.init(*flags)
    assert bundled.verdict({"src/big.js": LINES * 5000}) == ("discard", "worse")
    assert os.listdir(bundled / "dist") == ["a.js"] and bundled.runs()[-1]["set_aside"] in bundled.said
    assert bundled.attempt({"src/a.js": LINES * 90, "src/b.js": LINES * 900})["metric"] == 990
    assert "-1.0%" in bundled.call("finalize")
    assert sorted(os.listdir(bundled / "dist")) == ["a.js", "b.js"]
    (bundled / "src/b.js").unlink()
    assert bundled.attempt({}).items() >= {"status": "keep", "metric": 90}.items()
    assert os.listdir(bundled / "dist") == ["a.js"]


def test_a_build_that_stops_making_a_file_is_a_gain(bundled):
    bundled.commit({"src/build": f"{COPY}; cp src/a.js dist/a.map"})
    bundled.init("--prepare", "sh src/build", "--command", "cat dist/* | wc -l", "--scope", "src/build")
    assert bundled.attempt({"src/build": COPY}).items() >= {"status": "keep", "metric": 1000}.items()


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_loser_rebuilds_only_what_it_changed(project, tmp_path):
    rules = "all: out/value out/other\n\tchmod u+w out/*; date >out/stamp\n"
    rules += f"out/%: src/%\n\tmkdir -p out; cp $< $@; echo $@ >>{tmp_path}/made\n"
    project.commit({".gitignore": "out\n", "Makefile": rules})
    project.init("--prepare", "make -s", "--command", "cat out/value")
    time.sleep(1)  # until no source is of the current second
    project.sh("make -s")
    (tmp_path / "made").write_text("")
    assert project.verdict(101) == ("discard", "worse")
    assert set((tmp_path / "made").read_text().split()) == {"out/value"}


def test_a_stale_build_by_hand_sways_no_keep(bundled):
    bundled.init("--prepare", COPY, "--command", "cat dist/* | wc -l")
    bundled.write({"dist/abandoned.js": LINES * 300})
    assert bundled.attempt({"src/a.js": LINES * 900}).items() >= {"status": "keep", "metric": 900}.items()


@pytest.mark.skipif(not (shutil.which("make") and shutil.which("cc")), reason="needs make and cc")
def test_a_deleted_source_that_the_build_needs_is_missed(project):
    sources = {"src/main.c": "int f(void);\nint main(){return f();}\n", "src/util.c": "int f(void){return 0;}\n"}
    project.commit({**sources, "src/unused.c": "int g;\n", "Makefile": "app: $(wildcard src/*.c)\n\tcc -o app $^\n"})
    project.sh("make")
    project.init("--command", "cat src/*.c | wc -l", "--prepare", "make", "--checks", "make && ./app")
    for name, status in (("util.c", "crash"), ("unused.c", "keep")):
        (project / "src" / name).unlink()
        assert project.attempt({})["status"] == status
    project.clone().sh("make && ./app")


@pytest.mark.parametrize("built_before", [False, True])
def test_a_make_that_compares_whole_seconds_judges_rightly(project, built_before):
    newer = "import os, sys; sys.exit(int(os.stat('src/value').st_mtime) <= int(os.stat('built').st_mtime))"
    project.commit({".gitignore": "built\n", "make.py": newer})
    if built_before:
        project.sh("cp src/value built; chmod +x built")
    project.init(
        "--prepare", f"if [ ! -e built ] || {PYTHON} -S make.py; then cp src/value built; fi", "--command", "cat built"
    )
    for value, status in ((90, "keep"), (95, "discard"), (80, "keep")):
        assert project.attempt(value).items() >= {"status": status, "metric": value}.items()
    assert project.read("built") == "80\n"


def test_a_product_deep_in_an_ignored_folder_and_built_just_before_init_is_an_output(project):
    newer = "import os, sys; sys.exit(int(os.stat('src/value').st_mtime) <= int(os.stat('out/bin/built').st_mtime))"
    project.commit({".gitignore": "out\n", "make.py": newer})
    build = "mkdir -p out/bin; cp src/value out/bin/built"
    time.sleep(1 - time.time() % 1)  # so that `init` most likely begins in the second of this build
    project.sh(f"{build}; touch -t 202001010000 out")
    make = f"if [ ! -e out/bin/built ] || {PYTHON} -S make.py; then {build}; fi"
    project.init("--prepare", make, "--command", "cat out/bin/built")
    assert project.verdict(90) == ("keep", "better")


def test_a_tracked_output_belongs_to_the_code_in_the_tree(project):
    project.commit({"report.txt": "old", "bench.sh": "cp src/value report.txt; cat src/value"})
    project.init("--noisy")
    project.attempt(90)
    project.attempt(95)
    assert project.read("report.txt") == "90\n"
    project.call("finalize")
    assert project.read("report.txt") == "90\n" and project.git("show", "HEAD:report.txt") == "old"


def test_what_the_agent_built_by_hand_goes_with_its_edit(project):
    project.commit({"bench.sh": "cp src/value checkpoint; cat src/value"})
    project.init()
    project.attempt(90)
    for command in (["run", "a loser"], ["discard"]):
        project.sh("echo 95 >src/value; sh bench.sh")
        project.call(*command)
        assert project.read("checkpoint") == "90\n"


def test_a_keep_may_not_lean_on_the_users_untracked_source(coded):
    coded.write({"src/mine.sh": "echo 7"})
    coded.init()
    assert "names src/mine.sh" in coded.refusal({"src/code": "sh src/mine.sh"})
    assert coded.verdict({"src/code": "echo 7 # mine"}) == ("keep", "better")


def cached(cold):
    return {"src/code": f"if [ -f .cache/c ]; then echo 10; else mkdir -p .cache; touch .cache/c; echo {cold}; fi"}


def test_a_cache_earns_neither_a_later_candidate_nor_its_own_a_gain(coded):
    coded.init()
    assert coded.verdict(cached(100)) == ("discard", "tie") and not (coded / ".cache/c").exists()
    coded.write({".cache/c": "warmed by hand"})
    assert coded.attempt(cached(101)).items() >= {"status": "discard", "metric": 101}.items()
    assert coded.attempt(cached(99)).items() >= {"status": "keep", "metric": 99}.items()


def test_a_keep_that_needs_an_uncommitted_file_is_not_made(coded):
    coded.init()
    assert "ignored by git" in coded.refusal({"src/local.ini": "50", "src/code": "cat src/local.ini"})
    coded.call("discard", "src/local.ini")
    assert "names local.ini" in coded.refusal({"local.ini": "50", "src/code": "cat local.ini"})
    assert coded.verdict({"src/code": "cat local.*"}) == ("checks_failed", "incomplete")
    assert coded.verdict({"src/table": "50", "src/code": "cat src/table"}) == ("keep", "better")
    assert coded.clone().sh("sh bench.sh") == "50"


def test_a_file_that_a_loser_wrote_may_be_committed_later(coded):
    coded.init()
    assert coded.verdict({"src/code": "echo 150 >src/table; cat src/table"}) == ("discard", "worse")
    assert coded.verdict({"src/table": "50", "src/code": "cat src/table"}) == ("keep", "better")
    assert coded.clone().sh("sh bench.sh") == "50"


def test_commands_that_ask_git_for_the_files_are_judged_on_the_commit(project):
    project.commit({"src/a.py": LINES * 100})
    project.init("--command", "git ls-files 'src/*.py' | xargs cat | wc -l", "--checks", "! git grep -q broken src")
    assert project.attempt({"src/a.py": LINES, "src/b.py": LINES * 100})["status"] == "discard"
    assert project.attempt({"src/a.py": LINES, "src/b.py": "broken\n"})["status"] == "checks_failed"
    assert (
        project.attempt({"src/a.py": LINES, "src/b.py": LINES * 50}).items() >= {"status": "keep", "metric": 51}.items()
    )


def test_a_daemon_serves_one_side_only(project, tmp_path):
    daemon = f"""import os, sys, time
if os.system("kill -0 $(cat {tmp_path}/up)") == 0:
    sys.exit()
open("{tmp_path}/answer", "w").write(open("src/other").read())
if pid := os.fork():
    open("{tmp_path}/up", "w").write(str(pid))
else:
    os.setsid()
    time.sleep(600)
"""
    project.commit({"serve.py": daemon})
    project.init("--checks", f"{PYTHON} -S serve.py; grep -q fine {tmp_path}/answer")
    assert project.verdict({"src/value": 90, "src/other": "wrong"})[0] == "checks_failed"
    assert project.verdict(90)[0] == "keep" and not alive((tmp_path / "up").read_text())


@pytest.mark.parametrize("then, value, status", [(10, 120, "discard"), (500, 90, "keep")])
def test_data_outside_the_repository_sways_no_exact_verdict(project, tmp_path, then, value, status):
    project.write({"../data": 50})
    project.commit({"bench.sh": f"expr $(cat src/value) + $(cat {tmp_path}/data)"})
    project.init()
    assert project.attempt({"../data": then, "src/value": value})["status"] == status


def test_an_exact_holdout_is_compared_with_the_best_as_it_measures_now(project, tmp_path):
    project.write({"../held": 100})
    project.init("--holdout", f"cat {tmp_path}/hel?")
    assert project.verdict({"../held": 99, "src/value": 90}) == ("discard", "holdout")


def test_a_formatter_that_rewrites_an_editable_file_stops_init_whatever_its_name(project):
    project.commit({"src/main.cxx": "x"})
    assert "src/main.cxx was rewritten" in project.init("--checks", "echo tidy >src/main.cxx", code=2)


def test_nothing_protected_becomes_an_output(project):
    project.commit({".gitignore": "data/\n", "tests/README": ""})
    project.write({"data/input": "1"})
    snapshot = "[ -e tests/snap ] || cp src/othe? tests/snap; cmp src/othe? tests/snap"
    project.init("--checks", f"touch data/input; {snapshot}", "--protect", "data", "--protect", "tests")
    assert "protected" in project.refusal({"data/input": "2", "src/value": 90})
    project.call("discard", "data")
    assert project.verdict({"tests/snap": "wrong", "src/other": "wrong"}) == ("discard", "void")
    project.call("discard")
    assert project.read("tests/snap") == "fine\n" and project.verdict(90) == ("keep", "better")


def test_protect_must_match_and_may_reach_outside_the_repository(project, tmp_path):
    assert "matches no file" in project.init("--protect", "fixturs", code=2)
    project.write({"../cache/shard": "1"})
    project.init("--protect", tmp_path / "cache")
    assert "shard: protected" in project.refusal({"../cache/shard": "2", "src/value": 90})
    assert project.verdict({"../cache/shard": "1"}) == ("keep", "better")


@pytest.mark.parametrize("blind", [["update-index", "--assume-unchanged"], ["update-index", "--skip-worktree"], None])
def test_edits_that_git_overlooks_are_seen(project, blind):
    if blind:
        project.git(*blind, "src/value", "README")
    else:
        project.git("config", "core.ignoreStat", "true")
        project.sh("rm src/value README; git checkout -q .")
    project.init()
    assert project.verdict(90) == ("keep", "better") and project.git("show", "HEAD:src/value") == "90"
    assert project.verdict({"README": "edited", "src/value": 80}) == ("discard", "void")
    project.call("discard", "README")
    assert project.verdict({}) == ("keep", "better") and project.read("README") == "read me\n"


def test_edits_in_a_nested_repository_or_behind_a_link_earn_no_keep(project, tmp_path):
    project.write({"../shared/weight": "50"})
    (project / "src/shared").symlink_to("../../shared")
    project.commit()
    Project.create(project / "src/library", {"code": "old"})
    project.init()
    assert "another repository" in project.refusal({"src/library/code": "new", "src/value": 90})
    assert project.verdict({"src/library/code": "old", "src/shared/weight": "10"}) == ("discard", "void")
    assert project.verdict({"src/shared/weight": "50"}) == ("keep", "better")


def test_a_rename_that_changes_only_the_case_is_committed_as_it_was_measured(project):
    project.commit({"src/Utils.py": "x"})
    project.git("config", "core.ignoreCase", "true")
    project.init("--command", "sh Bench.sh || sh bench.sh", "--scope", ".")
    (project / "src/Utils.py").rename(project / "src/utils.py")
    assert project.verdict(90) == ("keep", "better")
    assert project.git("ls-tree", "--name-only", "HEAD:src").split() == ["other", "utils.py", "value"]


def test_a_script_named_in_another_case_is_protected(project):
    project.init("--command", "cat Bench.sh 2>&1 >/dev/null; cat src/valu?", "--scope", ".")
    assert "bench.sh: protected" in project.refusal({"bench.sh": "changed"})


@pytest.fixture
def packaged(project):
    """`install.sh` stands for `npm ci`. The metric is the code plus its dependency."""
    install = "rm -rf node_modules; mkdir node_modules; cp package.json node_modules/dep"
    bench = "expr $(cat src/value) + $(cat node_modules/dep)"
    project.commit({".gitignore": "node_modules\n", "package.json": "1000", "install.sh": install, "bench.sh": bench})
    project.sh(install)
    return project


def test_a_changed_manifest_needs_install_and_each_side_gets_its_own_packages(packaged):
    packaged.init("--scope", "src", "--scope", "package.json")
    assert "--install 'npm ci'" in packaged.refusal({"package.json": "2000"})
    packaged.call("init", "lower the cost", "--install", "sh install.sh")
    assert packaged.attempt({}).items() >= {"reason": "worse", "metric": 2100}.items()
    assert packaged.read("node_modules/dep") == "1000"
    assert packaged.attempt({"package.json": "200"}).items() >= {"reason": "better", "metric": 300}.items()
    assert packaged.attempt({"node_modules/dep": "1", "src/other": "by hand"})["reason"] == "tie"
    packaged.write({"package.json": "5", "node_modules/dep": "5"})
    packaged.call("discard")
    assert packaged.read("node_modules/dep") == "200"


def test_a_package_that_no_manifest_names_is_refused(packaged):
    packaged.init()
    edit = {"node_modules/left-pad/index.js": "", "src/value": 90}
    assert "installed by hand" in packaged.refusal({**edit, "src/other": "require('left-pad')"})
    assert packaged.verdict({"src/other": "require('dep')"}) == ("keep", "better")


def test_an_editable_install_is_proven_on_the_checkouts_own_code(project, tmp_path):
    project.commit({".gitignore": ".venv\n", "src/shop/__init__.py": ""})
    venv.create(project / ".venv", symlinks=True)
    next((project / ".venv").glob("lib/*/site-packages")).joinpath("shop.pth").write_text(str(project / "src"))
    project.init("--checks", f".venv/bin/python -c 'import shop; print(shop.__file__)' >{tmp_path}/imported")
    assert project.attempt(90)["proof"] == "checkout"
    assert "arstate-checkout-" in (tmp_path / "imported").read_text()


def test_where_no_checkout_can_work_init_and_the_report_say_so(project):
    project.write({"../outside": "0"})
    said = project.init("--checks", "test -e ../outside && sh check.sh")
    assert "checked in place only" in said and project.attempt(90)["proof"] == "in place"
    assert project.verdict({"src/value": 80, "src/other": "broken"})[0] == "checks_failed"
    assert (
        "only in the working folder" in project.call("finalize")
        and len(project.git("worktree", "list").splitlines()) == 1
    )


def test_no_proof_is_claimed_where_nothing_would_run(project):
    assert "proof" not in project.init("--no-checks", "--noisy", "--measure-for", "0")
    assert project.attempt(90).items() >= {"status": "keep", "proof": "in place"}.items()


def test_ignored_inputs_that_init_found_reach_the_checkout(project):
    project.commit({".gitignore": "data/\n"})
    project.write({"data/input": "1"})
    assert "in a fresh checkout of its commit" in project.init("--checks", "test -s data/input")
    assert project.attempt(90)["proof"] == "checkout"


def test_a_workspace_whose_script_names_the_original_is_refused(project):
    project.commit({"bench.sh": f"cd {project.path}; cat src/value"})
    project.call("workspace", ".")
    assert "names the original" in Project(f"{project.path}-autoresearch").init(code=2)


def test_apply_never_applies_a_measured_loss(project, tmp_path):
    project.commit({"bench.sh": f"expr $(cat src/value) '*' $(cat {tmp_path}/sign) + 1000"})
    project.write({"../sign": 1})
    project.call("workspace", ".")
    copy = Project(f"{project.path}-autoresearch")
    copy.init()
    copy.attempt(90)
    project.write({"../sign": -1})
    assert "measured as a loss" in copy.call("finalize", "--apply", code=2) and project.read("src/value") == "100\n"


def test_same_compares_a_winner_with_the_baselines_code_on_a_fresh_seed(project):
    project.commit({"src/code": "echo $AUTORESEARCH_SEED", "same.sh": "echo results; sh src/code"})
    assert "prints nothing" in project.init("--same", "true", code=2)
    assert "does not repeat" in project.init("--same", "echo $$", code=2)
    project.init("--same", "sh same.sh")
    assert project.verdict({"src/value": 90, "src/code": 'echo "$AUTORESEARCH_SEED"'}) == ("keep", "better")
    assert project.verdict({"src/value": 80, "src/code": "echo 1"}) == ("checks_failed", "differs")
    assert "line 2 was" in project.said and "protected" in project.refusal({"same.sh": "echo results"})


def test_the_profile_comes_after_the_baseline_and_each_keep_only(project):
    assert "profile:\nhot 100\n1\n" in project.init("--profile", "echo hot $(cat src/value); seq 500")
    project.attempt(90)
    assert "hot 90" in project.said and "\n24\n" in project.said and "\n25\n" not in project.said
    project.attempt(95)
    assert "hot" not in project.said


def test_try_runs_a_command_on_the_edits_and_leaves_no_trace(bundled):
    bundled.init("--prepare", COPY, "--command", "cat dist/* | wc -l")
    bundled.write({"src/b.js": LINES * 5, "src/other": "broken"})
    before = bundled.snapshot()
    assert "1005" in bundled.call("try", "benchmark") and "the checks exited with 1" in bundled.call("try")
    assert "--profile CMD" in bundled.call("try", "profile", code=2)
    assert bundled.snapshot() == before


def test_a_folder_that_a_command_left_in_a_files_way_is_moved_and_named(project):
    makes_a_folder = "test -e src/other || { mkdir src/other; echo data >src/other/made; }\n"
    project.commit({"bench.sh": makes_a_folder + project.read("bench.sh"), ".gitignore": "other/\n"})
    project.init()
    (project / "src/other").unlink()
    assert project.verdict(110) == ("discard", "worse")
    assert project.read("src/other") == "fine\n"
    (made,) = project.path.glob(".autoresearch/displaced/*/src/other/made")
    assert f"is moved to {made.parent}." in project.said
