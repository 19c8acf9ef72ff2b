#!/bin/sh
# Time every workload beside both peers, and print the table of docs/performance.md. It takes hours,
# nearly all of them dbt-core's at 20,000 models.
#
#     bench/all.sh VENV PEERS [PROJECT...]
#
# VENV has Headrace installed, install_peers.sh has filled PEERS, and each PROJECT has a DuckDB
# profile and its packages. Give absolute paths.
set -u
bench=$(dirname "$0") bin=${1:?give VENV}/bin peers=${2:?give PEERS}
shift 2
rows=$(mktemp)
engines() {
    script=$1
    shift
    "$bin/python" "$bench/$script" "headrace=$bin/headrace" "v2=$peers/dbt-v2 --partial-parse" \
        "core=$peers/dbt-core" --json "$rows" "$@" >&2
}
generated() {
    engines race.py --python "headrace=$bin/python" "core=$peers/core/bin/python" --only all "$@"
}

generated --models 20 --seed 21 --runs 5
generated --models 2000 --seed 22
generated --models 20000 --seed 23 --runs 1
engines race.py --models 100 --rows 1000000 --seed 24 --runs 1 --only build
engines large_data.py
for project; do
    engines race.py --project "$project" --only parse-cold
done
"$bin/python" "$bench/table.py" "$rows"
rm "$rows"
