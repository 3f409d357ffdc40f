"""Nothing is lost, and nothing foreign is committed."""

import os
import sys

import pytest
from support import ARSTATE, FILES, Project


def committed(project):
    """Every path in the history of the session's branch and of its experiments."""
    return set(
        project.git(
            "log", "--format=", "--name-only", "-z", "HEAD", "--glob=refs/autoresearch/*/edits/*", "^main"
        ).split("\0")
    ) - {""}


def test_untracked_modified_and_staged_files_of_the_users_are_left_alone(project):
    project.commit({"staged": "old\n"})
    theirs = {"notes": "mine", "src/draft": "mine too", "README": "edited", "staged": "new\n", "added": "added"}
    project.write(theirs)
    project.git("add", "staged", "added")
    before = project.git("status", "--porcelain")
    project.init()
    assert [project.attempt(value)["status"] for value in (90, 95, "x")] == ["keep", "discard", "crash"]
    project.write({"notes": "mine"})
    project.call("discard")
    project.call("off")
    assert {name: project.read(name) for name in theirs} == theirs
    assert project.git("status", "--porcelain") == before and committed(project) == {"src/value"}


def test_a_change_to_the_users_file_in_the_scope_is_refused_until_it_is_clean(project):
    project.write({"src/draft": "mine"})
    project.init()
    assert "user's own" in project.refusal({"src/draft": "changed", "src/value": 90})
    assert "never dropped" in project.call("discard", "src/draft", code=2)
    (project / "src/draft").unlink()
    assert project.verdict({}) == ("keep", "better")
    assert project.verdict({"src/draft": "the agent's", "src/value": 80}) == ("keep", "better")


def test_the_users_file_stays_theirs_through_a_stash_a_move_and_git_add(project):
    project.write({"src/draft": "mine"})
    project.init()
    project.git("stash", "-uq")
    project.attempt(90)
    project.git("stash", "pop", "-q")
    project.git("add", "-A")
    project.call("off")
    project.call("on")
    project.attempt(80)
    project.git("mv", "src/draft", "src/moved")
    assert "src/moved: the user's own" in project.refusal({"src/value": 70})
    project.call("discard")
    assert project.read("src/moved") == "mine" and committed(project) == {"src/value"}


def test_following_the_advice_takes_in_a_new_file_of_the_users_beside_a_pending_edit(session):
    assert "`arstate on`" in session.refusal({"notes": "mine", "src/value": 90})
    advice = session.call("on", code=2).split("`")[1].split()[1:]
    saved = session.call(*advice).split("arstate retry ")[1][:12]
    session.call("on")
    session.call("retry", saved)
    assert session.verdict({}) == ("keep", "better") and session.read("notes") == "mine"


def test_unignoring_a_secret_neither_commits_nor_deletes_it(project):
    project.commit({".gitignore": ".env\nkeys/\n"})
    project.write({".env": "secret", "keys/id": "secret"})
    project.init("--scope", ".")
    assert project.verdict({".gitignore": "", "src/value": 101})[0] == "discard"
    assert project.verdict({".gitignore": "", "src/value": 90})[0] == "keep"
    assert project.verdict(80)[0] == "keep"
    assert project.read(".env") == project.read("keys/id") == "secret"
    assert committed(project) == {".gitignore", "src/value"}


ODD = ["f[1]", "a b", "-rf", "*", "é\"\\'", "new\nline", ":(top)x", "tab\there"]


def test_odd_file_names_are_kept_and_reverted_as_themselves(project):
    names = [f"src/{name}" for name in ODD + [os.fsdecode(b"latin\xe9")] * (sys.platform == "linux")]
    project.write({"src/f1": "the user's"})
    project.init()
    assert project.verdict({**dict.fromkeys(names, "one"), "src/value": 90})[0] == "keep"
    assert project.verdict({**dict.fromkeys(names, "two"), "src/value": 95})[0] == "discard"
    assert {project.read(name) for name in names} == {"one"} and project.read("src/f1") == "the user's"
    assert project.git("status", "--porcelain") == "?? src/f1"
    project.call("retry", 3)
    assert {project.read(name) for name in names} == {"two"}


