#!/bin/sh
# Install Headrace as a user would, into empty environments outside the checkout, and build the
# example with each. The git URL gives the last commit; the wheel gives the work tree.
set -eu
python=${1:-python3}
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PIP_DISABLE_PIP_VERSION_CHECK=1
cd "$scratch"

build_example_from() {
    "$python" -m venv "$1"
    "$1/bin/pip" install --quiet --no-compile "$2"
    cp -R "$checkout/examples/shop" "$1/shop"
    rm -rf "$1/shop/target" "$1/shop/shop.duckdb"
    (cd "$1/shop" && ../bin/headrace build --quiet && test -s target/run_results.json)
    echo "Installed from $1: the example builds."
}

"$python" -m pip wheel --quiet --no-deps --wheel-dir dist "$checkout"
build_example_from wheel dist/headrace-*.whl
build_example_from git "git+file://$(printf %s "$checkout" | sed 's/ /%20/g')"
