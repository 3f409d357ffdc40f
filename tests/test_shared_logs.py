"""Public logs with known answers. They are not in the repository, so these tests are skipped without them."""

import json
import shutil

import pytest
from logs import call
from support import ROOT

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
    status = json.loads(call(folder, "status", "--json"))
    return {"runs": status["total_runs"], **{key: status[key] for key in ("direction", "metric", "best")}}


@pytest.mark.parametrize("name", sorted(path.name for path in LOGS.glob("*.jsonl")))
def test_a_public_log_opens_and_its_repair_changes_no_figure(tmp_path, name):
    shutil.copy(LOGS / name, tmp_path / "autoresearch.jsonl")
    before = figures(tmp_path)
    if expected := EXPECTED.get(name):
        assert before == {key: expected[key] for key in before}
        checked = call(tmp_path, "check", code=1 if expected["faults"] else 0)
        assert {fault for fault, words in WORDS.items() if words in checked} == set(expected["faults"])
    for form in ("text", "html"):
        call(tmp_path, "dashboard", "--format", form)
    call(tmp_path, "check", "--repair")
    assert figures(tmp_path) == before


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".tsv") or EXPECTED[name]["direction"]])
def test_a_public_log_is_imported_and_no_direction_is_guessed(tmp_path, name):
    expected = EXPECTED[name]
    if expected["direction"] is None:
        assert "--direction" in call(tmp_path, "import", LOGS / name, code=2)
        call(tmp_path, "import", LOGS / name, "--direction", "lower")
    else:
        call(tmp_path, "import", LOGS / name)
    known = {key: value for key, value in expected.items() if value is not None and key != "faults"}
    assert known.items() <= figures(tmp_path).items()
    call(tmp_path, "check")
