import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, arstate

from arstate import __version__

ALL = ("claude", "codex", "opencode")
SKILL = "skills/autoresearch/SKILL.md"
OLDER = "---\nname: autoresearch\n---\nAnother tool's skill.\n"
THEIRS = {"model": "é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "Other": []}}


@pytest.fixture
def home():
    return Path.home()


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_install_says_what_it_wrote_can_run_twice_and_is_undone(project, home):
    said = project.call("install", *ALL)
    for config in (".claude", ".codex", ".config/opencode"):
        assert tree(home / config / "skills") == tree(ROOT / "skills")
        assert str(home / config / "skills/autoresearch") in said
    assert "type: /autoresearch" in said and "type: $autoresearch" in said and "codex -p autoresearch" in said
    once = tree(home)
    assert "wrote" not in project.call("install", *ALL) and tree(home) == once
    project.call("uninstall")
    assert tree(home) == {}
    assert project.call("uninstall").count("nothing to remove") == 3


def test_with_no_host_named_it_finds_those_that_are_there(project, home, tmp_path):
    env = {"PATH": str(tmp_path / "bin")}
    assert "arstate install claude" in project.call("install", env=env, code=2)
    write(tmp_path / "bin/codex", "").chmod(0o755)
    (home / ".claude").mkdir()
    project.call("install", env=env)
    assert (home / ".codex" / SKILL).exists() and (home / ".claude" / SKILL).exists()
    assert not (home / ".config").exists()


def test_an_unknown_host_is_refused(project, home):
    assert "no host 'cursor'" in project.call("install", "claude", "cursor", code=2)
    assert tree(home) == {}


@pytest.mark.parametrize(
    "host, variable, below",
    [
        ("claude", "CLAUDE_CONFIG_DIR", ""),
        ("codex", "CODEX_HOME", ""),
        ("opencode", "OPENCODE_CONFIG_DIR", ""),
        ("opencode", "XDG_CONFIG_HOME", "opencode"),
    ],
)
def test_each_hosts_config_variable_is_honoured(project, home, tmp_path, host, variable, below):
    config = tmp_path / "my config"
    project.call("install", host, env={variable: str(config)})
    assert (config / below / SKILL).exists() and tree(home) == {}
    project.call("uninstall", host, env={variable: str(config)})
    assert tree(config) == {}


def test_a_project_install_goes_to_the_top_of_the_repository_and_names_no_path_of_this_machine(project, home):
    before = project.snapshot()
    assert arstate(project / "src", "install", *ALL, "--project").returncode == 0
    for config in (".claude", ".agents", ".opencode"):
        assert (project / config / SKILL).exists()
    assert not any(os.fsencode(project.path) in data for data in project.snapshot()[0].values())
    assert not list(home.rglob("SKILL.md"))
    project.call("uninstall", "--project")
    assert project.snapshot() == before and not (home / ".codex/autoresearch.config.toml").exists()


@pytest.mark.parametrize("host, name", [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")])
def test_the_users_settings_and_hooks_are_kept_through_a_link_and_with_their_mode(project, home, host, name):
    real = write(home / "dotfiles/settings.json", json.dumps(THEIRS))
    real.chmod(0o600)
    (home / name).parent.mkdir()
    (home / name).symlink_to(real)
    project.call("install", host)
    project.call("install", host)
    theirs, ours = json.loads(real.read_text())["hooks"]["Stop"]
    assert [theirs] == THEIRS["hooks"]["Stop"] and "arstate hook" in ours["hooks"][0]["command"]
    project.call("uninstall")
    assert json.loads((home / name).read_text()) == THEIRS and real.stat().st_mode & 0o777 == 0o600


def test_a_hook_of_the_users_beside_ours_survives_uninstall(project, home):
    project.call("install", "claude")
    path = home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]["Stop"][0]["hooks"]
    path.write_text(json.dumps(settings))
    project.call("uninstall")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": THEIRS["hooks"]["Stop"]}}


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize("text", ["{ // mine\n}", "[]", '{"hooks": []}', '{"hooks": {"Stop": [3]}}'])
def test_settings_that_cannot_be_read_are_refused_before_anything_changes(project, home, command, text):
    project.call("install", "opencode")
    path = write(home / ".codex/hooks.json", text)
    before = tree(home)
    assert f"cannot read {path}" in project.call(command, *ALL, code=2)
    assert tree(home) == before


def test_what_was_there_before_and_the_users_edits_are_moved_aside_not_lost(project, home):
    write(home / ".claude" / SKILL, OLDER)
    project.call("uninstall")
    assert (home / ".claude" / SKILL).read_text() == OLDER
    assert "moved" in project.call("install", "claude")
    write(home / ".claude/skills/autoresearch/mine.md", "My notes.")
    project.call("uninstall")
    assert tree(home / ".claude") == {}
    assert {OLDER.encode(), b"My notes."} <= set(tree(home).values())


def test_a_linked_skill_is_never_written_or_deleted_through(project, home, tmp_path):
    source = write(tmp_path / "checkout/SKILL.md", OLDER).parent
    (home / ".claude/skills").mkdir(parents=True)
    (home / ".claude/skills/autoresearch").symlink_to(source)
    project.call("install", "claude")
    project.call("uninstall")
    assert tree(source) == {"SKILL.md": OLDER.encode()}


@pytest.mark.parametrize("order", [("user", "project"), ("project", "user"), ("project", "project")])
def test_codex_never_sees_two_skills_of_one_name(project, home, tmp_path, order):
    write(home / ".agents/skills/by-another-name/SKILL.md", OLDER)
    write(project / ".codex" / SKILL, OLDER)
    if order[0] == "project":
        (home / ".agents/skills/by-another-name/SKILL.md").unlink()
    for scope in order:
        arguments = (
            (project.path, "install", "codex", "--project") if scope == "project" else (tmp_path, "install", "codex")
        )
        assert arstate(*arguments).returncode == 0
    seen = [path for root in (home, project.path) for path in root.glob(".*/skills/*/SKILL.md")]
    assert [path.read_text() for path in seen] == [(ROOT / SKILL).read_text()]


def test_a_skills_folder_that_codex_reaches_by_two_names_keeps_its_one_copy(project, home):
    project.call("install", "codex")
    (home / ".agents").mkdir()
    (home / ".agents/skills").symlink_to(home / ".codex/skills")
    assert "moved" not in project.call("install", "codex")


def test_it_says_so_when_the_hosts_shells_will_not_find_arstate(project, home, tmp_path):
    write(tmp_path / "bin/arstate", "").chmod(0o755)
    env = {"PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin", "SHELL": "/bin/sh"}
    write(home / ".profile", "PATH=/nowhere\n")
    line = project.call("install", "codex", env=env).partition("(~/.profile): ")[2]
    assert str(tmp_path / "bin") in line
    write(home / ".profile", f"PATH=/nowhere\n{line}")
    assert "note:" not in project.call("install", "codex", env=env)


def test_the_hook_command_exits_0_even_if_arstate_exits_2_or_is_gone(home):
    hooks = json.loads((ROOT / "plugins/hooks.json").read_text())["hooks"]
    (command,) = {hook["command"] for groups in hooks.values() for group in groups for hook in group["hooks"]}
    env = {"PATH": "/nowhere", "HOME": str(home)}
    assert subprocess.run(command, shell=True, env=env, capture_output=True).returncode == 0
    write(home / ".local/bin/arstate", "#!/bin/sh\necho called; exit 2\n").chmod(0o755)
    assert subprocess.check_output(command, shell=True, env=env) == b"called\n"


def test_the_scripts_pass_over_a_python3_that_is_too_old(tmp_path):
    def find(**env):
        argv = [ROOT / "scripts/find-python.sh"]
        return subprocess.run(argv, env={"PATH": str(tmp_path), **env}, capture_output=True, text=True)

    pretend = "import sys; sys.version_info = (3, 9, 6); exec(sys.argv[2])"
    write(tmp_path / "python3", f"#!/bin/sh\nexec '{sys.executable}' -c '{pretend}' \"$@\"\n").chmod(0o755)
    (tmp_path / "python3.12").symlink_to(sys.executable)
    assert find().stdout == f"{tmp_path}/python3.12\n"
    named = find(PYTHON="python3")
    assert named.returncode == 2 and "not Python 3.10" in named.stderr


def test_the_plugin_manifest_has_the_packages_version():
    assert json.loads((ROOT / ".claude-plugin/plugin.json").read_text())["version"] == __version__
