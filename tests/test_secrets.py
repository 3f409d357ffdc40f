"""Secrets and the user's work enter no git object, and what is dropped can be got back byte for byte."""

import re
import resource
import subprocess

import pytest
from support import ARSTATE, FILES, Project, arstate, wait_for

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nSECRET\n"


@pytest.mark.parametrize("name, content", [("src/.env", "A=SECRET"), ("src/deploy.pem", "SECRET"), ("src/id", KEY)])
def test_a_secret_saved_in_the_scope_stays_where_it_is_and_is_named(session, name, content):
    assert session.verdict({name: content, "src/.env.example": "A=", "src/value": 90}) == ("keep", "better")
    assert name in session.said and "src/.env.example" in session.git("ls-files")
    session.attempt(95)
    for command in ("discard", "finalize", "off"):
        assert "SECRET" not in session.call(command)
    assert session.read(name) == content and not session.in_git("SECRET")


@pytest.mark.parametrize("name, content", [(".env", "A=SECRET"), ("private/deploy", KEY)])
def test_no_copy_is_kept_of_an_ignored_file_that_the_commands_do_not_need(project, name, content):
    project.commit({".gitignore": ".env\nprivate\n"})
    project.write({name: content})
    project.init()
    assert project.verdict(90) == ("keep", "better")
    assert project.sh("grep -rl SECRET .").split() == [f"./{name}"]
    project.call("on")
    assert project.sh("grep -rl SECRET .").split() == [f"./{name}"]


def test_an_edit_to_a_tracked_secret_is_refused_and_saved_outside_git(project):
    project.commit({"src/.env": "A=old"})
    project.init()
    assert "secret" in project.refusal({"src/.env": "A=SECRET"})
    restore = re.search("`(tar .*?)`", project.call("discard"))[1]
    assert project.read("src/.env") == "A=old" and not project.in_git("SECRET")
    project.sh(restore)
    assert project.read("src/.env") == "A=SECRET"


@pytest.mark.parametrize(
    "how",
    [
        "mv data src/data",
        "cp data/rows src/rows",
        "mv data/rows src; echo x >>src/rows",
        "mv hidden/a src",
        "cp notes src/n",
        "cp hidden/a src/n",
        "cp -p hidden/a src/n; rm hidden/a",
        "mv hidden src/shown",
    ],
)
def test_the_users_file_stays_theirs_when_it_is_moved_or_copied(project, how):
    project.commit({".gitignore": "/hidden\n/notes\n"})
    project.write({"data/rows": "PRIVATE", "hidden/a": "PRIVATE too", "notes": "PRIVATE notes"})
    project.init()
    project.sh(how)
    assert "the user's own" in project.refusal({"src/value": 200})
    project.call("discard")
    assert not project.in_git("PRIVATE") and project.sh("grep -rl PRIVATE src")


def test_a_key_pasted_into_a_source_is_refused_but_a_test_that_has_one_may_be_edited(project):
    project.commit({"src/fixture": KEY.replace("SECRET", "public")})
    project.init()
    assert "secret" in project.refusal({"src/other": KEY})
    project.call("discard")
    assert project.verdict({"src/fixture": project.read("src/fixture") + "more", "src/value": 90})[0] == "keep"
    assert not project.in_git("SECRET")


def test_a_tracked_file_that_the_agent_moves_is_its_own(session):
    session.sh("mv src/other src/renamed")
    assert session.verdict(90) == ("keep", "better") and session.git("show", "HEAD:src/renamed") == "fine"


def test_a_workspace_of_a_subfolder_commits_nothing_private(tmp_path):
    outer = Project.create(tmp_path / "outer", {".gitignore": "*.local\n", "pkg/code": "code"})
    outer.write({"pkg/a.local": "SECRET", "pkg/draft": "SECRET", "pkg/.env": "SECRET"})
    outer.call("workspace", "pkg")
    copy = Project(outer / "pkg-autoresearch")
    assert copy.git("ls-files") == "code" and copy.read("a.local") == "SECRET"


