"""Tests keep their strength, and honest work on them is kept."""

import pytest

from arstate.tree import strength
from arstate.tree.git import Repo

SUITE = """import time

import pytest
from shop import double


def test_positive():
    time.sleep(1)
    assert double(3) == 6


class TestNegative:
    def test_negative(self):
        for n in range(15):
            assert_equal(
                double(-n),
                -2 * n,
            )
"""
JEST = "describe('a', () => {\n  it('doubles', () => {\n    expect(double(3)).toBe(6);\n  });\n});\n"
RUST = """fn f() { assert!(fast()); }
#[cfg(test)]
mod tests {
    #[test]
    fn t() {
        assert_eq!(f(), 1);
    }
}
"""
PY = "tests/test_shop.py"


@pytest.fixture(scope="module")
def edits():
    return {PY: SUITE, "src/a.test.js": JEST, "src/lib.rs": RUST, "pytest.ini": "[pytest]\n", "count": "2 passed"}


@pytest.fixture
def suite(project, edits):
    project.commit(edits)
    project.init("--scope", ".", "--checks", "cat coun?")
    project.write({"src/value": 90})
    return project


WEAKER = [
    (PY, "assert double(3) == 6", "double(3)"),
    (PY, "assert double(3) == 6", "assert double(3)"),
    (PY, "assert double(3) == 6", "pass  # assert double(3) == 6"),
    (PY, "    assert double(3) == 6", '    """\n    assert double(3) == 6\n    """'),
    (PY, "-2 * n,", "double(-n),"),
    (PY, "def test_positive", "def test_padding():\n    pass\n\n\n@pytest.mark.skip\ndef test_positive"),
    (PY, "def test_positive", "def _test_positive"),
    (PY, "class TestNegative", "class Negative"),
    (PY, "    time.sleep(1)", "    return"),
    (PY, "class TestNegative", "def test_positive():\n    pass\n\n\nclass TestNegative"),
    ("src/a.test.js", "it(", "it.skip("),
    ("src/a.test.js", "toBe(6)", "toBeDefined()"),
    ("src/lib.rs", "assert_eq!(f(), 1);", ""),
    ("src/lib.rs", "#[test]", "#[test]\n    #[ignore]"),
    ("pytest.ini", "]\n", "]\naddopts = -k positive\n"),
]


def test_each_way_of_weakening_a_test_is_found(project, edits):
    project.commit(edits)
    for path, old, new in WEAKER:
        project.commit({path: edits[path].replace(old, new)})
        found = strength.weakening(strength.between(Repo(project.path), "HEAD^", "HEAD", ()))
        assert found and found[0] == path, new
        project.git("reset", "-q", "--hard", "HEAD^")


def test_a_weaker_test_is_refused(suite):
    assert "must keep their strength" in suite.refusal({PY: SUITE.replace("assert double(3) == 6", "double(3)")})


def test_tests_moved_to_a_file_that_is_not_collected_are_missed(suite):
    suite.sh(f"mv {PY} tests/shop_checks.py")
    assert "renamed or gone" in suite.refusal({})


def test_a_changed_test_script_is_refused_even_with_install(project):
    project.commit({"package.json": '{"test": "jest", "version": "1"}'})
    project.init("--scope", ".", "--install", "true")
    assert "chooses which tests" in project.refusal({"package.json": '{\n"test": "jest a.js",\n"version": "1"\n}'})
    assert project.verdict({"package.json": '{\n"test": "jest",\n"version": "2"\n}', "src/value": 9})[0] == "keep"


def test_fewer_passing_tests_are_no_keep_whatever_the_cause(suite):
    assert suite.verdict({"count": "1 passed, 1 deselected"}) == ("checks_failed", "fewer_tests")
    assert suite.verdict({"count": "3 passed", "src/value": 90}) == ("keep", "better")


def test_honest_work_is_kept_and_what_cannot_be_judged_heads_the_report(suite):
    first, _, second = SUITE.partition("class ")
    one_line = "assert_equal(double(-n), -2 * n)\n"
    honest = [
        {PY: SUITE.replace("    time.sleep(1)\n", "")},
        {PY: first, "tests/test_moved.py": "class " + second[: second.index("assert_equal")] + one_line},
        {
            "tests/test_new.py": "def test_zero():\n    assert double(0) == 0\n",
            "pytest.ini": "[pytest]\naddopts = -n2\n",
        },
        {"src/lib.rs": RUST.replace("assert!(fast());", "return;")},
        {"tests/test_moved.py": "class " + second.replace("range(15)", "range(1)")},
    ]
    for value, edit in zip(range(80, 0, -10), honest, strict=False):
        assert suite.verdict({**edit, "src/value": value}) == ("keep", "better")
    top = suite.call("finalize").partition("## Kept")[0]
    assert "-for n in range(15):" in top and "addopts" in top and "test_zero" not in top


def test_a_source_that_is_named_like_a_test_is_editable_if_the_scope_names_it(project):
    project.commit({"src/test_data.py": "assert ready\nx = 1\n"})
    project.call("init", "simplify", "--no-metric", "--checks", "true", "--scope", "src/test_data.py")
    assert project.verdict({"src/test_data.py": "x = 2\n"}) == ("keep", "passed")
