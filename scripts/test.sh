#!/usr/bin/env bash
# Run the tests, having installed what they need. Further arguments go to pytest.
#   scripts/test.sh             needs only Python and git
#   scripts/test.sh --slow      packaging, the demo, and the soak
#   scripts/test.sh --browser   the HTML report in Chromium
#   scripts/test.sh --hosts     the real OpenCode, Claude Code and Codex (Linux, root, npm)
#   scripts/test.sh --cluster   a two-node Slurm on loopback (Debian or Ubuntu, root)
set -euo pipefail
source "$(dirname "$0")/venv.sh" "[test]"
cd "$root"

debian() { # a command, and the packages that provide it
    PATH=$PATH:/usr/sbin command -v "$1" >/dev/null && return
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${@:2}"
}

case ${1:-} in
--slow) exec pytest -n 2 -m slow "${@:2}" ;;
--browser)
    debian chromium chromium
    exec pytest -m browser "${@:2}"
    ;;
--hosts)
    scripts/fetch-hosts.sh
    exec pytest -m hosts "${@:2}"
    ;;
--cluster)
    debian ip iproute2
    debian slurmctld slurmctld slurmd slurm-client munge
    exec scripts/cluster.sh pytest -m cluster "${@:2}"
    ;;
*) exec pytest -n auto "$@" ;;
esac
