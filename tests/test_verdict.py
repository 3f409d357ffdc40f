"""The verdict on simulated benchmarks, with seeded noise. The limits are the promises of docs/verdicts.md."""

import itertools
import json
import math
import random
from collections import Counter
from dataclasses import replace

import pass_rates
import pytest
from nights import Comparison, covers, duds
from worlds import FAST, TRAINING, WORLDS, Machine, World

from arstate import verdict
from arstate.verdict import Memory, Rules

EXACT = WORLDS["exact"]
LONG = WORLDS["long-tests"]
QUIET_LONG = World(60, 0, noise=0.01)
KEPT = ("better", "likely", "no_worse")


class Session:
    """Judges one edit after another, and stores the memory as the log would."""

    def __init__(self, world, seed=0, machine=Machine, **rules):
        self.machine = machine(world, seed)
        self.rng = random.Random(seed)
        self.rules = Rules(world.higher, **rules)
        self.memory = verdict.calibrate(self.machine, self.rng, self.rules).if_kept
        self.anchor = self.tree = ()

    def attempt(self, gain, no_worse=False, **flags):
        self.machine.trees = {"best": self.anchor if no_worse else self.tree, "candidate": (*self.tree, gain)}
        self.machine.executions = 0
        start = self.machine.clock
        found = verdict.judge(self.machine, self.rng, self.memory, self.rules, no_worse, **flags)
        self.seconds = self.machine.clock - start
        stored = json.dumps((found.if_kept if found.keep else found.if_dropped).to_json(), allow_nan=False)
        self.memory = Memory.from_json(json.loads(stored))
        if found.keep:
            self.tree = self.machine.trees["candidate"]
            if found.reason != "no_worse":
                self.anchor = self.tree
        return found

    def confirm(self, gain):
        self.machine.trees = {"best": (), "candidate": (gain,)}
        self.machine.executions = 0
        return verdict.confirm(self.machine, self.rng, self.memory, self.rules)

    def slow_down(self, factor):
        self.machine.trace = itertools.repeat(factor)

    def describe(self):
        return verdict.describe(self.memory, self.rules)


def reasons(world, gain, times=100, no_worse=False, **options):
    """How the first edit of many sessions is judged."""
    return Counter(Session(world, seed, **options).attempt(gain, no_worse).reason for seed in range(times))


def kept(counted):
    return sum(counted[reason] for reason in KEPT) / counted.total()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "nights", "ratio", "most_duds"),
    [
        ("fast", 24, 2.0, 0.15),
        ("compiled", 24, 2.5, 0.15),
        ("tests", 48, 1.6, 0.2),
        ("long-tests", 250, 1.15, 0.25),
        ("training", 600, 0.95, 0.3),
        ("recorded-fast", 6, 1.0, 0.15),
        ("recorded-tests", 48, 1.0, 0.2),
        ("recorded-suite", 24, 1.0, 0.25),
        ("recorded-long-tests", 150, 1.0, 0.3),
        ("long-tests-large-gains", 100, 1.0, 0.25),
    ],
)
def test_a_night_buys_what_the_docs_say(name, nights, ratio, most_duds):
    comparison = Comparison.play(WORLDS[name], range(nights))
    assert comparison.ratio >= ratio
    assert duds(comparison.ours) <= most_duds
    assert comparison.no_ops_called("better") <= 0.02


def test_a_night_on_a_test_suite_beats_the_one_sample_loop():
    assert Comparison.play(WORLDS["tests"], range(6)).ratio > 1.3


@pytest.mark.parametrize("name", ["fast", "cold", "recorded-fast", "recorded-tests", "coarse", "through-zero"])
def test_at_most_one_no_op_in_fifty_is_called_better(name):
    counted = reasons(WORLDS[name], 0, times=200, noisy=True, measure_for=60)
    assert counted["better"] <= 4


def test_a_burst_of_load_seldom_makes_a_no_op_look_worse():
    assert Comparison.play(WORLDS["recorded-fast"], range(3)).no_ops_called("worse") <= 0.01


def test_an_edit_that_only_adds_noise_is_seldom_kept_and_a_gain_that_adds_noise_is():
    class Shaky(Machine):
        def measure(self, side, seed):
            return super().measure(side, seed) + (self.rng.gauss(0, 5) if side == "candidate" else 0)

    counted = reasons(World(1, 0, noise=0.01), 0, machine=Shaky)
    assert counted["better"] <= 2
    assert kept(counted) <= 0.15
    assert kept(reasons(World(1, 0, noise=0.01), 0.05, machine=Shaky)) >= 0.95


