#!/usr/bin/env bash
# Starts, enters and stops the test cluster. All its processes descend from one, in network, mount and PID
# namespaces of their own. Ending that one ends them all, and takes every link, rule and mount with it.
source "$(dirname "$0")/paths.sh"

[[ $EUID == 0 ]] || die "The test cluster needs root, to make its namespaces."

# find_init sets init to the cluster's first process, and fails if there is none.
find_init() {
  local parent
  parent=$(cat "$cache/pid" 2>/dev/null) &&
    grep -qaF "$here/init.sh" "/proc/$parent/cmdline" 2>/dev/null &&
    init=$(pgrep --parent "$parent")
}

stopped() { ! find_init; }

enter() {
  find_init || die "The test cluster is not running. Start it with: make cluster-up"
  KUBECONFIG=$state/admin.conf SANDCHAIN_SERVER=http://$address:30080 E2E_DATABASE=$address:5432 E2E_AUDIT_LOG=$logs/audit.log \
    nsenter --target "$init" --net --mount --pid --uts --ipc --wdns="$PWD" "$@"
}

case ${1:-} in
up)
  if stopped; then
    mkdir -p "$logs/pods"
    rm -f "$logs"/*.log "$logs"/pods/*.log
    unshare --net --mount --propagation private --pid --mount-proc --uts --ipc --fork --kill-child \
      "$here/init.sh" </dev/null >"$logs/init.log" 2>&1 &
    echo $! >"$cache/pid"
    eventually 10 find_init
  fi
  eventually 300 enter kubectl get node fast
  ;;
run)
  enter "${@:2}"
  ;;
down)
  if find_init; then
    kill -KILL "$init"
    eventually 60 stopped
  fi
  ;;
*)
  die "Usage: $0 up | run COMMAND... | down"
  ;;
esac