@pytest.mark.parametrize("value, status", [(90, "keep"), (101, "discard")])
def test_deletions_renames_modes_links_and_changes_of_kind_are_candidates(project, tmp_path, value, status):
    project.commit(dict.fromkeys(["src/gone", "src/old", "src/file", "src/folder/inner", "src/linked/inner"], "x"))
    elsewhere = Project(tmp_path / "elsewhere")
    elsewhere.write({"inner": "not ours"})
    project.init("--noisy")
    project.git("rm", "-rq", "src/gone", "src/file", "src/folder", "src/linked")
    project.git("mv", "src/old", "src/renamed")
    (project / "src/other").chmod(0o755)
    (project / "src/linked").symlink_to(elsewhere.path)
    assert project.verdict({"src/file/inner": "y", "src/folder": "y", "src/value": value})[0] == status
    assert project.git("status", "--porcelain") == "" and elsewhere.read("inner") == "not ours"
    kept = status == "keep"
    assert [(project / "src/linked").is_symlink(), os.access(project / "src/other", os.X_OK)] == [kept, kept]
    assert [(project / "src/gone").exists(), (project / "src/file").is_file()] == [not kept, not kept]


def test_a_subfolder_of_a_monorepo_ignores_its_dirty_sibling(tmp_path):
    mono = Project.create(tmp_path / "mono", {**{f"a [b]/{k}": v for k, v in FILES.items()}, "sibling/code": "old"})
    package = Project(mono / "a [b]")
    package.init()
    mono.write({"sibling/code": "dirty", "sibling/.env": "secret"})
    mono.git("add", "sibling/code")
    assert [package.attempt(value)["status"] for value in (90, 95)] == ["keep", "discard"]
    assert mono.git("status", "--porcelain") == "M  sibling/code\n?? sibling/.env"
    assert committed(mono) == {"a [b]/src/value"}
    mono.git("clean", "-fdxq", "a [b]/")
    package.call("check", "--repair")
    assert len(package.runs()) == 3


def test_a_linked_worktree_leaves_the_main_checkout_alone(project, tmp_path):
    project.git("worktree", "add", "-q", "--detach", str(tmp_path / "linked"))
    linked = Project(tmp_path / "linked")
    linked.init()
    assert [linked.attempt(value)["status"] for value in (90, 95)] == ["keep", "discard"]
    assert linked.git("status", "--porcelain") == project.git("status", "--porcelain") == ""
    assert project.read("src/value") == "100\n" and project.git("branch", "--show-current") == "main"


def test_a_tracked_log_is_never_committed_and_survives_a_checkout(session):
    session.git("add", "-f", "autoresearch.jsonl")
    session.git("commit", "-qm", "track the log")
    session.call("on")
    assert [session.attempt(value)["status"] for value in (90, 95)] == ["keep", "discard"]
    assert session.git("show", "--name-only", "--format=") == "src/value"
    session.git("checkout", "--", ".")
    session.call("check", code=1)
    assert session.attempt(80)["run"] == 5 and len(session.runs()) == 5


def test_hooks_signing_and_a_missing_identity_do_not_stop_a_keep(project, tmp_path):
    for name in ("pre-commit", "post-commit", "reference-transaction", "post-index-change", "post-checkout"):
        project.write({f".git/hooks/{name}": f"#!/bin/sh\ntouch {tmp_path}/ran\nexit 1\n"})
        (project / f".git/hooks/{name}").chmod(0o755)
    project.git("config", "commit.gpgsign", "true")
    project.init()
    assert project.verdict(90) == ("keep", "better") and not (tmp_path / "ran").exists()


def test_line_endings_and_private_modes_come_back_as_they_were(project):
    project.commit({".gitattributes": "src/other text eol=crlf\n"})
    (project / "src/other").unlink()
    project.git("checkout", "--", ".")
    (project / "src/other").chmod(0o600)
    project.init()
    assert project.verdict({"src/other": "changed\r\n"}) == ("discard", "tie")
    assert (project / "src/other").read_bytes() == b"fine\r\n" and (
        project / "src/other"
    ).stat().st_mode & 0o777 == 0o600


def test_a_stale_index_lock_is_named_and_left(session):
    (session / ".git/index.lock").touch()
    assert "index.lock" in session.refusal({"src/value": 90})
    (session / ".git/index.lock").unlink()
    assert session.verdict({}) == ("keep", "better")


