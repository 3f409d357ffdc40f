"""Each way of getting arstate, away from the checkout: it installs into the hosts and runs a whole session."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, Project

pytestmark = pytest.mark.slow

HOSTS = "claude codex opencode"
SESSION = """
export CLAUDE_CODE_SESSION_ID=packaged
arstate init 'lower the cost' --metric cost --direction lower --command 'sh bench.sh' --checks 'sh check.sh' --scope src
echo 80 >src/value; arstate run cheaper
echo 95 >src/value; arstate run dearer
echo '{"session_id": "packaged", "hook_event_name": "SessionStart", "source": "compact"}' | arstate hook >../hook.json
arstate note 'less is less'; arstate off; arstate on; arstate finalize; arstate dashboard --format html -o ../runs.html
arstate check
"""


def sh(script, cwd, env):
    done = subprocess.run(["bash", "-ec", script], cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    """The working tree as a repository of its own, so that what is not yet committed is tested too."""
    copy = Project(tmp_path / "clone")
    for name in Project(ROOT).git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    return Project.create(copy.path, {}).path


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def env(home):
    """A scratch home, and of this machine's settings only those by which pip finds its index."""
    kept = {k: v for k, v in os.environ.items() if k.upper().endswith(("_PROXY", "_CA_BUNDLE", "SSL_CERT_FILE"))}
    kept |= {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    for config in ("~/.pip/pip.conf", "~/.config/pip/pip.conf"):
        if os.path.exists(path := os.path.expanduser(config)):
            kept.setdefault("PIP_CONFIG_FILE", path)
    return {**kept, "HOME": str(home), "PATH": "/usr/bin:/bin", "SHELL": "/bin/bash", "PYTHON": sys.executable}


def assert_whole_session(project, home, env, clone):
    for config in (".claude", ".codex", ".config/opencode"):
        sh(f"diff -r '{ROOT}/skills' '{home}/{config}/skills'", home, env)
    assert (home / ".config/opencode/plugins/autoresearch-context.ts").exists()
    clone.rename(clone.with_name("gone"))
    sh(SESSION, project.path, env)
    assert [run["status"] for run in project.runs()] == ["keep", "keep", "discard"]
    assert project.git("show", "HEAD:src/value") == "80"
    context = json.loads(project.read("../hook.json"))["hookSpecificOutput"]["additionalContext"]
    assert "site-packages/arstate/packed/skills/autoresearch/SKILL.md" in context


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_wheel_and_a_git_url_install_and_run_a_session(project, clone, home, env, source):
    sh('"$PYTHON" -m venv venv', home, env)
    env["PATH"] = f"{home}/venv/bin:{env['PATH']}"
    if source == "wheel":
        sh(f"pip wheel -q --no-deps '{clone}' && pip install -q autoresearch-*.whl", home, env)
    else:
        sh(f"pip install -q 'git+{clone.as_uri()}'", home, env)
    sh(f"arstate install {HOSTS}", home, env)
    assert_whole_session(project, home, env, clone)


def test_the_install_script_reaches_the_hosts_shells_and_is_undone_but_for_the_sessions(project, clone, home, env):
    (home / ".bash_profile").write_text("export EDITOR=ed\n\n")
    for _ in range(2):
        sh(f"scripts/install.sh {HOSTS}", clone, env)
    assert (home / ".bash_profile").read_text().count(".local/bin") == 1
    for shell in ("bash -lc", "bash -ic"):  # as Codex runs a command; as a new terminal starts a host
        assert sh(f"{shell} 'command -v arstate'", home, env).strip() == str(home / ".local/bin/arstate")
    env["PATH"] = sh("bash -lc 'echo $PATH'", home, env).strip()
    assert_whole_session(project, home, env, clone)

    before = project.snapshot()
    sh(str(ROOT / "scripts/uninstall.sh"), project.path, env)
    assert project.snapshot() == before
    assert (home / ".bash_profile").read_text() == "export EDITOR=ed\n\n"
    left = {str(path.relative_to(home)) for path in home.rglob("*") if not path.is_dir()}
    assert {name for name in left if not name.startswith((".cache/", ".local/state/"))} == {".bash_profile"}