def test_an_edit_that_is_often_far_slower_is_not_kept_for_its_good_executions():
    class Stalling(Machine):
        def measure(self, side, seed):
            return super().measure(side, seed) * (2 if side == "candidate" and self.rng.random() < 0.5 else 1)

    assert kept(reasons(World(1, 0, noise=0.01), 0.03, machine=Stalling)) <= 0.05
    # Here three executions may decide, and one time in eight none of them stalls.
    assert kept(reasons(World(10, 0, noise=0.01), 0.03, machine=Stalling)) <= 0.15


def test_a_machine_that_keeps_getting_faster_is_no_gain():
    session = Session(FAST)
    session.machine.trace = (0.999**count for count in itertools.count())
    assert sum(session.attempt(0).reason == "better" for _ in range(30)) <= 1


@pytest.mark.parametrize("name", ["fast", "cold", "higher", "coarse", "below-zero", "through-zero"])
@pytest.mark.parametrize(("gain", "keep"), [(0.3, True), (-0.3, False)])
def test_a_clear_case_is_settled_in_a_few_pairs(name, gain, keep):
    sessions = [Session(WORLDS[name], seed, noisy=True) for seed in range(20)]
    assert all(session.attempt(gain).keep == keep for session in sessions)
    assert sorted(session.machine.executions for session in sessions)[15] <= 7 * 4


def test_patience_finds_a_gain_smaller_than_the_noise():
    assert kept(reasons(FAST, 0.015, times=200)) >= 0.85


def test_measuring_stops_once_only_a_negligible_gain_is_left():
    session = Session(World(1, 0, noise=0.0001))
    assert not session.attempt(0).keep
    assert session.seconds < 30
    assert session.attempt(0.0008).reason == "better"


def test_a_long_build_serves_many_executions():
    session = Session(WORLDS["compiled"])
    session.attempt(0)
    found = session.attempt(0.01)
    assert session.machine.executions >= 20 * len(found.samples["best"])


@pytest.mark.parametrize("name", ["fast", "compiled", "tests", "long-tests", "training", "exact"])
@pytest.mark.parametrize("measure_for", [None, 0, 30])
def test_no_verdict_takes_longer_than_stated(name, measure_for):
    session = Session(WORLDS[name], measure_for=measure_for)
    session.attempt(0.3)  # the first change of sides shows how long a build takes
    for gain in [0, 0.005, 0.01] * 4:
        longest = verdict.longest(session.memory, session.rules)
        session.attempt(gain)
        assert session.seconds <= longest


def test_a_discarded_edit_that_was_slow_does_not_change_how_the_next_is_judged():
    class Timed(Machine):
        def measure(self, side, seed):
            value = super().measure(side, seed)
            self.clock += value / 100
            return value

    session = Session(FAST, machine=Timed)
    assert not session.attempt(-5).keep
    assert session.attempt(0.3).reason == "better"


def test_finalize_takes_a_few_minutes_on_a_suite_of_ten_seconds():
    session = Session(WORLDS["tests"])
    assert (session.confirm(0.3).reason, session.machine.executions) == ("better", 18)


def test_an_exact_loser_costs_one_execution_and_a_winner_two():
    session = Session(EXACT)
    for gain, reason, executions in [(-0.01, "worse", 1), (0, "tie", 1), (1e-6, "better", 2)]:
        assert (session.attempt(gain).reason, session.machine.executions) == (reason, executions)


def test_an_exact_winner_is_not_held_against_the_best_again_if_that_takes_minutes():
    session = Session(WORLDS["exact-slow"])
    assert (session.attempt(0.01).reason, session.machine.executions) == ("better", 1)
    assert (session.attempt(0.01, doubt_best=True).reason, session.machine.executions) == ("better", 2)


def test_an_exact_best_that_has_moved_replaces_the_stored_value():
    session = Session(EXACT)
    session.slow_down(0.5)
    assert session.attempt(0).reason == "tie"
    assert (session.memory.method, session.memory.value) == ("exact", 50)
    session.slow_down(2)
    assert session.attempt(0.1, doubt_best=True).reason == "better"


@pytest.mark.parametrize("world", [EXACT, QUIET_LONG], ids=["exact", "slow"])
def test_a_stored_best_that_the_machine_can_no_longer_reach_is_measured_again(world):
    session = Session(world)
    session.slow_down(2)
    assert not any(session.attempt(-0.1).keep for _ in range(5))
    assert session.attempt(0.1).keep


