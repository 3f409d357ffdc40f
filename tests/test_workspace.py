"""Working on a copy, and bringing the best back."""

import pytest
from support import FILES, Project, arstate


def contents(project):
    return {
        str(p.relative_to(project.path)): p.read_bytes()
        for p in project.path.rglob("*")
        if p.is_file() and ".git" not in p.parts
    }


@pytest.fixture(params=["repository", "plain folder", "subfolder"])
def original(request, tmp_path):
    files = {**FILES, "src/gone": "old", "src/windows": "a\r\n"}
    if request.param == "repository":
        return Project.create(tmp_path / "app", files)
    if request.param == "subfolder":
        Project.create(tmp_path, {f"app/{name}": content for name, content in files.items()})
    Project(tmp_path / "app").write(files)
    return Project(tmp_path / "app")


def improved(original):
    assert str(original.path) + "-autoresearch" in original.call("workspace", ".")
    copy = Project(f"{original.path}-autoresearch")
    copy.init()
    (copy / "src/gone").unlink()
    assert copy.verdict({"src/value": "90\n", "src/new/file": "new", "src/windows": "b\r\n"})[0] == "keep"
    return copy


def test_the_original_is_untouched_until_apply_which_backs_it_up(original):
    before = contents(original)
    copy = improved(original)
    copy.call("finalize")
    assert contents(original) == before
    original.write({"README": "the user kept working"})
    backup = Project(copy.call("finalize", "--apply").rpartition("Backup: ")[2].strip())
    changes = {
        "src/value": b"90\n",
        "src/new/file": b"new",
        "src/windows": b"b\r\n",
        "README": b"the user kept working",
    }
    assert contents(original) == {name: data for name, data in (before | changes).items() if name != "src/gone"}
    assert contents(backup) == {name: before[name] for name in ("src/value", "src/gone", "src/windows")}
    copy.attempt(80)
    copy.call("finalize", "--apply")
    assert original.read("src/value") == "80\n"


@pytest.mark.parametrize("name", ["src/value", "src/gone", "src/new/file", "src/new", "src/new/file/inner"])
def test_apply_refuses_where_the_original_has_changed(original, name):
    copy = improved(original)
    original.write({name: "the user's"})
    before = contents(original)
    assert "changed in the meantime" in copy.call("finalize", "--apply", code=2) and contents(original) == before


def test_a_repositorys_workspace_says_what_it_lacks(project):
    project.commit({".gitignore": "node_modules/\n"})
    project.write({"node_modules/x": "", "README": "edited"})
    said = project.call("workspace", ".")
    assert "node_modules/" in said and "README" in said and project.git("branch", "--show-current") == "main"
    assert "exists already" in project.call("workspace", ".", code=2)


def test_the_copy_of_an_installed_skill_is_no_second_skill(tmp_path):
    Project(tmp_path / ".claude/skills/mine").write({"SKILL.md": "text"})
    assert arstate(tmp_path, "workspace", ".claude/skills/mine").returncode == 0
    assert (tmp_path / "mine-autoresearch/SKILL.md").exists()


def test_apply_needs_a_workspace(session):
    assert "no workspace" in session.call("finalize", "--apply", code=2)
