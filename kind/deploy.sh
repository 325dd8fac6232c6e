#!/usr/bin/env bash
# Makes each of the targets that it is given, in order. If one fails or is interrupted, it says which, and how to go on.
set -euo pipefail

stopped() {
  printf '\nmake deploy stopped at step %d of %d, %s. The cause is above.\n' "$number" "$steps" "$step"
  printf 'Finished work, data and keys are kept. To resume:\n\n  make deploy%s\n\n' "${VARIABLES:+ $VARIABLES}"
}

steps=$# number=0
trap 'stopped >&2' EXIT
for step; do
  echo "== $((++number))/$steps $step"
  "$MAKE" --no-print-directory "$step"
done
trap - EXIT
