#!/usr/bin/env bash
# Builds the images of an earlier commit, with that commit's own Makefile, in bin/releases/COMMIT. The test cluster can
# then run them.
source "$(dirname "$0")/paths.sh"

commit=${1:?Usage: $0 COMMIT}
release=$top/bin/releases/$commit
git -C "$top" cat-file -e "$commit^{commit}" || die "$commit is not a commit of this checkout. If the clone is shallow, run: git fetch --unshallow"

if [[ ! -f $release/built ]]; then
  rm -rf "$release"
  mkdir -p "$release/bin"
  git -C "$top" archive "$commit" | tar --extract --directory "$release"
  # The release builds again only those parts of the runtime that its locks pin differently. It replaces files and
  # never writes into them, so links are safe.
  cp --archive --link "$top/bin/runtime/." "$release/bin/runtime"
  ln -s "$top/bin/kubectl" "$top/bin/kustomize" "$release/bin/"
  make -C "$release" docker-build bin/operator/kustomization.yaml VERSION="$commit"
  touch "$release/built"
fi
mkdir -p "$cache/images"
for image in "$release"/bin/images/*.tar; do
  ln -sf "$image" "$cache/images/$commit-${image##*/}"
done
