#!/usr/bin/env bash
# Starts PostgreSQL as a plain process in the test cluster, since its image cannot be had without a registry.
source "$(dirname "$0")/paths.sh"
only_inside

# It refuses to be root, and another user may be unable to read the checkout.
run() { unshare --map-user=65534 --map-group=65534 "$top/bin/postgres/bin/$1" --pgdata "$state/postgres" "${@:2}"; }
[[ -d $state/postgres ]] && exit
run initdb --auth trust --username sandchain --encoding UTF8 --locale C >/dev/null
echo "host all all 10.0.0.0/8 trust" >>"$state/postgres/pg_hba.conf"
run pg_ctl start --log "$logs/postgres.log" --options "-h $address -k $state -c max_connections=300" >/dev/null
"$top/bin/postgres/bin/createdb" --host "$address" --username sandchain sandchain