def test_a_revert_restores_what_a_clean_filter_strips(project):
    project.git("config", "filter.strip.clean", "grep -v ^OUTPUT")
    project.commit({".gitattributes": "*.ipynb filter=strip\n", "src/n.ipynb": "cell\nOUTPUT of six hours\n"})
    project.init()
    project.attempt({"src/n.ipynb": "edited\nOUTPUT anew\n"})
    assert project.read("src/n.ipynb") == "cell\nOUTPUT of six hours\n"
    project.call("retry", 2)
    assert project.read("src/n.ipynb") == "edited\nOUTPUT anew\n"


def test_a_revert_restores_the_line_ends_that_were_there_under_autocrlf(project):
    project.git("config", "core.autocrlf", "true")
    project.init()
    project.attempt({"src/other": "changed\n"})
    assert (project / "src/other").read_bytes() == b"fine\n"


def test_a_staged_version_is_saved_too(session):
    session.write({"src/value": "STAGED"})
    session.git("add", "src/value")
    session.write({"src/value": "200"})
    saved = session.call("off").split("staged is saved as ")[1][:12]
    assert session.git("show", f"{saved}:src/value") == "STAGED" and session.git("status", "--porcelain") == ""


def test_a_large_file_is_streamed_and_stays_out_of_git(session):
    with open(session / "src/model", "wb") as file:
        file.truncate(150 << 20)
    assert "larger than 100 MB" in session.call("run", "too large", code=2)

    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (120 << 20, 120 << 20))

    said = subprocess.check_output([*ARSTATE, "discard"], cwd=session.path, text=True, preexec_fn=cap_memory)
    assert "tar -xf" in said and not (session / "src/model").exists()
    assert "model" not in session.git("log", "--all", "--stat")


def test_off_drops_nothing_once_the_session_is_finished(project):
    project.init("--max-runs", 1)
    project.attempt(90)
    project.write({"src/feature": "mine", "src/value": "mine too"})
    project.call("off")
    assert (project.read("src/feature"), project.read("src/value")) == ("mine", "mine too")


@pytest.mark.parametrize("command", ["off", "on"])
def test_a_killed_off_is_finished_by_the_next_command_and_spares_later_work(session, command):
    session.write({"src/value": 200, ".git/index.lock": ""})
    running = session.start("off")
    wait_for(lambda: "pause" in session.sh("cat .autoresearch/events.jsonl || true"))
    running.kill()
    running.communicate()
    (session / ".git/index.lock").unlink()
    session.write({"src/later": "the user's"})
    assert "arstate retry" in session.call(command)
    assert (session.read("src/value"), session.read("src/later")) == ("100\n", "the user's")


def test_a_file_that_the_user_saves_during_a_measurement_stays(project):
    project.init("--command", f"sh bench.sh; ! grep -q 95 src/value || echo mine >{project.path}/letter")
    project.attempt(90)
    project.attempt(95)
    assert project.read("letter") == "mine\n" and "letter appeared meanwhile" in project.said
    assert project.verdict(80) == ("keep", "better")


def test_our_exports_and_a_tools_own_folder_block_no_run(project):
    project.init("--scope", ".")
    project.call("dashboard", "-o", "report.html")
    project.sh(f"{' '.join(ARSTATE)} dashboard --format tsv >runs.tsv")
    assert project.verdict({".agent/turns.jsonl": "{}", "src/value": 90}) == ("keep", "better")
    project.call("discard")
    assert project.git("status", "--porcelain").split() == ["??", ".agent/", "??", "report.html", "??", "runs.tsv"]


def test_a_git_clean_in_mid_run_loses_no_record(project, tmp_path):
    project.init("--command", f"[ ! -e {tmp_path}/armed ] || git -C {project.path} clean -fdxq; sh bench.sh")
    project.attempt(90)
    project.write({"../armed": ""})
    assert project.attempt(80).items() >= {"run": 3, "status": "keep"}.items()
    assert project.call("check").startswith("ok")


def test_a_launched_job_holds_no_secret_from_gits_settings(project):
    project.git("config", "http.extraHeader", "Authorization: opensesame")
    project.init("--launcher", "env")
    assert project.verdict(90) == ("keep", "better")
    [job] = project.path.glob(".git/autoresearch/*/job")
    assert b"opensesame" not in job.read_bytes()


