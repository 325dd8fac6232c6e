#!/usr/bin/env bash
# Runs make docker-build in a Linux container, for a host that is not Linux. It builds in a volume, because
# the root has names that differ only in case.
set -euo pipefail

apt-get update -qq
apt-get install -y -qq --no-install-recommends ca-certificates gcc libc6-dev make rsync
export MAMBA_ROOT_PREFIX=/build/mamba GOPATH=/build/gopath GOCACHE=/build/gocache PATH=/build/go/bin:$PATH
command -v go >/dev/null || micromamba create --yes --quiet --prefix /build/go --override-channels --channel conda-forge 'go-nocgo=1.26'

rsync --archive --delete --exclude /bin --exclude /data --exclude /dist --exclude /.git --exclude /.env /checkout/ /build/checkout/
cd /build/checkout
if [[ $(uname -m) == aarch64 && ! -d runtime/linux-aarch64 ]]; then
  make lock
  cp -R runtime/linux-aarch64 /checkout/runtime/
fi
make docker-build VERSION="$1"
mkdir -p /checkout/bin
rsync --archive bin/linux bin/images /checkout/bin/