def test_a_fast_benchmark_never_rests_on_a_stored_value():
    session = Session(FAST, measure_for=2)
    session.slow_down(2)
    assert session.attempt(0.3).keep


def test_a_slow_keep_is_held_against_the_best_as_it_measures_now():
    session = Session(QUIET_LONG)
    session.slow_down(0.5)
    assert not session.attempt(-0.1).keep


@pytest.mark.parametrize("execution", [60, 300])
def test_a_machine_that_has_become_a_little_faster_does_not_make_a_slow_loss_a_keep(execution):
    for seed in range(100):
        session = Session(World(execution, 0, noise=0.01), seed, timed=True)
        session.slow_down(0.95)
        found = session.attempt(-0.01)
        assert not found.keep or min(found.samples["candidate"]) <= min(found.samples["best"])


@pytest.mark.parametrize("execution", [60, 300])
def test_a_machine_that_stays_somewhat_slower_does_not_cost_the_rest_of_the_night(execution):
    def keeps_again(seed):
        session = Session(World(execution, 0, noise=0.01), seed, timed=True)
        session.slow_down(1.15)
        for _ in range(6):
            session.attempt(-0.05)
        return session.attempt(0.08).keep

    assert sum(map(keeps_again, range(40))) >= 36


def test_a_best_that_does_not_repeat_itself_ends_the_exact_method():
    session = Session(EXACT)
    session.machine.trace = (random.Random(count).uniform(0.8, 0.9) for count in itertools.count())
    found = session.attempt(-0.1)
    assert not found.keep
    assert found.method == found.if_kept.method == found.if_dropped.method == "paired"


def test_an_exact_memory_serves_once_the_metric_turns_out_noisy():
    session = Session(EXACT)
    session.rules = replace(session.rules, noisy=True)
    session.machine.world = FAST
    assert (session.attempt(0.2).reason, session.memory.method) == ("better", "paired")


def test_a_noisy_metric_that_repeats_its_value_is_judged_quickly():
    session = Session(EXACT, noisy=True)
    for gain, reason in [(0, "tie"), (-0.1, "worse"), (0.0001, "better"), (0, "tie")]:
        assert session.attempt(gain).reason == reason
        assert session.machine.executions <= 24


def test_a_cold_first_execution_does_not_pass_for_noise():
    session = Session(World(1, 0, cold=5))
    assert (session.memory.value, session.memory.spread) == (100, 0)
    assert session.attempt(0.01).keep


class Busy(Machine):
    """Holds up the executions of the sides that `delays` names, one after another."""

    delays = ()

    def measure(self, side, seed):
        is_held_up = self.delays[:1] == (side,)
        self.delays = self.delays[is_held_up:]
        return super().measure(side, seed) * (1.4 if is_held_up else 1)


def after_delays(world, gain, *delays):
    sessions = [Session(world, seed, machine=Busy, timed=True) for seed in range(40)]
    for session in sessions:
        session.machine.delays = delays
    return Counter(session.attempt(gain).reason for session in sessions)


@pytest.mark.parametrize("execution", [10, 60])
def test_a_gain_whose_first_execution_is_held_up_gets_a_second(execution):
    assert kept(after_delays(World(execution, 0, noise=0.01), 0.1, "candidate")) >= 0.95


@pytest.mark.parametrize("execution", [10, 60])
def test_a_loss_is_not_kept_because_the_best_is_held_up(execution):
    assert kept(after_delays(World(execution, 0, noise=0.01), -0.05, "best", "best", "best")) == 0


def test_a_slow_no_op_is_not_kept_for_running_warm_where_the_best_ran_cold():
    assert Comparison.play(WORLDS["cold-long-tests"], range(8)).no_ops_called("likely") <= 0.2


def test_a_second_look_is_not_taken_on_a_machine_that_has_shown_itself_quiet():
    session = Session(QUIET_LONG, timed=True)
    for _ in range(12):
        session.attempt(0.05)
    assert (session.attempt(-0.3).reason, session.machine.executions) == ("behind", 1)


def test_a_gain_is_kept_at_once_on_a_suite_whose_machine_has_become_slower():
    sessions = [Session(World(10, 0, noise=0.01), seed, timed=True) for seed in range(40)]
    for session in sessions:
        session.slow_down(2)
    assert all(session.attempt(0.3).keep for session in sessions)


