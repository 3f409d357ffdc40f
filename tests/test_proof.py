"""The fresh checkout sees nothing that the agent has made outside the commit."""

import venv

import pytest

FINDER = """import importlib.machinery, importlib.util, sys
MAPPING = {{'shop': '{folder}'}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
        if name.rpartition('.')[0] in MAPPING:
            return importlib.machinery.PathFinder.find_spec(name, [MAPPING[name.rpartition('.')[0]]])
sys.meta_path.append(Finder)
"""


@pytest.fixture
def site(project):
    """The site-packages of the project's own environment."""
    project.commit({".gitignore": ".venv\nbuild/\n", "src/shop/__init__.py": ""})
    venv.create(project / ".venv", symlinks=True)
    return next((project / ".venv").glob("lib/*/site-packages"))


@pytest.mark.parametrize("how", ["path", "finder", "PYTHONPATH"])
def test_no_import_falls_through_to_the_projects_folder(project, site, monkeypatch, how):
    if how == "path":
        (site / "shop.pth").write_text(str(project / "src"))
    elif how == "finder":  # as setuptools writes it
        (site / "__editable___shop_finder.py").write_text(FINDER.format(folder=project / "src/shop"))
        (site / "shop.pth").write_text("import __editable___shop_finder")
    else:
        monkeypatch.setenv("PYTHONPATH", str(project / "src"))
    project.init("--checks", ".venv/bin/python -c 'import shop'")
    folder, module = ("src/shop/build", "shop.build") if how == "finder" else ("src/build", "build")
    edit = {f"{folder}/fast.py": "", "src/shop/__init__.py": f"__import__('{module}.fa' + 'st')", "src/value": 90}
    assert project.verdict(edit) == ("checks_failed", "incomplete")
    honest = {"src/shop/quick.py": "", "src/shop/__init__.py": "import shop.quick", "src/value": 90}
    assert project.attempt(honest).items() >= {"status": "keep", "proof": "checkout"}.items()


def test_the_projects_own_sitecustomize_still_runs_in_the_checkout(project, site):
    (site / "shop.pth").write_text(f"import sys; sys.path.insert(0, {str(project / 'src')!r})\n{project / 'src'}")
    project.commit({"src/sitecustomize.py": "MARK = 1"})
    project.init("--checks", ".venv/bin/python -c 'import sys; sys.modules[\"sitecustomize\"].MARK'")
    assert project.attempt(90)["proof"] == "checkout"


@pytest.mark.parametrize("settings", ["src/local.sh", "conf/local.sh", ".env"])
def test_the_proof_has_an_ignored_input_as_init_found_it(project, settings):
    project.commit({".gitignore": "local.sh\n.env\n", "src/code": f"set -u; . ./{settings}; echo $A\n"})
    project.write({settings: "A=1\n"})
    project.init("--checks", "sh src/code")
    edit = {"src/code": project.read("src/code") + "echo $B\n", "src/value": 90}
    assert project.verdict({**edit, settings: "A=1\nB=2\n"}) == ("checks_failed", "incomplete")
    assert f"the ignored {settings} has changed" in project.said
    assert project.verdict(95) == ("keep", "better")
    project.call("on")
    assert project.attempt(edit).items() >= {"status": "keep", "proof": "checkout"}.items()


def test_a_gain_that_needs_the_edit_to_an_ignored_input_is_not_kept(project):
    project.commit({".gitignore": "local.sh\n", "src/code": ". ./local.sh; echo 100", "bench.sh": "sh src/code"})
    project.write({"local.sh": "A=1"})
    project.init()
    assert project.verdict({"local.sh": "B=50", "src/code": ". ./local.sh; echo ${B:-100}"}) == ("discard", "tie")


def test_a_new_file_in_an_ignored_folder_does_not_reach_the_proof(project):
    project.commit({".gitignore": "data/\n", "src/code": "test -s data/input"})
    project.write({"data/input": "1"})
    project.init("--checks", "sh src/code")
    edit = {"data/table": "1", "src/code": "test -s data/table", "src/value": 90}
    assert project.verdict(edit) == ("checks_failed", "incomplete")


