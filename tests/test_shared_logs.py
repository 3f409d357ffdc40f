"""Public logs with known answers. They are not in the repository, so these tests are skipped without them."""

import json
import shutil

import pytest
from support import ROOT, arstate

LOGS = ROOT.parent / "shared/data/logs"
if not (LOGS / "expected.json").exists():
    pytest.skip("the public logs are not beside this checkout", allow_module_level=True)

EXPECTED = json.loads((LOGS / "expected.json").read_text())
WORDS = {
    "no config header": "no config header",
    "run number absent": "run number is absent",
    "run number gap": "gap in the run numbers",
    "run number goes back": "goes back",
    "run number repeated": "is repeated",
    "segment disagrees with headers": "the segment is given as",
    "status unknown or absent": "the status is",
}


def figures(folder):
    status = json.loads(arstate(folder, "status", "--json").stdout)
    return {"runs": status["total_runs"], **{key: status[key] for key in ("direction", "metric", "best")}}


@pytest.mark.parametrize("name", sorted(path.name for path in LOGS.glob("*.jsonl")))
def test_a_public_log_opens_and_its_repair_changes_no_figure(tmp_path, name):
    shutil.copy(LOGS / name, tmp_path / "autoresearch.jsonl")
    before, checked = figures(tmp_path), arstate(tmp_path, "check")
    if expected := EXPECTED.get(name):
        assert before == {key: expected[key] for key in before}
        assert {fault for fault, words in WORDS.items() if words in checked.out} == set(expected["faults"])
        assert checked.returncode == bool(expected["faults"])
    for form in ("text", "html"):
        assert arstate(tmp_path, "dashboard", "--format", form).returncode == 0
    assert arstate(tmp_path, "check", "--repair").returncode == 0
    assert figures(tmp_path) == before


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".tsv") or EXPECTED[name]["direction"]])
def test_a_public_log_is_imported_and_no_direction_is_guessed(tmp_path, name):
    expected, done = EXPECTED[name], arstate(tmp_path, "import", LOGS / name)
    if expected["direction"] is None:
        assert done.returncode == 2 and "--direction" in done.out
        assert arstate(tmp_path, "import", LOGS / name, "--direction", "lower").returncode == 0
    known = {key: value for key, value in expected.items() if value is not None and key != "faults"}
    assert known.items() <= figures(tmp_path).items()
    assert arstate(tmp_path, "check").returncode == 0