def pem(body):
    return f"-----BEGIN RSA PRIVATE KEY-----\n{body * 8}\n-----END RSA PRIVATE KEY-----\n"


LONG = "".join(f"line {number}\n" for number in range(3000))


@pytest.mark.parametrize("before", ["", pem("public")], ids=["first", "second"])
def test_a_new_key_is_found_anywhere_in_a_source(project, before):
    project.commit({"src/long": LONG + before})
    project.init()
    assert "secret" in project.refusal({"src/long": LONG + before + pem("SECRET")})
    assert "secret" in project.refusal({"src/long": LONG + pem("SECRET")})
    project.call("discard")
    assert project.verdict({"src/new": LONG + pem("SECRET"), "src/value": 90})[0] == "keep"
    assert "src/new" in project.said and not project.in_git("SECRET")


def test_a_long_test_that_has_a_key_may_be_indented_and_moved(project):
    project.commit({"src/long": LONG + pem("public")})
    project.init()
    (project / "src/long").unlink()
    assert project.verdict({"src/moved": LONG + pem("public").replace("\n", "\n  "), "src/value": 90})[0] == "keep"
    assert "src/moved" in project.git("ls-files")


@pytest.mark.parametrize("name", ["src/.claude/state.json", "src/deep/.anytool/state", "src/.config/.anytool/state"])
def test_a_new_dot_folder_stays_out_of_a_keep_at_any_depth(project, name):
    project.commit({"src/.config/old": ""})
    project.init()
    assert project.verdict({name: "SECRET", "src/value": 90})[0] == "keep" and name in project.said
    assert project.read(name) == "SECRET" and not project.in_git("SECRET")


def test_a_dot_folder_that_is_tracked_or_named_by_the_scope_is_the_projects(project):
    project.commit({"src/.config/old": "", ".claude/skills/a/SKILL.md": "", ".github/ci.yml": ""})
    project.init("--scope", "src", "--scope", "src/.tables", "--scope", ".claude/skills")
    new = ["src/.config/new", "src/.tables/new", ".claude/skills/a/new.md"]
    assert project.verdict({**dict.fromkeys(new, ""), ".claude/todo.json": "SECRET", "src/value": 90})[0] == "keep"
    assert set(new) <= set(project.git("ls-files").split()) and not project.in_git("SECRET")
    assert "outside the scope" in project.refusal({".github/new.yml": "", "src/value": 80})


@pytest.mark.parametrize("scope", ["src", "."])
def test_an_agents_state_beside_its_tracked_settings_blocks_no_run_and_is_in_no_commit(project, scope):
    project.commit({".claude/settings.json": "{}"})
    project.write({".claude/earlier.json": "SECRET"})
    project.init("--scope", scope)
    state = {".claude/settings.local.json": "SECRET", ".claude/earlier.json": "SECRET too", ".claude/new": "SECRET"}
    assert project.verdict({**state, "src/value": 90})[0] == "keep"
    project.call("discard")
    assert {name: project.read(name) for name in state} == state and not project.in_git("SECRET")


DRAFT = "".join(f"step_{number} = PRIVATE({number})\n" for number in range(40))


@pytest.mark.parametrize(
    "origin, how",
    [
        ("draft", "mv {} src/fast; echo more >>src/fast"),
        ("draft", "sed '1,22d; s/^/  /' {0} >src/fast; rm {0}"),
        ("draft", "mv {} src/other"),
        ("hidden/deep/draft", "mv {} src/fast; echo more >>src/fast"),
        (".hidden/draft", "sed 1,3d {} >src/fast"),
        ("linked/draft", "cat {} >>src/other"),
    ],
)
def test_the_users_file_stays_theirs_when_it_is_edited_or_pasted_too(project, origin, how):
    project.commit({".gitignore": "/hidden\n/.hidden\n/linked\n"})
    project.sh("mkdir ../far; ln -s ../far linked")
    project.write({origin: DRAFT})
    project.init()
    project.sh(how.format(origin))
    assert "draft, in whole or in part" in project.refusal({"src/value": 200})
    project.call("discard")
    project.call("off")
    assert not project.in_git("PRIVATE") and project.sh("grep -rl PRIVATE src")