def test_an_index_lock_that_appears_meanwhile_delays_the_keep_but_loses_nothing(project):
    project.init("--checks", f"! grep -q 90 src/value || touch {project.path}/.git/index.lock")
    project.write({"src/value": 90})
    assert "next command finishes" in project.call("run", "an idea", code=2)
    (project / ".git/index.lock").unlink()
    project.call("on")
    assert project.status()["best"] == 90 and len(project.runs()) == 2 and project.git("status", "--porcelain") == ""


def test_a_commit_by_the_user_is_taken_in_and_never_rewritten(session):
    session.attempt(90)
    session.commit({"src/value": "70\n"}, "my own speed-up")
    theirs = session.git("rev-parse", "HEAD")
    assert "arstate on" in session.refusal({"src/other": "edit"})
    session.call("discard")
    assert "my own speed-up" in session.call("on")
    assert session.verdict(80) == ("discard", "worse") and session.verdict(60) == ("keep", "better")
    assert session.git("rev-parse", "HEAD^") == theirs and "my own speed-up" in session.call("finalize")


def test_a_commit_during_the_measurement_makes_it_void(project):
    commit = (
        f"git -C {project.path} -c user.name=u -c user.email=u@example.invalid commit -q --allow-empty -m meanwhile"
    )
    project.init("--checks", f"! grep -q 90 src/value || {commit}")
    assert project.verdict(90) == ("discard", "void")
    assert project.git("log", "-1", "--format=%s") == "meanwhile" and project.read("src/value") == "90\n"


def test_another_branch_a_merge_and_a_submodule_are_refused(project, tmp_path):
    library = Project.create(tmp_path / "library", {"code": "old"})
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.path), "src/library")
    project.commit()
    project.init("--checks", "touch src/library/litter")
    assert "submodule" in project.refusal({"src/library/code": "new"})
    project.write({"src/library/code": "old", ".git/MERGE_HEAD": project.git("rev-parse", "HEAD")})
    assert "merge is in progress" in project.refusal({"src/value": 90})
    (project / ".git/MERGE_HEAD").unlink()
    project.git("switch", "-q", "main")
    assert "git switch autoresearch/" in project.refusal({})


def test_a_session_is_rebuilt_after_git_clean(project):
    project.write({"autoresearch.sh": FILES["bench.sh"], "autoresearch.md": "the objective"})
    project.init("--command", "sh autoresearch.sh")
    project.attempt(90, description="long " * 9000)
    project.attempt(95)
    project.call("note", "a lesson")
    names = ("autoresearch.jsonl", "autoresearch.sh", "autoresearch.md", "experiments/worklog.md")
    before = [project.read(name) for name in names]
    project.git("stash", "-uq")
    project.git("clean", "-fdq")
    assert [project.read(name) for name in names] == before
    project.git("clean", "-fdxq")
    assert "check --repair" in project.call("status", code=2)
    project.call("check", "--repair")
    assert [project.read(name) for name in names] == before and "a lesson" in project.call("status")
    assert project.attempt(80).items() >= {"run": 4, "status": "keep"}.items()


def test_outputs_are_neither_candidates_nor_violations(project):
    project.commit({"src/Cargo.lock": "0\n"})
    project.init("--command", "echo $$ >src/Cargo.lock; touch made-$$ src/made-$$; sh bench.sh")
    assert [project.attempt(value)["status"] for value in (90, 95, 80)] == ["keep", "discard", "keep"]
    assert committed(project) == {"src/value"}


@pytest.mark.parametrize("scope", ["src", "."])
@pytest.mark.parametrize("to", ["-o RESULTS.md", "--format markdown >RESULTS.md"])
def test_an_export_to_a_tracked_file_blocks_nothing_and_is_in_no_commit(project, scope, to):
    project.commit({"RESULTS.md": "old"})
    project.init("--scope", scope)
    for value, command in ((90, "on"), (80, "discard")):
        project.sh(f"{' '.join(ARSTATE)} dashboard {to}")
        assert project.verdict(value)[0] == "keep"
        project.call(command)
    project.call("finalize")
    assert "lower the cost" in project.read("RESULTS.md") and committed(project) == {"src/value"}


def test_an_export_is_harmless_only_as_it_was_written_and_never_over_a_protected_file(project):
    project.commit({"RESULTS.md": "old"})
    project.init()
    project.call("dashboard", "-o", "RESULTS.md")
    assert "outside the scope" in project.refusal({"RESULTS.md": "by hand", "src/value": 90})
    project.call("dashboard", "-o", "bench.sh")
    assert "bench.sh: protected" in project.refusal({})
