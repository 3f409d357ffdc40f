"""Sessions with no metric: a fix is proven, and a refactoring leaves the tests alone."""

import shlex
import shutil
import sys

import pytest
from support import ROOT, Project

TEST = "import unittest\nimport inventory\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        assert {}\n"
SHOWS = TEST.format("inventory.pages(['a'], 2) == [['a']]")


@pytest.fixture
def shop(tmp_path):
    shop = Project.create(shutil.copytree(ROOT / "examples/inventory", tmp_path / "shop"), {})
    checks = f"{shlex.quote(sys.executable)} -m unittest discover -s tests"
    shop.call("init", "find bugs", "--no-metric", "--checks", checks, "--scope", ".")
    shop.fix = {"inventory.py": shop.read("inventory.py").replace("len(names) // size", "-(-len(names) // size)")}
    return shop


def test_a_fix_whose_test_fails_without_it_is_kept(shop):
    assert shop.verdict({**shop.fix, "tests/test_new.py": SHOWS}, "--proves", "tests/test_new.py") == ("keep", "proven")
    assert shop.git("show", "--name-only", "--format=").split() == ["inventory.py", "tests/test_new.py"]
    assert shop.status().items() >= {"metric": None, "best": None, "kept": 2}.items()
    assert "1 change kept" in shop.call("finalize") and "proven" in shop.call("dashboard")
    shop.call("check")


def test_a_fix_whose_test_passes_without_it_is_not(shop):
    edits = {**shop.fix, "tests/test_new.py": TEST.format("inventory.pages([], 2) == []")}
    assert shop.verdict(edits, "--proves", "tests/test_new.py") == ("discard", "unproven")
    assert shop.git("status", "--porcelain", "--", "inventory.py", "tests/test_new.py") == ""


def test_a_fix_that_does_not_pass_its_test_fails_the_checks(shop):
    edits = {"inventory.py": shop.read("inventory.py") + "# fixed\n", "tests/test_new.py": SHOWS}
    assert shop.verdict(edits, "--proves", "tests/test_new.py")[0] == "checks_failed"


def test_a_fix_may_add_to_a_test_file_but_not_weaken_it(shop):
    name = "tests/test_inventory.py"
    old = shop.read(name)
    weakened = old.replace("500", "total({'tea': 250}, {'tea': 2})") + SHOWS
    assert "assertion is changed" in shop.refusal({**shop.fix, name: weakened}, "--proves", name)
    added = old.replace("import Inventory,", "import Inventory, Inventory as Shop,") + SHOWS
    assert shop.verdict({name: added}, "--proves", name) == ("keep", "proven")


def test_a_proof_needs_both_a_test_and_a_fix(shop):
    assert "no new test" in shop.refusal(shop.fix, "--proves", "tests/test_new.py")
    shop.call("discard")
    assert "no fix" in shop.refusal({"tests/test_new.py": SHOWS}, "--proves", "tests/test_new.py")


def test_a_refactoring_is_decided_by_the_checks_and_cannot_touch_the_tests(shop):
    code = shop.read("inventory.py")
    assert shop.verdict({"inventory.py": code.replace("amount = amount +", "amount +=")}) == ("keep", "passed")
    assert shop.verdict({"inventory.py": code.replace("price * count", "price")})[0] == "checks_failed"
    tests = shop.read("tests/test_inventory.py")
    assert "only add to tests" in shop.refusal(
        {"tests/test_inventory.py": tests.replace("Inventory()", "Inventory({})")}
    )


def test_a_test_that_fails_only_by_an_import_proves_nothing(shop):
    edits = {
        "inventory.py": shop.read("inventory.py") + "FIXED = 1\n",
        "tests/test_new.py": "from inventory import FIXED",
    }
    assert shop.verdict(edits, "--proves", "tests/test_new.py") == ("discard", "unproven") and "Import" in shop.said


def test_a_new_test_may_be_added_on_its_own(shop):
    assert shop.verdict({"tests/test_new.py": TEST.format("inventory.pages([], 2) == []")}) == ("keep", "passed")


def test_a_new_test_may_go_among_protected_ones(shop):
    shop.call("init", "tests protected", "--protect", "tests")
    assert shop.verdict({**shop.fix, "tests/test_new.py": SHOWS}, "--proves", "tests/test_new.py") == ("keep", "proven")
