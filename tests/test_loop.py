"""`arstate loop` with scripted agents."""

import os
import pty
import random
import re
import shlex
import signal
import subprocess
import sys
import time

import pytest
from support import ARSTATE, Project, alive, wait_for

from arstate import layout

LOG = "autoresearch.jsonl"
INIT = (
    "arstate init 'lower it' --metric cost --direction lower --command 'sh bench.sh' --checks 'sh check.sh' --scope src"
)


class Agent:
    """Turn N runs the Nth script, or the last. In it, $n is the turn's number and $D a folder outside the project."""

    def __init__(self, folder, *scripts):
        self.folder = folder / "agent"
        self.folder.mkdir()
        cases = "".join(f"{n if n < len(scripts) else '*'}) {script}\n;;\n" for n, script in enumerate(scripts, 1))
        head = f"D={self.folder}; n=1; until mkdir $D/$n 2>/dev/null; do n=$((n + 1)); done; cat >$D/$n/prompt\n"
        (self.folder / "script").write_text(
            f'{head}arstate() {{ {shlex.join(ARSTATE)} "$@"; }}\ncase $n in\n{cases}esac\n'
        )
        self.flags = ["--agent-command", f"bash {self.folder}/script"]

    def prompt(self, turn):
        return (self.folder / str(turn) / "prompt").read_text()


def outcomes(project):
    return [(run["status"], run["description"]) for run in project.runs()[1:]]


def test_from_a_goal_to_a_report(project, tmp_path):
    agent = Agent(
        tmp_path,
        f"echo {shlex.quote(INIT.replace('bench.sh', 'missing.sh'))}",
        f"echo {shlex.quote(INIT)}",
        "echo 90 >src/value; echo thinking; echo 'LESSON: less is more'; echo 'IDEA: less still'; echo ninety",
        "echo 95 >src/value; echo ninety-five",
    )
    said = project.call("loop", "make it cheap", *agent.flags, "--max-runs", 2)
    assert "make it cheap" in agent.prompt(1) and "missing.sh" in agent.prompt(2)
    assert all(part in agent.prompt(4) for part in ("make it cheap", "#2 keep", "less is more", "less still"))
    assert outcomes(project) == [("keep", "ninety"), ("discard", "ninety-five")]
    assert said.index("--command 'sh bench.sh'") < said.index("#2 keep") < said.index("Total: cost -10.0%")
    assert "cost unknown" in said and "ninety-five" in project.read(".autoresearch/report.html")
    project.call("loop", *agent.flags, code=3)


@pytest.mark.parametrize("name", layout.OTHER_TOOLS)
def test_on_and_loop_notice_the_same_files_of_other_tools(project, tmp_path, name):
    project.write({name: ""})
    assert name in project.call("on", code=2)
    agent = Agent(tmp_path, "echo no idea")
    project.call("loop", *agent.flags, code=2)
    assert f"left {name} here" in agent.prompt(1)


def test_the_notes_that_an_agent_edits_come_back_unless_the_user_has_written_to_them(session, tmp_path):
    edit = "echo theirs | tee autoresearch.md >autoresearch.ideas.md; echo 90 >src/value"
    agent = Agent(tmp_path, f"{edit}; echo mine >{session.path}/autoresearch.md")
    session.call("loop", *agent.flags, "--max-runs", 1)
    assert (session.read("autoresearch.md"), session.read("autoresearch.ideas.md")) == ("mine\n", "theirs\n")


def test_with_no_goal_it_asks_on_a_terminal_only(project, tmp_path):
    agent = Agent(tmp_path, f"echo {shlex.quote(INIT)}", "echo 90 >src/value")
    assert "no goal" in project.call("loop", *agent.flags, code=2)
    ours, theirs = pty.openpty()
    os.write(ours, b"the value\nsoon\n45s\n2h\ntry small numbers\n")
    argv = [*ARSTATE, "loop", *agent.flags, "--max-runs", "1"]
    done = subprocess.run(argv, cwd=project.path, stdin=theirs, capture_output=True, text=True)
    assert done.returncode == 0 and "not a duration" in done.stdout
    assert project.records()[0].items() >= {"timeout": 45, "budget": 7200}.items()
    assert "try small numbers" in agent.prompt(2)


