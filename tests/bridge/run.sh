#!/bin/sh
# Install each named warehouse's plugin and server under HOME, and run tests/bridge on it.
# Usage: run.sh PYTHON HOME "NAME..." [PYTEST ARGUMENT...]
# Plugins bring dbt-core with them, so they get an environment of their own.
set -eu
python=$1
mkdir -p "$2"
home=$(cd "$2" && pwd)
names=$3
shift 3
cd "$(dirname "$0")/../.."

install() {
    folder=$home/$1
    shift
    [ -x "$folder/bin/python" ] || "$python" -m venv "$folder"
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

need() {
    command -v "$1" >/dev/null || { echo "The tests on $2 need $1." >&2; exit 1; }
}

server() {
    case $1 in
    bigquery)
        # An old pip cannot settle the emulator's pre-release dependencies.
        install bigquery --upgrade pip
        install bigquery 'bqemulator==1.4.*' numpy 'duckdb==1.5.*' ;;
    snowflake) install snowflake 'fakesnow[server]==0.12.*' 'snowflake-connector-python<5' ;;
    spark) need java Spark ;;
    trino)
        need micromamba Trino
        micromamba create --quiet --yes --prefix "$home/trino" --override-channels \
            --channel conda-forge trino-server=434 ;;
    *) echo "There is no warehouse named $1." >&2; exit 1 ;;
    esac
}

status=0
for name in $names; do
    if [ ! "$home/$name.installed" -nt pyproject.toml ]; then
        server "$name" &
        [ "$name" = spark ] && driver='pyspark[connect]==4.0.*' || driver=
        install plugins --editable ".[$name]" 'dbt-core==1.11.*' 'pytest==9.*' ${driver:+"$driver"}
        wait $!
        touch "$home/$name.installed"
    fi
    echo "== $name"
    WAREHOUSE=$name WAREHOUSE_HOME=$home "$home/plugins/bin/pytest" -q tests/bridge "$@" || status=1
done
exit $status
