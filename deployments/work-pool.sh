#!/usr/bin/env sh
# Sweeps on a Prefect work pool. Every machine needs trustsweep[postgres], the variables below and the cycles' own.
#   work-pool.sh deploy CYCLE_OR_DIR...   once, and after each edit of a cycle
#   work-pool.sh worker                   on each machine
set -eu
: "${PREFECT_API_URL:?the Prefect server, such as http://prefect.internal:4200/api}"
: "${TRUSTSWEEP_DATABASE_URL:?the registry, such as postgresql://sweep:password@db.internal/registry}"
export DO_NOT_TRACK=1
pool=${POOL:-sweeps}

case ${1:-} in
deploy)
    shift
    exec trustsweep deploy "$@" --pool "$pool"
    ;;
worker)
    exec prefect worker start --pool "$pool" --type process --limit "${LIMIT:-2}" --install-policy never
    ;;
*)
    echo "usage: $0 deploy CYCLE_OR_DIR... | worker" >&2
    exit 2
    ;;
esac