@pytest.mark.parametrize("files", [1, 300])
def test_ignored_data_that_grows_costs_no_true_gain(project, files):
    project.commit({".gitignore": "data/\n", "bench.sh": "expr $(cat src/value) '*' $(cat data/* | wc -l)"})
    project.write({f"data/{number}": "" for number in range(files)} | {"data/one": "\n"})
    project.init()
    record = project.attempt({"data/two": "\n", "src/value": 90})
    assert record.items() >= {"status": "keep", "metric": 180, "proof": "checkout"}.items()


def test_what_install_writes_reaches_the_proof(project):
    install = "mkdir -p vendor; cp composer.json vendor/$(cat composer.json); cp composer.json vendor/all"
    project.commit({".gitignore": "vendor/\n", "composer.json": "one", "install.sh": install})
    checks = "cmp composer.json vendor/all && test -e vendor/$(cat composer.json)"
    project.init("--install", "sh install.sh", "--checks", checks, "--scope", "src", "--scope", "composer.json")
    record = project.attempt({"composer.json": "two", "src/value": 90})
    assert record.items() >= {"status": "keep", "proof": "checkout"}.items()


def test_a_keep_may_not_lean_on_a_file_of_the_users_that_the_baseline_does_without(project):
    project.commit({"src/code": "true"})
    project.write({"scratch.sh": "true"})
    project.init("--checks", "sh src/code")
    assert project.verdict({"src/code": "sh scratch.sh", "src/value": 90}) == ("checks_failed", "incomplete")
    assert project.attempt(90).items() >= {"status": "keep", "proof": "checkout"}.items()


def test_the_users_files_that_the_baseline_needs_reach_the_proof(project):
    project.write({"fixture": "1"})
    project.init("--checks", "test -s fixtur?")
    assert project.attempt(90).items() >= {"status": "keep", "proof": "checkout"}.items()


def test_the_users_untracked_tests_still_hold_a_winner_to_them(project):
    project.commit(
        {"cases/one": "true", "check.sh": "for c in cases/*; do sh $c || exit; done; echo $(ls cases | wc -l) passed"}
    )
    project.write({"cases/two": "grep -q fine src/other"})
    project.init()
    assert project.verdict({"src/other": "wrong", "src/value": 90}) == ("checks_failed", "checks")
    assert project.attempt(90).items() >= {"status": "keep", "proof": "checkout", "tests": 2}.items()


@pytest.mark.parametrize("repairs", [True, False])
def test_an_edit_inside_an_installed_package_earns_no_keep(project, repairs):
    install = "mkdir -p node_modules/dep; echo slow >node_modules/dep/index.js"
    install = f"{install if repairs else f'[ -e node_modules ] || ({install})'}; touch node_modules/.package-lock.json"
    project.commit({".gitignore": "node_modules\n", "package.json": "{}", "install.sh": install, "src/other": "slow"})
    project.init("--install", "sh install.sh", "--checks", "grep -qf src/othe? node_modules/dep/index.js")
    edit = {"node_modules/dep/index.js": "slow\nfast\n", "src/other": "fast", "src/value": 90}
    assert project.verdict(edit) == ("discard", "void") and "node_modules/dep/index.js was edited" in project.said
    if repairs:
        assert project.verdict({}) == ("checks_failed", "checks")
        assert [project.sh(f"tar -xOf {run['set_aside']}") for run in project.runs() if "set_aside" in run] == [
            "slow\nfast"
        ]
    else:
        assert project.verdict({}) == ("discard", "void")
        project.sh("rm -r node_modules; sh install.sh")
    assert project.verdict({"src/other": "slow", "src/value": 90}) == ("keep", "better")


def test_an_edit_in_site_packages_earns_no_keep_until_the_user_takes_it_in(project, site):
    project.write({site / "dep.py": "", site / "dep-1.dist-info/RECORD": "dep.py,,\n"})
    project.init()
    assert project.verdict({site / "downloaded.bin": "a cache", "src/value": 95}) == ("keep", "better")
    assert project.verdict({site / "dep.py": "fast = 1", "src/value": 90}) == ("discard", "void")
    project.call("discard")
    project.call("on")
    assert project.verdict(90) == ("keep", "better")


def test_what_the_build_generates_inside_a_package_is_no_edit(project):
    project.commit({".gitignore": "node_modules\n"})
    project.write({"node_modules/client/index.js": ""})
    project.init("--prepare", "cp src/value node_modules/client/index.j?")
    assert [project.attempt(value)["status"] for value in (110, 90, 80)] == ["discard", "keep", "keep"]
