import os
import signal

import pytest
from support import Project

FOREIGN = ("GIT_", "XDG_", "CLAUDE", "CODEX", "OPENCODE", "ANTHROPIC", "OPENAI", "PYTHON", "NO_COLOR", "COLUMNS")
FOREIGN += ("AUTORESEARCH_CONVERSATION", "AUTORESEARCH_LOOP", "AUTORESEARCH_OUT")

# A shell starts background jobs with SIGINT ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def private_home(request, tmp_path_factory, monkeypatch):
    """No test sees the real home, git's settings or the variables of a host that started pytest."""
    if request.node.get_closest_marker("slow") is None:  # installing needs pip's settings, and passes its own HOME on
        monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    for name in list(os.environ):
        if name.startswith(FOREIGN):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture
def project(tmp_path):
    """A repository whose exact metric is the number in src/value, and no session yet."""
    return Project.create(tmp_path / "project")


@pytest.fixture
def session(project):
    project.init()
    return project
