# Where the test cluster keeps things. The other scripts source this.
# shellcheck shell=bash disable=SC2034
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
top=$(cd "$here/../.." && pwd)
cache=$top/bin/cluster # programs, images and layers; kept between clusters
logs=$cache/logs       # of the last cluster
state=/run/cluster     # exists only inside the cluster's mount namespace
address=10.88.0.1      # the control plane and the fast node; exists only inside its network namespace

export PATH=$cache/bin:$cache/conda/bin:$PATH

die() {
  echo "$*" >&2
  exit 1
}

# eventually SECONDS COMMAND... repeats a command until it succeeds.
eventually() {
  local deadline=$((SECONDS + $1))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { "${@:2}" && return || die "Gave up on: ${*:2}. See $logs."; }
    sleep 1
  done
}

# only_inside stops a script that would otherwise change this machine's own network or mounts.
only_inside() {
  [[ $(hostname) == sandchain-test-cluster ]] || die "$0 runs only inside the test cluster: use $here/cluster.sh."
}

# build_go FOLDER PACKAGE... builds programs into the cache. Equal flags let the modules share compiled packages.
build_go() {
  CGO_ENABLED=0 go -C "$1" build -trimpath -buildvcs=false -ldflags=-s -o "$cache/bin/" "${@:2}"
}

# pack TAG FOLDER ENTRYPOINT writes a folder's content as an image, in the format of docker save.
pack() {
  local work digest
  work=$(mktemp -d)
  tar --create --file "$work/layer.tar" --owner=0 --group=0 --mtime=@0 --sort=name --directory "$2" .
  digest=$(sha256sum <"$work/layer.tar" | cut -d' ' -f1)
  printf '{"os":"linux","architecture":"%s","config":{"Entrypoint":["%s"],"User":"65532:65532"},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(go env GOARCH)" "$3" "$digest" >"$work/config.json"
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$1" >"$work/manifest.json"
  mkdir -p "$cache/images"
  tar --create --remove-files --file "$cache/images/${1//[\/:]/_}.tar" --directory "$work" manifest.json config.json layer.tar
  rmdir "$work"
}

# pack_program NAME makes the image dev.local/NAME:test. Knative does not look up tags under dev.local.
pack_program() {
  local root
  root=$(mktemp -d)
  chmod 755 "$root"
  cp "$cache/bin/$1" "$root/"
  pack "dev.local/$1:test" "$root" "/$1"
  rm "$root/$1"
  rmdir "$root"
}
