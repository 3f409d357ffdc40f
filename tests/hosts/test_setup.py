"""The ways of installing, Codex's sandbox, and the plugin's types, against the real hosts."""

import json
import re
import shlex
import shutil

import pytest

from hosts.scripted import Say, Shell
from hosts.world import MODULES, ROOT, experiment, init, shows_skill, write

pytestmark = pytest.mark.hosts


def assert_works(world, chat):
    """The skill reaches the model, an early stop is continued, and an experiment is kept."""
    script = [init("--max-runs 1"), Say("Set up."), *experiment(chat.cwd, 80), Say("Done.")]
    requests = chat.autoresearch("optimize test runtime", *script)
    assert shows_skill(requests[0])
    assert len(requests) == len(script), requests[-1].results
    assert world.runs(chat.cwd)[-1] == ("cost 80", "keep")


def test_the_opencode_plugin_has_the_published_types(bare):
    shutil.copy(ROOT / "plugins/autoresearch-context.ts", bare.root)
    (bare.root / "node_modules").symlink_to(MODULES)
    flags = "--noEmit --strict --skipLibCheck --target es2022 --module esnext --moduleResolution bundler --types node"
    done = bare.run(MODULES / ".bin/tsc", *flags.split(), "autoresearch-context.ts", cwd=bare.root, check=False)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_project_install_works(bare, host):
    bare.run("arstate", "install", host, "--project")
    with (bare.home / ".codex/config.toml").open("a") as config:
        config.write(f'[projects."{bare.project}"]\ntrust_level = "trusted"\n')
    assert_works(bare, bare.chat(host))


def test_an_install_follows_the_hosts_config_variable(bare, host):
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "opencode": "OPENCODE_CONFIG_DIR"}[host]
    bare.env[variable] = str(shutil.copytree(bare.home / ".codex", bare.root / "elsewhere"))
    bare.run("arstate", "install", host)
    assert not list(bare.home.rglob("SKILL.md"))
    assert_works(bare, bare.chat(host))


def test_codex_still_loads_the_skill_after_an_older_copy_and_both_kinds_of_install(bare):
    write(bare.home / ".agents/skills/older/SKILL.md", "---\nname: autoresearch\ndescription: Older.\n---\nOlder.\n")
    for flags in (["--project"], [], ["--project"]):
        bare.run("arstate", "install", "codex", *flags)
    assert_works(bare, bare.chat("codex"))


@pytest.mark.parametrize("host", ["claude", "opencode"])  # Codex runs both copies of a hook
def test_installed_for_both_the_user_and_the_project_a_stop_counts_once(world, host):
    world.run("arstate", "install", host, "--project")
    assert len(world.chat(host).autoresearch("optimize test runtime", init())) == 2 + 5


def test_after_uninstall_the_host_knows_nothing_of_it(world, host):
    world.run("arstate", "uninstall")
    chat = world.chat(host)
    chat.sandbox = ["-s", "workspace-write", "--add-dir", ".git"]  # Codex's profile is gone too
    requests = chat.say("Start a session.", init(), Say("Set up."))
    assert len(requests) == 2 and world.status()["state"] == "active"
    assert not re.search(r"skills/autoresearch|- autoresearch:", requests[0].text + requests[0].system)


@pytest.fixture
def clone(bare):
    folders = (".claude-plugin", "skills", "commands", "plugins")
    for name in folders:
        shutil.copytree(ROOT / name, bare.root / "clone" / name)
    return bare.root / "clone"


def test_the_repository_installs_as_a_claude_code_plugin(bare, clone):
    for manifest in ("plugin.json", "marketplace.json"):
        bare.run("claude", "plugin", "validate", "--strict", clone / ".claude-plugin" / manifest)
    bare.run("claude", "plugin", "marketplace", "add", clone)
    bare.run("claude", "plugin", "install", "autoresearch@autoresearch")
    assert_works(bare, bare.chat("claude"))
    assert shows_skill(bare.chat("claude").say("/autoresearch:autoresearch status")[0])


def test_the_repository_installs_as_a_codex_plugin(bare, clone):
    bare.run("codex", "plugin", "marketplace", "add", clone)
    bare.run("codex", "plugin", "add", "autoresearch@autoresearch")
    shutil.copy(clone / "plugins/autoresearch.config.toml", bare.home / ".codex")
    chat = bare.chat("codex")
    chat.trigger = "$autoresearch:autoresearch"
    assert_works(bare, chat)


@pytest.mark.parametrize("place", ["top", "subfolder", "worktree"])
def test_init_in_codexs_sandbox_changes_nothing_and_names_a_setting_that_works(world, place):
    folder = {"top": world.project, "subfolder": world.project / "package", "worktree": world.root / "linked"}[place]
    if place == "subfolder":
        world.run("sh", "-c", "mkdir package && git mv cost.txt bench.sh package && git commit -qm package")
    if place == "worktree":
        world.run("git", "worktree", "add", folder)
    chat, before = world.chat("codex", folder), sorted(folder.iterdir())
    chat.sandbox = ["-s", "workspace-write"]
    refusal = chat.autoresearch("optimize test runtime", init(), Say("I cannot."))[-1].results[-1]
    assert "refused (exit 2)" in refusal and sorted(folder.iterdir()) == before

    chat = world.chat("codex", folder)
    chat.sandbox = shlex.split(re.search("`codex (.*?)`", refusal)[1])
    prefix = f"arstate -C {folder}"
    script = [init("--max-runs 1", prefix=prefix), Say("Set up."), *experiment(folder, 80, prefix), Say("Done.")]
    assert len(chat.autoresearch("optimize test runtime", *script)) == len(script)
    assert world.runs(folder)[-1] == ("cost 80", "keep")


def test_the_codex_profile_leaves_gits_hooks_and_config_and_the_home_read_only(world):
    paths = [".git/hooks/pre-commit", ".git/config", "~/.profile", ".git/description"]
    probe = Shell(f"for path in {' '.join(paths)}; do touch $path 2>/dev/null && echo yes || echo no; done")
    assert world.chat("codex").say("Look around.", probe)[-1].results[-1].split()[-4:] == ["no", "no", "no", "yes"]


def test_the_tested_versions_are_the_documented_ones(bare, host):
    package = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex", "opencode": "opencode-ai"}[host]
    version = json.loads((MODULES / package / "package.json").read_text())["version"]
    assert version in bare.run(host, "--version").stdout
    assert version in (ROOT / "docs/hosts.md").read_text()