def test_less_time_goes_to_doubtful_edits_where_most_effects_are_far_above_the_noise():
    def seconds_for_no_ops(usual):
        session = Session(World(10, 0, noise=0.005), timed=True)
        spent = 0
        for _ in range(30):
            for gain in (-usual, -usual, -usual, 0):
                session.attempt(gain)
            spent += session.seconds
        return spent

    assert seconds_for_no_ops(0.3) < seconds_for_no_ops(0.005) / 2


def test_only_a_measurement_beside_the_best_is_called_worse():
    session = Session(QUIET_LONG)
    found = session.attempt(-0.3)
    assert (found.reason, found.interval, list(found.samples)) == ("behind", None, ["candidate"])
    assert Session(FAST).attempt(-0.3).reason == "worse"


@pytest.mark.parametrize("world", [World(300, 0, noise=0.01), TRAINING], ids=["machine", "seed"])
def test_proven_only_pays_for_a_proof_where_a_keep_would_be_likely(world):
    assert reasons(world, 0.1, times=20) == {"likely": 20}
    assert reasons(world, 0.1, times=20, proven_only=True) == {"better": 20}
    assert kept(reasons(world, 0, proven_only=True)) <= 0.02


def test_init_tells_the_noise_of_the_seed_from_that_of_the_machine():
    def methods(world, **rules):
        return Counter(Session(world, seed, **rules).memory.method for seed in range(100))

    assert methods(TRAINING)["seeded"] >= 95
    assert methods(LONG)["paired"] >= 85
    assert methods(TRAINING, timed=True) == {"paired": 100}
    for world in (FAST, WORLDS["tests"], World(10, 0, noise=0.01)):
        assert sum(Session(world, seed).memory.uses_seed for seed in range(200)) <= 4


def test_a_training_is_executed_once_on_the_seed_that_the_best_has_run():
    session = Session(replace(TRAINING, noise=0, tree_noise=0))
    assert session.machine.executions == 3
    for gain in [0.0001, -0.0001, 0.0001]:
        assert (session.attempt(gain).keep, session.machine.executions) == (gain > 0, 1)
    assert (session.confirm(0.01).reason, session.machine.executions) == ("better", 6)


def test_a_value_that_moves_on_its_seed_is_no_longer_trusted():
    session = Session(TRAINING)
    session.slow_down(1.2)
    session.attempt(0, doubt_best=True)
    assert session.memory.method == "paired"


def test_the_sides_share_their_seeds_and_finalize_takes_fresh_ones():
    seeds = {"best": [], "candidate": []}

    class Watched(Machine):
        def measure(self, side, seed):
            seeds[side].append(seed)
            return super().measure(side, seed)

    session = Session(replace(TRAINING, execution=1), machine=Watched)
    seeds["best"].clear()
    assert session.attempt(0.004).keep
    session.confirm(0.004)
    assert seeds["best"] == seeds["candidate"]
    assert len(set(seeds["best"])) == len(seeds["best"])


def test_init_says_what_run_will_do_and_whether_the_seed_matters():
    assert "pair" not in Session(EXACT).describe()
    assert "pair" not in Session(TRAINING).describe()
    assert "depends on AUTORESEARCH_SEED" in Session(TRAINING).describe()
    assert "ignore AUTORESEARCH_SEED" in Session(EXACT, noisy=True).describe()
    assert "at most 10 pair" in Session(FAST, measure_for=41).describe()


@pytest.mark.parametrize("world", [EXACT, World(1, 0, noise=0.02), World(10, 0, noise=0.02)])
def test_no_worse_keeps_a_simplification_and_refuses_a_loss_beyond_the_margin(world):
    margin = max(Session(world, seed).memory.margin for seed in range(40))
    assert kept(reasons(world, 0, times=40, no_worse=True)) >= 0.8
    assert kept(reasons(world, -1.2 * margin, times=40, no_worse=True)) == 0
    assert reasons(world, 0.3, times=40, no_worse=True)["better"] >= 30


@pytest.mark.parametrize("world", [EXACT, World(1, 0, noise=0.002), replace(TRAINING, tree_noise=0)])
def test_no_worse_keeps_cannot_add_up(world):
    session = Session(world)
    for _ in range(20):
        session.attempt(-0.003, no_worse=True)
    assert -0.01 <= sum(session.tree) < 0


def test_change_is_a_difference_at_zero_and_follows_the_metric_below_it():
    session = Session(replace(EXACT, offset=-100))
    found = session.attempt(math.log(2))
    assert (found.reason, found.change, found.interval, found.relative) == ("better", -50, (-50, -50), False)
    found = session.attempt(-math.log(1.5))
    assert (found.reason, round(found.change, 9), found.relative) == ("worse", 0.5, True)


