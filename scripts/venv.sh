# Sourced by the other scripts: put this checkout, with the extras in $1, into a local virtual environment.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${VENV:-$root/.venv}
wanted="$root $1 $(cksum <"$root/pyproject.toml")"
if ! grep -qsxF "$wanted" "$venv/installed"; then
    "${PYTHON:-python3}" -c 'import sys; sys.exit("Python 3.10 or later is needed; name it in PYTHON." * (sys.version_info < (3, 10)) or 0)'
    echo "Installing into $venv"
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$root$1"
    echo "$wanted" >>"$venv/installed"
fi
export PATH=$venv/bin:$PATH
