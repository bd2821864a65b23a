#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the autograder's image.
set -euo pipefail
root=${AUTOGRADER_ROOT:-/autograder}
umask 022
export PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 UV_PYTHON_INSTALL_DIR="$root/python"

if ! python3 -c 'import ctypes, ensurepip; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes python3-venv libseccomp2
fi

# Ubuntu 22.04's own Python is too old. uv finds the right one, or else fetches it.
python3 -m venv "$root/tools"
"$root/tools/bin/pip" install --quiet uv
"$root/tools/bin/uv" venv --python @PYTHON@ "$root/venv"
python=$root/venv/bin/python
"$python" -m ensurepip
"$python" -m pip install --quiet --requirement "$root/source/requirements.txt"

# Plain `pip install torch` brings several GB of CUDA. Unless pip has been given a source of the
# CPU build, uv takes it from PyTorch's own.
"$python" -m pip install --quiet torch==@TORCH@+cpu 2>/dev/null ||
    "$root/tools/bin/uv" pip install --python "$python" --compile-bytecode --torch-backend cpu \
        torch==@TORCH@

"$python" -m compileall -q "$root/source"
cd "$root/source"
"$python" -c 'import torch, grader.course.gradescope.run'