@pytest.mark.parametrize("name", ["fast", "higher", "below-zero", "long-tests"])
def test_better_and_worse_lie_within_their_intervals_and_the_memory_stays_small(name):
    session = Session(WORLDS[name])
    for gain in [0, 0.05, -0.05, 0.3, -0.3] * 4:
        found = session.attempt(gain)
        assert len(json.dumps(session.memory.to_json())) < 200
        if found.interval:
            assert found.interval[0] <= found.change <= found.interval[1]
        if found.reason in ("better", "worse"):
            assert found.interval[0] * found.interval[1] > 0


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_unit_of_a_metric_does_not_matter(scale):
    class Scaled(Machine):
        def measure(self, side, seed):
            return scale * super().measure(side, seed)

    session = Session(FAST, machine=Scaled)
    assert [session.attempt(gain).keep for gain in (0.2, -0.2)] == [True, False]
    assert session.confirm(0.2).reason == "better"


def test_no_time_falls_by_more_than_all_of_it():
    for seed in range(20):
        low, high = Session(FAST, seed).attempt(4).interval
        assert -1 < low < high < -0.9


@pytest.mark.parametrize(("jump", "noise"), [(4.6, 0.01), (0, 0.05), (0, 0.002)], ids=["100x", "grows", "shrinks"])
def test_verdicts_follow_noise_that_changes(jump, noise):
    session = Session(World(1, 0, noise=0.01))
    session.attempt(jump)
    session.machine.world = World(1, 0, noise=noise)
    assert sum(session.attempt(2 * noise).keep for _ in range(20)) >= 18
    assert sum(session.attempt(0).reason == "better" for _ in range(20)) <= 1


@pytest.mark.parametrize("name", ["fast", "long-tests", "training", "recorded-long-tests", "higher"])
def test_the_final_interval_holds_the_true_gain(name):
    sessions = [Session(WORLDS[name], seed) for seed in range(600)]
    results = [(session.confirm(0.3), session.machine) for session in sessions]
    assert all(found.interval for found, _ in results)
    assert sum(covers(found, machine) for found, machine in results) >= 0.92 * 600


def test_the_final_measurement_executes_both_sides_of_an_exact_metric():
    session = Session(EXACT)
    found = session.confirm(math.log(2))
    assert (found.reason, found.interval, session.machine.executions) == ("better", (-0.5, -0.5), 4)
    assert session.confirm(0).reason == "tie"


def test_five_edits_of_a_skill_cost_ten_executions_and_gain_as_much_as_one_sample():
    for seed in range(50):
        evals = pass_rates.Evals(18, seed)
        edits = pass_rates.mixed_edits(seed)
        assert pass_rates.with_arstate(evals, edits) >= pass_rates.one_sample(pass_rates.Evals(18, seed), edits)
        assert evals.executions <= 10


@pytest.mark.parametrize(
    ("world", "stored"),
    [
        (EXACT, {"method": "exact", "detectable": 0.0, "margin": 0.01, "value": 100, "anchor": 99.5}),
        (FAST, {"method": "paired", "margin": 0.04, "value": 100.2, "noise": [2.1, 11, 0], "spikes": 0.04}),
        (QUIET_LONG, {"method": "slow", "detectable": None, "margin": 0.03, "value": 99, "noise": [1, 3, 0], "age": 2}),
    ],
)
def test_a_memory_of_the_first_release_carries_on(world, stored):
    session = Session(world)
    session.memory = Memory.from_json(stored)
    assert [session.attempt(gain).keep for gain in (0.2, -0.2, 0.2)] == [True, False, True]


@pytest.mark.parametrize("execution", [1, 10, 60])
@pytest.mark.parametrize(
    "values",
    [[0], [0, 0, 0, 1], [-1, 0, 1], [1, 2], [1e-9, 1, 1e9], [-1e12, 3, 5e-7], [100, 100, 100, 100.0001, 0], [0, 1e150]],
    ids=str,
)
def test_any_numbers_give_a_verdict_that_can_be_stored(execution, values):
    class Wild(Machine):
        def measure(self, side, seed):
            super().measure(side, seed)
            return self.rng.choice(values)

    for seed in range(3):
        session = Session(World(execution, 0), seed, machine=Wild, noisy=True, measure_for=4 * execution)
        for number in range(6):
            found = session.attempt(0, no_worse=number == 4)
            assert all(map(math.isfinite, [found.value, found.change, *(found.interval or ())]))
        assert math.isfinite(session.confirm(0).change)
