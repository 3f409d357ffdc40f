from pathlib import Path

from logs import PLAIN, contents, encode, result, write
from support import arstate

from arstate.log import backups


def held(folder):
    return [Path(backups.path(folder, name)).read_bytes() for name in backups.names(folder)]


def test_a_restore_brings_back_log_and_notes_and_can_itself_be_undone(tmp_path):
    log = write(tmp_path, *PLAIN)
    arstate(tmp_path, "note", "a lesson")
    assert "3 runs" in arstate(tmp_path, "backup").out
    log.write_bytes(b"ruined")
    (tmp_path / ".autoresearch/events.jsonl").unlink()
    replaced = arstate(tmp_path, "backup", "--restore").out.split()[-1].rstrip(".")
    assert log.read_bytes() == encode(*PLAIN)
    assert "a lesson" in arstate(tmp_path, "dashboard", "--format", "tsv").out
    assert replaced in arstate(tmp_path, "backup", "--list").out
    assert arstate(tmp_path, "backup", "--restore", replaced).returncode == 0
    assert log.read_bytes() == b"ruined"


def test_a_deleted_log_is_restored_without_git(tmp_path):
    log = write(tmp_path, *PLAIN)
    arstate(tmp_path, "backup")
    log.unlink()
    assert arstate(tmp_path, "backup", "--restore").returncode == 0
    assert log.read_bytes() == encode(*PLAIN)


def test_an_unknown_backup_is_refused(tmp_path):
    write(tmp_path, *PLAIN)
    before = contents(tmp_path)
    for name in ((), ("../../autoresearch.jsonl",)):
        done = arstate(tmp_path, "backup", "--restore", *name)
        assert done.returncode == 2 and "backup --list" in done.out
    assert contents(tmp_path) == before


def test_automatic_backups_rotate_and_push_out_no_other(tmp_path):
    log = write(tmp_path, *PLAIN)
    lasting = [backups.save(tmp_path), backups.save(tmp_path, "replaced"), backups.save(tmp_path, "repair")]
    for run in range(4, 30):
        write(tmp_path, log.read_bytes(), result(run, 1))
        backups.save(tmp_path, "auto")
    assert backups.names(tmp_path)[:3] == lasting
    assert len(backups.names(tmp_path)) == 3 + backups.ROTATED["auto"]
    assert held(tmp_path)[-1] == log.read_bytes()


def test_rotation_spares_the_only_copy_of_lost_runs(tmp_path):
    write(tmp_path, *PLAIN)
    backups.save(tmp_path, "auto")
    write(tmp_path, PLAIN[0])
    for _ in range(20):
        backups.save(tmp_path, "auto")
    assert held(tmp_path) == [encode(*PLAIN)] + [encode(PLAIN[0])] * backups.ROTATED["auto"]
