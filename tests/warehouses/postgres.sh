#!/bin/sh
# `find` prints the folder of Postgres's programs. `install` gets them if there are none.
set -eu
own="$(cd "$(dirname "$0")/../.." && pwd)/.venv/postgres"

locate() {
    for initdb in "$own"/bin/initdb /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb \
        "$(command -v initdb || true)"; do
        if [ -x "$initdb" ]; then dirname "$initdb" && return; fi
    done
    return 1
}

# Without root, unpack Debian's packages into the checkout and wrap each program.
unpack() {
    mkdir -p "$own/bin" "$own/lists/partial" "$own/cache/archives/partial"
    state="-o Dir::State::Lists=$own/lists -o Dir::Cache=$own/cache -o Debug::NoLocking=1"
    apt-get $state update -qq
    apt-get $state install -qq --download-only --no-install-recommends postgresql
    for package in "$own"/cache/archives/*.deb; do dpkg -x "$package" "$own/root"; done
    libraries=$(echo "$own"/root/usr/lib/*-linux-*)
    for program in "$own"/root/usr/lib/postgresql/*/bin/*; do
        wrapper="$own/bin/$(basename "$program")"
        printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$libraries" "$program" >"$wrapper"
        chmod +x "$wrapper"
    done
}

if [ "$1" = install ] && ! locate >/dev/null; then
    if command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql
    elif command -v micromamba >/dev/null; then
        micromamba create -q -y -p "$own" -c conda-forge postgresql
    elif command -v apt-get >/dev/null; then
        unpack
    elif command -v brew >/dev/null; then
        brew install postgresql
    fi
fi
locate || { echo "The tests need Postgres 15 or later, with initdb on PATH." >&2; exit 1; }