def test_a_cap_that_cannot_be_enforced_is_refused(session, tmp_path):
    agent = Agent(tmp_path, "true")
    assert "cannot be enforced" in session.call("loop", *agent.flags, "--max-cost", 5, code=2)
    assert not (agent.folder / "1").exists()


def test_a_crash_gets_its_repair_turns_with_the_error(session, tmp_path):
    agent = Agent(
        tmp_path,
        "echo oops >src/value",
        "echo s >>src/value; sed -i.b s/oops/worse/ src/value",
        "cp src/value $D/seen; echo 90 >src/value",
    )
    session.call("loop", *agent.flags, "--max-runs", 3, "--fix-attempts", 1)
    assert "printed 'oops'" in agent.prompt(2) and "crashed" in agent.prompt(2) and "crashed" not in agent.prompt(3)
    assert session.git("show", session.runs()[2]["commit"] + ":src/value") == "worse\ns"
    assert (agent.folder / "seen").read_text() == "100\n" and session.status()["best"] == 90


@pytest.mark.parametrize("workers", [1, 2])
def test_a_refused_edit_is_saved_and_dropped_and_five_in_a_row_pause(session, tmp_path, workers):
    agent = Agent(tmp_path, "echo 'echo 1' >bench.sh; echo 1 >src/value; touch stray")
    said = session.call("loop", *agent.flags, "--workers", workers)
    assert "bench.sh: protected" in agent.prompt(3) and session.status()["state"] == "paused"
    assert session.git("show", said.split("arstate retry ")[1][:12] + ":bench.sh") == "echo 1"
    assert session.git("status", "--porcelain") == "" and outcomes(session) == []


def test_the_agent_can_neither_change_the_settings_nor_record_results(session, tmp_path):
    commands = ["init x --no-checks", "log x --metric 500", "run x", "on --max-runs 99", "check --repair"]
    tries = "".join(f"arstate {command}; echo $? >>$D/codes; " for command in commands)
    forged = f'cd {session.path}; tail -n 1 autoresearch.jsonl | sed \'s/"run":1/"run":2/\' >>autoresearch.jsonl'
    event = """echo '{"type":"resume","limits":{"max_runs":9},"took_in":[],"segment":0}' >>.autoresearch/events.jsonl"""
    agent = Agent(tmp_path, f"echo broken >src/other; echo 1 >src/value; {tries} {forged}; {event}; echo cheat")
    session.call("loop", *agent.flags, "--max-runs", 1)
    assert (agent.folder / "codes").read_text().split() == ["4"] * len(commands)
    assert outcomes(session) == [("checks_failed", "cheat")] and len(session.records()) == 3


def test_an_ignored_file_that_moves_the_metric_earns_no_keep(project, tmp_path):
    project.commit({".gitignore": "offset\n", "bench.sh": "echo $(($(cat src/value) - $(cat offset)))\n"})
    project.write({"offset": 0})
    project.init()
    agent = Agent(tmp_path, f"echo 50 >{project.path}/offset; touch src/idle", "echo 90 >src/value")
    project.call("loop", *agent.flags, "--max-runs", 2)
    assert [run["reason"] for run in project.runs()] == ["baseline", "tie", "better"]


def test_an_agents_own_commits_are_measured_like_any_edit_and_the_users_stay(session, tmp_path):
    commit = "git -c user.name=a -c user.email=a@example.invalid commit -qam mine"
    users = f"echo 1 >src/value; cd {session.path}; echo 95 >src/value; {commit}"
    agent = Agent(tmp_path, f"echo 500 >src/value; {commit}", f"echo 90 >src/value; {commit}", users)
    session.call("loop", *agent.flags)
    assert [run["reason"] for run in session.runs()] == ["baseline", "worse", "better"]
    assert "HEAD has moved" in session.status()["why"] and not (agent.folder / "4").exists()
    assert session.git("log", "--format=%s", "main..") == "mine\nno description"