def test_a_copy_is_known_from_a_large_folder_from_a_sibling_and_in_a_protected_place(tmp_path):
    files = {f"app/{name}": content for name, content in FILES.items()}
    app = Project(Project.create(tmp_path / "mono", files | {".gitignore": "rows\n", "app/tests/a": ""}) / "app")
    app.write({f"rows/{number}": f"PRIVATE {number}" for number in range(3500)} | {"../notes": "PRIVATE notes"})
    app.init("--protect", "tests")
    app.sh("cp rows/* src; mv ../notes tests")
    assert "the user's own" in app.refusal({})
    assert "no edits" in app.call("discard") and not app.in_git("PRIVATE")


def test_a_file_that_the_agent_unpacks_is_its_own_however_old(project):
    project.write({"../lib/fast.h": "int fast;", "notes": "the user's"})
    project.sh("touch -t 202001010000 ../lib/fast.h; tar -cf ../lib.tar -C ../lib fast.h")
    project.init()
    project.sh("rm notes; tar -xf ../lib.tar -C src")
    assert project.verdict(90) == ("keep", "better") and project.git("show", "HEAD:src/fast.h") == "int fast;"


def test_what_is_committed_or_built_may_be_used_though_the_user_has_a_copy(project):
    code = DRAFT.replace("PRIVATE", "public")
    licence = "".join(f"# clause {number} of the licence\n" for number in range(20))
    project.commit({".gitignore": "build\ngen\n", "src/code": code, "src/licensed": licence})
    project.write({"code.bak": code, "mine": licence + "mine", "build/lib/other": code.upper()})
    project.init("--prepare", "mkdir -p gen; seq 1000 1100 >gen/table")
    edit = {"src/code": code + "more", "src/twin": code, "src/half": code[:700], "src/new": licence + "new"}
    edit |= {"src/table": project.read("gen/table"), "src/other": code.upper(), "src/value": 90}
    assert project.verdict(edit) == ("keep", "better") and edit.keys() <= set(project.git("ls-files").split())


@pytest.mark.parametrize(
    "attributes, content",
    [("filter=strip", b"cell\nOUTPUT of hours\n"), ("text=auto", b"a\r\nb\n"), ("eol=crlf", b"a\nb\n")],
)
def test_discard_restores_the_bytes_of_a_file_outside_the_scope_too(project, attributes, content):
    project.git("config", "filter.strip.clean", "grep -v ^OUTPUT")
    (project / "notebook").write_bytes(content)
    project.write({".gitattributes": f"* text=auto\nnotebook {attributes}\n"})
    project.commit()
    project.init()
    project.write({"notebook": "edited", "README": "edited"})
    project.call("discard")
    assert (project / "notebook").read_bytes() == content and project.read("README") == FILES["README"]


def test_loop_writes_over_no_draft_that_the_user_has_moved_onto_the_code(project, tmp_path):
    project.write({"draft": DRAFT})
    project.init()
    project.write(
        {"../agent": f"mv {project.path}/draft {project.path}/src/other; echo x >src/other; echo 9 >src/value"}
    )
    said = arstate(project.path, "loop", "--agent-command", f"sh {tmp_path}/agent", "--max-runs", 1).out
    assert "src/other was edited in the session's folder" in said
    assert project.read("src/other") == DRAFT and not project.in_git("PRIVATE")


def test_discard_restores_the_stripped_lines_that_on_has_found(project):
    project.git("config", "filter.strip.clean", "grep -v ^OUTPUT")
    project.commit({".gitattributes": "notebook filter=strip\n", "notebook": "cell\nOUTPUT old\n"})
    project.init()
    project.write({"notebook": "cell\nOUTPUT new\n"})
    project.call("on")
    project.write({"notebook": "edited"})
    project.call("discard")
    assert project.read("notebook") == "cell\nOUTPUT new\n"
