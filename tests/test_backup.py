from logs import PLAIN, call, contents, encode, result, write

from arstate.log import backups


def held(folder):
    return [backup.contents()[0] for backup in backups.listed(folder)]


def test_a_restore_brings_back_log_and_notes_and_can_itself_be_undone(tmp_path):
    log = write(tmp_path, *PLAIN)
    call(tmp_path, "note", "a lesson")
    assert "3 runs" in call(tmp_path, "backup")
    log.write_bytes(b"ruined")
    (tmp_path / ".autoresearch/events.jsonl").unlink()
    replaced = call(tmp_path, "backup", "--restore").split()[-1].rstrip(".")
    assert log.read_bytes() == encode(*PLAIN)
    assert "a lesson" in call(tmp_path, "dashboard", "--format", "tsv")
    assert replaced in call(tmp_path, "backup", "--list")
    call(tmp_path, "backup", "--restore", replaced)
    assert log.read_bytes() == b"ruined"


def test_runs_that_a_restore_undoes_are_marked_in_the_worklog_and_not_taken_for_lost(tmp_path):
    write(tmp_path, *PLAIN)
    call(tmp_path, "backup")
    call(tmp_path, "log", "to be undone", "--metric", 80)
    call(tmp_path, "backup", "--restore")
    assert "### Undone run 4: to be undone" in (tmp_path / "experiments/worklog.md").read_text()
    assert "to be undone" not in (tmp_path / "autoresearch-dashboard.md").read_text()
    assert "DAMAGE" not in call(tmp_path, "status")


def test_a_deleted_log_is_restored_without_git(tmp_path):
    log = write(tmp_path, *PLAIN)
    call(tmp_path, "backup")
    log.unlink()
    call(tmp_path, "backup", "--restore")
    assert log.read_bytes() == encode(*PLAIN)


def test_an_unknown_backup_is_refused(tmp_path):
    write(tmp_path, *PLAIN)
    before = contents(tmp_path)
    for name in ((), ("../../autoresearch.jsonl",)):
        assert "backup --list" in call(tmp_path, "backup", "--restore", *name, code=2)
    assert contents(tmp_path) == before


def test_automatic_backups_rotate_and_push_out_no_other(tmp_path):
    log = write(tmp_path, *PLAIN)
    lasting = [backups.save(tmp_path), backups.save(tmp_path, "replaced"), backups.save(tmp_path, "repair")]
    for run in range(4, 30):
        write(tmp_path, log.read_bytes(), result(run, 1))
        backups.save(tmp_path, "auto")
    assert backups.listed(tmp_path)[:3] == lasting
    assert len(backups.listed(tmp_path)) == 3 + backups.ROTATED["auto"]
    assert held(tmp_path)[-1] == log.read_bytes()


def test_rotation_spares_the_only_copy_of_lost_runs(tmp_path):
    write(tmp_path, *PLAIN)
    backups.save(tmp_path, "auto")
    write(tmp_path, PLAIN[0])
    for _ in range(20):
        backups.save(tmp_path, "auto")
    assert held(tmp_path) == [encode(*PLAIN)] + [encode(PLAIN[0])] * backups.ROTATED["auto"]