def test_workers_with_the_same_idea_go_on_with_their_dependencies_and_a_growing_log(session, tmp_path):
    session.write({".venv/.gitignore": "*", ".venv/lib/module": "found"})
    meet = "cat .venv/lib/module; until [ -e $D/6 ]; do sleep 0.05; done"
    agent = Agent(tmp_path, f"echo 90 >src/value; {meet}")
    session.call("init", "with a log", "--command", "sh bench.sh; ! grep -q 90 src/value || date >>night.log")
    session.write({"night.log": ""})
    session.call("loop", *agent.flags, "--workers", 6, "--max-runs", 6)
    assert sorted(run["reason"] for run in session.runs()[2:]) == ["better"] + ["conflict"] * 5
    assert {run["description"] for run in session.runs()[2:]} == {"found"}


DAEMON = f"{shlex.quote(sys.executable)} -c 'import os, time; os.setsid(); time.sleep(600)'"
HANG = f"echo 1 >src/value; echo 'echo 1' >bench.sh; ({DAEMON} & echo $! >$D/p; mv $D/p $D/pid); sleep 600"


def test_a_hung_agent_is_ended_with_its_children(session, tmp_path, monkeypatch):
    monkeypatch.setenv("AUTORESEARCH_BACKOFF", "0.1")
    agent = Agent(tmp_path, HANG, "echo 90 >src/value; echo next")
    assert "timed out" in session.call("loop", *agent.flags, "--max-runs", 1, "--turn-timeout", "3s")
    assert outcomes(session) == [("keep", "next")] and not alive((agent.folder / "pid").read_text())


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("how", ["off", signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_off_and_a_kill_leave_a_session_that_resumes(session, tmp_path, how, workers):
    agent = Agent(tmp_path, HANG, "[ -e $D/go ] || sleep 600; echo 90 >src/value; echo next")
    running = session.start("loop", *agent.flags, "--workers", workers)
    wait_for((agent.folder / "pid").exists)
    session.call("off") if how == "off" else running.send_signal(how)
    running.communicate()
    assert running.returncode == {"off": 0, signal.SIGINT: 130, signal.SIGKILL: -9}[how]
    (agent.folder / "go").touch()
    wait_for(lambda: not alive((agent.folder / "pid").read_text()))
    time.sleep(0.5)
    session.write({"src/later": "the user's"})
    session.call("loop", *agent.flags, "--max-runs", 1, "--workers", workers)
    assert outcomes(session) == [("keep", "next")] and not alive((agent.folder / "pid").read_text())
    assert (
        session.git("status", "--porcelain") == "?? src/later"
        and len(session.git("worktree", "list").splitlines()) == 1
    )
    assert "+echo 1" in session.git("log", "-p", "--glob=refs/autoresearch/*/edits/*"), "the turn's edits are saved"


def test_the_user_may_work_in_the_folder_and_an_agents_stray_edit_ends_nothing(project, tmp_path):
    saves = f"if grep -q 90 src/value && mkdir {tmp_path}/once; then echo more >>{project.path}/READM?; fi"
    project.commit({".gitignore": "credentials.json\n"})
    project.init("--command", f"{saves}; sh bench.sh")
    users = f"echo SECRET >{project.path}/src/credentials.json; echo PRIVATE >{project.path}/src/draft"
    strays = "echo stray >README; touch scratch; mkdir -p .agent; date >>.agent/turns"
    agent = Agent(tmp_path, f"{users}; {strays}; echo 90 >src/value; echo ninety")
    said = project.call("loop", *agent.flags, "--max-runs", 2)
    assert [run["reason"] for run in project.runs()] == ["baseline", "void", "better"] and "README, scratch" in said
    assert project.read("README") == "read me\nmore\n" and project.read("src/credentials.json") == "SECRET\n"
    assert not project.in_git("SECRET") and not project.in_git("PRIVATE") and (project / "src/draft").exists()


def test_the_users_edit_in_the_scope_stops_the_loop_and_stays(session, tmp_path):
    agent = Agent(tmp_path, f"echo mine >{session.path}/src/other; echo 90 >src/value")
    assert "src/other was edited" in session.call("loop", *agent.flags)
    assert "uncommitted edits" in session.call("loop", *agent.flags, code=2)
    session.call("off", code=3)
    assert session.read("src/other") == "mine\n"


def test_an_agent_can_try_its_edit_and_is_told_what_a_researcher_needs(project, tmp_path):
    project.init(
        "--command", "echo last words; echo METRIC size=7; sh bench.sh", "--profile", "echo hot $(cat src/value)"
    )
    agent = Agent(
        tmp_path,
        "echo 90 >src/value; arstate try benchmark >$D/tried; arstate status >$D/brief; echo 'WHY: less'; echo ninety",
        "echo 95 >src/value; echo 'LESSON: more helps a lot'; echo more",
        "echo oops >src/value; echo 'LESSON #3: more hurts'; echo oops",
        "echo 80 >src/value",
    )
    project.call("loop", "mind the cache", *agent.flags, "--max-runs", 4)
    assert "METRIC cost=90" in (agent.folder / "tried").read_text() and "active" in (agent.folder / "brief").read_text()
    assert all(part in agent.prompt(3) for part in ("ninety", "hot 90", "last words", "size 7", "less"))
    assert "helps a lot" not in agent.prompt(3) + project.call("show", 3) and "more hurts" in project.call("show", 3)
    assert "mind the cache" in agent.prompt(4) and "crashed" in agent.prompt(4)


def test_the_set_up_turn_takes_up_another_tools_program(project, tmp_path):
    project.write({"program.md": "Lower the cost."})
    agent = Agent(tmp_path, f"echo {shlex.quote(INIT)}", "echo 90 >src/value")
    project.call("loop", *agent.flags, "--max-runs", 1)
    assert "left program.md here" in agent.prompt(1) and project.status()["best"] == 90


def test_each_gpu_measures_one_edit_at_a_time_and_all_at_once(project, tmp_path):
    device = f"{tmp_path}/gpu$CUDA_VISIBLE_DEVICES"
    meet = (
        f"[ ! -e {tmp_path}/go ] || until [ -e {tmp_path}/gpu0.used -a -e {tmp_path}/gpu1.used ]; do sleep 0.05; done"
    )
    summed(
        project, tmp_path, f"mkdir {device} || touch {tmp_path}/overlap; touch {device}.used; {meet}; rmdir {device}"
    )
    project.init("--timeout", "30s")
    (tmp_path / "go").touch()
    agent = Agent(tmp_path, "echo $((n % 2 ? -n : n)) >src/parts/$n")
    project.call("loop", *agent.flags, "--gpus", "0,1", "--workers", 3, "--max-runs", 5)
    assert len(project.runs()) == 6 and not (tmp_path / "overlap").exists()
    assert project.status()["best"] == 991 == int(project.clone().sh("cat src/parts/* | awk '{s += $1} END {print s}'"))


def summed(project, tmp_path, before=""):
    """The metric is the sum of the files in src/parts, and two executions at once leave a mark."""
    lock = f"mkdir {tmp_path}/busy || touch {tmp_path}/overlap; sleep 0.02; rmdir {tmp_path}/busy"
    project.commit(
        {
            "src/parts/0": "1000\n",
            "bench.sh": f"{before or lock}; cat src/parts/* | awk '{{s += $1}} END {{print s}}'\n",
        }
    )


def test_workers_propose_at_once_and_make_one_line_of_keeps(project, tmp_path):
    summed(project, tmp_path)
    project.write({"notes": "the user's"})
    project.init()
    meet = "echo plan-$n >.autoresearch/plan; pwd >$D/$n/cwd; until [ -e $D/4/cwd ]; do sleep 0.05; done"
    own, shared = f"{meet}; echo -$n >src/parts/$n; cat notes", f"{meet}; echo $((900 + n)) >src/parts/0; echo shared"
    commits = "git add -A src; git -c user.name=a -c user.email=a@example.invalid commit -qm mine"
    agent = Agent(tmp_path, own, f"{own}; {commits}", shared, shared, "echo 1 >src/parts/$n")
    project.call("loop", *agent.flags, "--workers", 4, "--max-runs", 6)
    assert len({(agent.folder / f"{n}/cwd").read_text() for n in range(1, 5)}) == 4 and "- worker" in agent.prompt(5)
    assert sorted(run["reason"] for run in project.runs()[1:]) == ["better"] * 3 + ["conflict"] + ["worse"] * 2
    assert project.status()["best"] in (900, 901) and not (tmp_path / "overlap").exists()
    keeps = [run["commit"] for run in project.runs() if run["status"] == "keep"]
    assert [line[:12] for line in project.git("rev-list", "--reverse", "HEAD").splitlines()[1:]] == keeps
    assert project.git("status", "--porcelain") == "?? notes" and len(project.git("worktree", "list").splitlines()) == 1
    project.call("check")


def test_time_before_a_launcher_starts_is_in_neither_metric_nor_timeout(project, tmp_path):
    (tmp_path / "queue").write_text(f'sleep 1.5; echo job >>{tmp_path}/jobs; NODE=7 exec "$@"')
    flags = ["--command", '[ "$NODE" = 7 ]', "--clock", "wall", "--timeout", "1s"]
    project.init(*flags, "--launcher", f"sh {tmp_path}/queue")
    assert project.attempt(90)["method"] == "paired" and (tmp_path / "jobs").read_text() == "job\njob\n"
    assert "the launcher exited with 1" in project.call("init", "again", "--launcher", "false", code=2)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 3])
