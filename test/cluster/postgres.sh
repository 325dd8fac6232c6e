#!/usr/bin/env bash
# Starts PostgreSQL as a plain process in the test cluster, since its image cannot be had without a registry.
# With the argument "stop", it stops it.
source "$(dirname "$0")/paths.sh"
only_inside

# It refuses to be root, and another user may be unable to read the checkout.
run() { unshare --map-user=65534 --map-group=65534 "$top/bin/postgres/bin/$1" --pgdata "$state/postgres" "${@:2}"; }
start() { run pg_ctl start --log "$logs/postgres.log" --options "-h $address -k $state -c max_connections=300" >/dev/null; }

if [[ ${1:-} == stop ]]; then
  run pg_ctl stop >/dev/null
elif [[ -d $state/postgres ]]; then
  run pg_ctl status >/dev/null || start
else
  run initdb --auth trust --username sandchain --encoding UTF8 --locale C >/dev/null
  echo "host all all 10.0.0.0/8 trust" >>"$state/postgres/pg_hba.conf"
  start
  "$top/bin/postgres/bin/createdb" --host "$address" --username sandchain sandchain
fi
