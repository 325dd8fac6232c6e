#!/usr/bin/env bash
# Tries the images: the service image's program must run Python in gVisor, with the sandbox image as its root.
set -euo pipefail
cd "$(dirname "$0")/.."

cmp -s bin/images/references.json bin/images/tried.json && exit
work=$(mktemp -d "$PWD/bin/images/smoke.XXXXXX")
trap 'rm -rf "$work"' EXIT
tar --extract --to-stdout --file bin/images/sandchain.tar --wildcards '*.tar*' | tar --extract --directory "$work"
"$work/usr/bin/sandchain" version
SANDCHAIN_IMAGE=$PWD/bin/images/sandchain-sandbox.tar SANDCHAIN_RUNTIME_DIR=$PWD/bin/runtime SANDCHAIN_CACHE_DIR=$work/cache \
  "$work/usr/bin/sandchain" doctor
cp bin/images/references.json bin/images/tried.json
