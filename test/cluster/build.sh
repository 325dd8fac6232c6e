#!/usr/bin/env bash
# Fetches and builds the test cluster's programs, and packs those that run in pods.
source "$(dirname "$0")/paths.sh"

for program in micromamba runc ip nft iptables unshare nsenter pgrep; do
  command -v "$program" >/dev/null ||
    die "$program is not on PATH. The test cluster needs micromamba, and Debian's runc, iproute2, nftables, iptables, util-linux and procps."
done

if [[ ! -x $cache/conda/bin/kube-apiserver ]]; then
  micromamba create --yes --quiet --prefix "$cache/conda" --override-channels --channel conda-forge \
    kubernetes-{server,client,node}=1.34.3 etcd coredns traefik=3.7
fi

build_go "$here" knative.dev/serving/cmd/{activator,autoscaler,controller,queue,webhook} ./fastnode
CGO_ENABLED=0 go -C "$top" build -trimpath -o "$cache/bin/" ./test/e2e/model
mkdir -p "$cache/images"
ln -sf "$top"/bin/images/*.tar "$cache/images/"
for program in activator autoscaler controller queue webhook model; do
  pack_program "$program"
done
