#!/usr/bin/env bash
# Fills the folder $1 with Python 3.10, spconv and MinkowskiEngine. The latter has no wheel, needs
# this old torch, and takes about five minutes to compile.
set -euo pipefail
peers=$1

if ! dpkg -s g++ libopenblas-dev >/dev/null 2>&1; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -q
    $sudo apt-get install -qy --no-install-recommends g++ libopenblas-dev
fi

[ -x "$peers/bin/pip" ] || micromamba create -q -y -p "$peers" -c conda-forge python=3.10 pip
# MinkowskiEngine's setup.py calls whichever pip is on the path.
export PATH=$peers/bin:$PATH
pip install -q numpy==1.23.5 setuptools==59.8.0 wheel ninja typing-extensions \
    spconv==2.3.8 safetensors==0.4.5
pip install -q torch==1.13.1
MAX_JOBS=1 CFLAGS=-g0 pip install -q --no-deps --no-build-isolation MinkowskiEngine==0.5.4
