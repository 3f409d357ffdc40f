"""A loser is compared with the best anew once the data around the code has changed, and only then."""

import pytest

# How the benchmark finds its data, and the shell line that makes that folder.
PLACES = {
    "ignored dot-folder": (".data/*", "mkdir .data"),
    "ignored link": ("ignored/*", "mkdir ../far; ln -s ../far ignored"),
    "untracked link": ("mine/*", "mkdir ../far; ln -s $PWD/../far mine"),
    "link in an ignored folder": ("ignored/set/*", "mkdir ../far ignored; ln -s ../../far ignored/set"),
    "link to a link": ("ignored/*", "mkdir ../far; ln -s far ../near; ln -s ../near ignored; ln -s . ../far/.loop"),
    "full path": ("{tmp}/far/*", "mkdir ../far"),
    "relative path": ("../far/*", "mkdir ../far"),
    "variable": ("$HOME/far/*", "mkdir ~/far"),
}


def counting(project, tmp_path, data):
    """The cost is the value times the lines of data. Each execution adds a line to ../executions."""
    bench = f"echo >>{tmp_path}/executions; echo METRIC cost=$(($(cat src/value) * $(cat {data} | wc -l)))"
    project.commit({".gitignore": "/.data\n/ignored\n/.claude\n", "bench.sh": bench})


def executions(project, value):
    before = len(project.read("../executions"))
    assert project.verdict(value) == ("discard", "worse")
    return len(project.read("../executions")) - before


@pytest.mark.parametrize("place", PLACES)
def test_data_that_grows_costs_no_true_gain_and_data_that_stays_costs_no_time(project, tmp_path, place):
    data, make = PLACES[place]
    data = data.format(tmp=tmp_path)
    counting(project, tmp_path, data)
    project.sh(f"{make}; echo >{data[:-1]}one.log")
    project.init()
    assert executions(project, 110) == 1
    project.sh(f"echo >{data[:-1]}two.log")
    assert project.attempt(90).items() >= {"status": "keep", "metric": 180}.items()
    assert executions(project, 120) == 1


def test_a_folder_too_large_to_watch_whole_still_shows_that_it_has_grown(project, tmp_path):
    counting(project, tmp_path, "ignored/*")
    project.write({f"ignored/{number}": "" for number in range(6000)} | {"ignored/one": "\n"})
    project.init()
    assert executions(project, 110) == 1
    project.write({"ignored/two": "\n"})
    assert project.verdict(90) == ("keep", "better")


def test_a_tools_folder_a_shared_folder_and_a_link_to_the_code_cost_no_time(project, tmp_path):
    counting(project, tmp_path, "README")
    project.write({".claude/turns": "1"})
    project.sh("ln -s src ignored")
    project.init("--command", f"ls / /tmp /proc {tmp_path} ~ >/dev/null; sh bench.sh")
    project.write({".claude/turns": "2", "../unrelated": ""})
    assert executions(project, 110) == 1
