#!/usr/bin/env bash
# "start CLUSTER" makes the kind cluster, or starts it again. "load CLUSTER" gives its node gVisor and the images.
source "$(dirname "$0")/lib.sh"

node=$2-control-plane
case $1 in
start)
  clusters=$(kind get clusters)
  if grep -qxF -- "$2" <<<"$clusters"; then
    docker start "$node" >/dev/null # it may have stopped with Docker
  else
    kind create cluster --name "$2" --config kind/cluster.yaml --wait 5m
  fi
  kind export kubeconfig --name "$2" && retry kubectl get --raw /readyz && exit
  die "The cluster $2 does not answer. See: docker logs $node" \
    "If it was never fully made, delete it, with any data that it has: bin/kind delete cluster --name $2"
  ;;
load)
  # Copied and not mounted, so that the node still starts once the checkout has been cleaned or moved.
  for program in runsc gvisor-bin containerd-shim-runsc-v1; do
    docker cp "bin/linux/$program" "$node:/usr/local/bin/"
  done
  docker cp kind/runsc.toml "$node:/etc/"
  for image in bin/images/*.tar; do
    echo "Loading $image"
    kind load image-archive --name "$2" "$image"
  done
  ;;
esac
