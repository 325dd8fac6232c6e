#!/bin/bash
# The first process of the QEMU virtual machine that runs a real kubelet. Services are reached through the test
# cluster's other node, so it needs no kube-proxy.
export PATH=/usr/local/bin:/usr/sbin:/usr/bin
mount --types cgroup2 cgroup2 /sys/fs/cgroup
mount --make-rshared /
modprobe --all overlay veth nf_conntrack virtio_net virtio_rng
echo sandchain-test-cluster >/proc/sys/kernel/hostname
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
echo "nameserver 10.88.0.1" >/etc/resolv.conf
echo "127.0.0.1 localhost" >/etc/hosts

link=$(basename /sys/class/net/e*)
ip link set lo up
ip address add 10.88.0.2/24 dev "$link"
ip link set "$link" up
ip route add default via 10.88.0.1
tar --extract --file /dev/vdb --directory /etc

containerd --config /etc/containerd.toml --log-level warn &
until [[ -S /run/containerd/containerd.sock ]]; do sleep 1; done
fastnode --police --name guest --kubeconfig /etc/admin.conf &
kubelet --config /etc/kubelet.yaml --kubeconfig /etc/admin.conf --hostname-override guest --node-ip 10.88.0.2 &
wait
