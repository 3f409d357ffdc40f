# Sourced by the other scripts: put this checkout, with the extras in $1, into a local virtual environment.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${VENV:-$root/.venv}
wanted="$root $1 $(cksum <"$root/pyproject.toml")"
if ! grep -qsxF "$wanted" "$venv/installed"; then
    python=$("$root/scripts/find-python.sh")
    echo "Installing into $venv"
    "$python" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$root$1"
    echo "$wanted" >>"$venv/installed"
fi
export PATH=$venv/bin:$PATH
