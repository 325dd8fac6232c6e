#!/usr/bin/env bash
# Builds the disk of a QEMU guest that runs a real kubelet and containerd. The images are unpacked here, because
# an emulated guest takes minutes for each.
source "$(dirname "$0")/../paths.sh"

for program in qemu-system-x86_64 mmdebstrap mke2fs gcc; do
  command -v "$program" >/dev/null || die "$program is not on PATH. The guest needs Debian's qemu-system-x86, mmdebstrap, e2fsprogs and gcc."
done
# Whatever the tools below mount or start ends with this script.
[[ $$ == 1 ]] || exec unshare --mount --propagation private --pid --mount-proc --fork "$0"

guest=$cache/guest
mkdir -p "$guest"
build_go "$here/containerd" tool
if [[ ! -f $guest/debian.tar ]]; then
  mmdebstrap --quiet --variant=essential --format=tar bookworm "$guest/debian.partial" \
    --include=linux-image-cloud-amd64,containernetworking-plugins,iproute2,iptables,kmod,mount,nftables,runc
  mv "$guest/debian.partial" "$guest/debian.tar"
fi

root=$(mktemp -d "$guest/root.XXXXXX")
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
tar --extract --file "$guest/debian.tar" --directory "$root"
cp "$root"/boot/vmlinuz-* "$guest/kernel"
cp "$root"/boot/initrd.img-* "$guest/initrd"
cp -R "$cache"/bin/{containerd,containerd-shim-runc-v2,fastnode} "$cache/conda/bin/kubelet" \
  "$top"/bin/linux/{runsc,gvisor-bin,containerd-shim-runsc-v1} "$root/usr/local/bin/"
cp "$here"/guest/{containerd.toml,kubelet.yaml} "$top/kind/runsc.toml" "$root/etc/"
install -D "$here/guest/network.json" "$root/etc/cni/net.d/pods.conflist"
cp "$here/guest/init.sh" "$root/init.sh"

echo 'int pause(void); int main(void) { return pause(); }' | gcc -static -x c -o "$cache/bin/pause" -
pack_program pause
mount --types tmpfs tmpfs /run
printf 'version = 3\ndisabled_plugins = ["io.containerd.cri.v1.runtime", "io.containerd.internal.v1.opt"]\n' >/run/unpack.toml
unshare --net containerd --config /run/unpack.toml --root "$root/var/lib/containerd" >"$guest/unpack.log" 2>&1 &
eventually 60 ctr version
for image in "$cache"/images/{dev.local_{pause,queue}_test,sandchain,sandchain-sandbox}.tar; do
  ctr --namespace k8s.io images import --local "$image" >/dev/null
done
kill $! && wait
rm -f "$guest/disk"
mke2fs -q -t ext4 -d "$root" "$guest/disk" 12G
