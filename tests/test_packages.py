"""A keep works with the packages that its manifests name, whatever was installed by hand."""

import json
import shlex
import sys
import zipfile

import pytest

PIP = f"{sys.executable} -m pip --python .venv/bin/python install -q"


@pytest.fixture
def pip_project(project, tmp_path, monkeypatch):
    """Its checks import `my_dep`. The packages are local wheels."""
    for name, version in (("my_dep", "1.0"), ("my_dep", "2.0"), ("tool", "1.0"), ("tool", "2.0")):
        info = f"{name}-{version}.dist-info"
        content = {
            f"{name}.py": "",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        with zipfile.ZipFile(tmp_path / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path, text in content.items():
                wheel.writestr(path, text)
            wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in (*content, f"{info}/RECORD")))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    checks = ".venv/bin/python -c 'import my_dep'"
    project.commit({".gitignore": ".venv\n", "requirements.txt": "My-Dep==1.0\n", "check.sh": checks})
    project.sh(f"{sys.executable} -m venv --without-pip .venv && {PIP} my_dep==1.0 tool==1.0")
    return project


def test_a_dependency_upgraded_by_hand_is_refused_and_a_tool_is_not(pip_project):
    pip_project.init()
    pip_project.sh(f"{PIP} -U my_dep tool")
    said = pip_project.refusal({"src/value": 90})
    assert "my_dep is 2.0 and was 1.0" in said and "tool" not in said
    pip_project.sh(f"{PIP} my_dep==1.0")
    assert pip_project.verdict({}) == ("keep", "better")


@pytest.mark.slow
def test_the_suggested_installer_removes_what_the_manifest_drops(pip_project):
    pip_project.init("--scope", "src", "--scope", "requirements.txt")
    said = pip_project.refusal({"requirements.txt": "tool\n", "src/value": 90})
    pip_project.call(*shlex.split(said.split("`")[-2])[1:])
    assert pip_project.verdict({})[0] == "checks_failed"
    assert pip_project.verdict({"requirements.txt": "my-dep==2.0\n", "src/value": 90})[0] == "keep"


@pytest.mark.parametrize(
    "files, manifest, line",
    [
        (["env/pyvenv.cfg", "package.json"], "requirements.txt", "'python3 -m venv --clear env && env/bin/pip install"),
        (["uv.lock", "package.json"], "pyproject.toml", "'uv sync --locked'"),
        ([], "requirements.txt", "CMD"),
        (["yarn.lock"], "package.json", "CMD"),
    ],
)
def test_an_installer_is_suggested_only_where_it_is_sure_to_work(project, files, manifest, line):
    project.commit({".gitignore": "env/\n", manifest: ""})
    project.write(dict.fromkeys(files, ""))
    project.init("--scope", ".")
    assert f"--install {line}" in project.refusal({manifest: "changed"})


def test_a_node_package_may_change_only_to_the_manifests_version_or_by_the_user(project):
    def version(number):
        return {"node_modules/@my/dep/package.json": json.dumps({"version": number})}

    project.commit({".gitignore": "node_modules\n", "package.json": '{"dependencies": {"@my/dep": "^1.1.0"}}'})
    project.write(version("1.0.0"))
    project.init()
    assert project.verdict({**version("1.1.0"), "src/value": 90}) == ("keep", "better")
    assert "@my/dep is 2.0.0" in project.refusal({**version("2.0.0"), "src/value": 80})
    project.call("discard")
    project.call("on")
    assert project.verdict(80) == ("keep", "better")
