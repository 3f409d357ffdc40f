#!/usr/bin/env bash
# A real session on a scratch copy of an example.
#   scripts/demo.sh                          prepared edits to examples/bogosort
#   scripts/demo.sh --agent NAME [EXAMPLE]   claude, codex or opencode on bogosort, minimize_lines or primes
set -euo pipefail
case "$#:${1:-}:${3:-bogosort}" in
0:* | [23]:--agent:bogosort | 3:--agent:minimize_lines | 3:--agent:primes) ;;
*) sed -n '3,4s/^# *//p' "$0" >&2 && exit 2 ;;
esac
agent=${2:-} example=${3:-bogosort}
source "$(dirname "$0")/venv.sh" ""

step() {
    printf '\n$ arstate'
    for word; do [[ $word == *\ * ]] && printf " '%s'" "$word" || printf ' %s' "$word"; done
    echo
    arstate "$@" 2>&1
}
edit() { # FILE, the start of the line to replace, the new line
    python3 - "$@" <<'PYTHON'
import pathlib, sys
path, start, new = pathlib.Path(sys.argv[1]), *sys.argv[2:]
lines = path.read_text().splitlines()
path.write_text("".join((new if line.lstrip().startswith(start) else line) + "\n" for line in lines))
PYTHON
}

cd "$(mktemp -d)"
cp -R "$root/examples/$example" .
step workspace "$example"
cd "$example-autoresearch"

case $example in
bogosort) step init 'sort faster' --metric sort_ms --unit ms --direction lower --command 'python3 bench.py' \
    --checks 'python3 -m unittest -q' --scope sort.py --measure-for 12s ;;
minimize_lines) step init 'fewer lines' --metric lines --direction lower --command 'wc -l <words.py' \
    --checks 'python3 -m unittest -q' --scope words.py ;;
primes) step init 'count primes faster' --metric ms --unit ms --direction lower --command 'sh evaluate.sh' \
    --checks 'sh evaluate.sh' --scope workspace ;;
esac

if [ -n "$agent" ]; then
    step loop --agent "$agent" --max-runs 5 --budget 20m
else
    printf '\nNo agent is at hand, so these five edits are prepared. The verdicts are measured here and now.\n'
    edit sort.py 'wrong =' '    wrong = next(([i] for i in range(1, len(items)) if items[i - 1] > items[i]), [])'
    step run 'stop at the first pair that is out of order'
    edit sort.py '"""Sort' '"""Shuffle until sorted."""'
    step run 'reword the docstring'
    edit sort.py 'wrong =' '    wrong = [0] if len(items) > 1 and items[0] > items[1] else []'
    step run 'look only at the first pair'
    edit bench.py 'lists =' 'lists = [[1, 2, 3, 4]]'
    step run 'give the benchmark less to do' || step discard bench.py
    edit sort.py 'random.shuffle' '        items = random.shuffle(items)'
    step run 'use the result of shuffle'
fi
step dashboard
printf '\nThe session is in %s\n' "$PWD"
