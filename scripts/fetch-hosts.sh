#!/bin/sh
# Install the real hosts that `scripts/test.sh --hosts` drives, and the plugin's type checker. None is started here.
set -eu
tools=${AUTORESEARCH_TOOLS:-$(dirname "$0")/../.tools}/hosts
# npm has no @opencode-ai/plugin 1.19.5, so its types come from the next release.
pins="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 opencode-ai@1.19.5"
pins="$pins @opencode-ai/plugin@1.19.6 typescript@5.9.3 @types/node@20.19.9"

missing=
for pair in rg:ripgrep ip:iproute2 unshare:util-linux npm:npm; do
    PATH=$PATH:/usr/sbin command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
if [ -n "$missing" ]; then
    apt-get update -qq
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
fi

[ "$(cat "$tools/pins" 2>/dev/null)" = "$pins" ] && exit 0
mkdir -p "$tools"
# Without install scripts: OpenCode's would start the program, with this machine's environment.
# shellcheck disable=SC2086
npm install --prefix "$tools" --ignore-scripts --no-save --no-package-lock --no-audit --no-fund $pins
echo "$pins" >"$tools/pins"