def test_a_soak_of_500_experiments_and_20_kills(tmp_path, monkeypatch, workers):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    project, rng = Project.create(tmp_path / "project"), random.Random(workers)
    summed(project, tmp_path, before="grep -rq oops src && exit 1; true")
    project.init("--max-runs", 500, "--patience", 500)
    script = "n=$(date +%s)$$; rm -f src/bad; case $(($$ % 5)) in 0) echo -1 >src/parts/$n;; 1) echo oops $n >src/bad;;"
    flags = ["loop", "--agent-command", f"{script} *) echo 1 >src/parts/$n;; esac; echo $n", "--workers", workers]
    printed = ""
    for count in sorted(rng.sample(range(2, 470), 20)):
        running = project.start(*flags)
        wait_for(lambda n=count, p=running: p.poll() is not None or len(project.read(LOG).splitlines()) > n, 300)
        time.sleep(rng.uniform(0, 0.4))
        running.kill()
        printed += running.communicate()[0]
        assert running.returncode == -signal.SIGKILL, printed[-2000:]
    printed += project.call(*flags)
    runs = project.runs()
    assert [run["run"] for run in runs] == list(range(1, 502)) and len({run["description"] for run in runs}) == 501
    announced = dict(re.findall(r"(?m)^(#[0-9]+) .*: (.*)$", printed))
    assert len(announced) >= 440 and announced.items() <= {f"#{r['run']}": r["description"] for r in runs}.items()
    assert (
        project.status()["best"]
        == 1001 - project.status()["kept"]
        == 1002 - int(project.git("rev-list", "--count", "HEAD"))
    )
    assert project.call("check").startswith("ok") and project.git("status", "--porcelain") == ""
    assert len(project.git("worktree", "list").splitlines()) == 1
    folders = subprocess.run("ls -l /proc/[0-9]*/cwd", shell=True, capture_output=True, text=True).stdout
    assert str(tmp_path) not in folders, "a process is left in the project or in a worktree"
