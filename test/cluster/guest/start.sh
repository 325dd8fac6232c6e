#!/usr/bin/env bash
# Boots the guest on the test cluster's tap device, and moves the pool, and every pod that starts later, to it.
# The kubelet runs nowhere else: it takes over the kernel that it runs on.
source "$(dirname "$0")/../paths.sh"
only_inside

guest=$cache/guest
if ! kubectl get node guest >/dev/null 2>&1; then
  tar --create --file "$state/credentials.tar" --directory "$state" admin.conf pki/ca.crt
  qemu-system-x86_64 -accel tcg,thread=multi -cpu max,la57=off -smp 2 -m 6G -nodefaults -display none -no-reboot -serial "file:$logs/guest.log" \
    -kernel "$guest/kernel" -initrd "$guest/initrd" \
    -append 'console=ttyS0 root=/dev/vda rw init=/init.sh quiet clocksource=tsc tsc=reliable mitigations=off panic=-1' \
    -drive "file=$guest/disk,format=raw,if=virtio,snapshot=on" -drive "file=$state/credentials.tar,format=raw,if=virtio,readonly=on" \
    -netdev tap,id=lan,ifname=guest,script=no,downscript=no -device virtio-net-pci,netdev=lan -device virtio-rng-pci \
    </dev/null >"$logs/qemu.log" 2>&1 &
  ip route replace 10.244.1.0/24 via 10.88.0.2
fi
eventually 900 kubectl wait --for condition=Ready node/guest

k() { kubectl --namespace agentic-chain "$@"; }
kubectl cordon fast
# A sandbox takes minutes to start there, so the pool holds just the three that the test uses. Its isolation must be tried anew.
k patch sandboxwarmpool python-sandbox-warmpool --type merge --patch '{"spec": {"replicas": 3, "readinessGracePeriodSeconds": 3600}}'
k patch configmap sandbox-isolation --type merge --patch '{"data": null}'
k delete sandboxes --all
