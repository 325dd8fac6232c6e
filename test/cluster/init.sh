#!/usr/bin/env bash
# The test cluster's first process: it starts the control plane and fastnode (a minimal kubelet), then reaps orphans.
source "$(dirname "$0")/paths.sh"

[[ $$ == 1 && $(ip -oneline link show up | wc -l) == 0 ]] || die "$0 needs new namespaces: use $here/cluster.sh up."
hostname sandchain-test-cluster
unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy

# In this namespace, nothing can write to the machine's cgroups, and all state is in memory.
for point in $(findmnt --submounts --list --noheadings --output TARGET /sys); do
  mount --options remount,bind,ro "$point"
done
mount --types tmpfs --options mode=755 tmpfs /run
mkdir "$state"
cd "$state"

# The tap device leads nowhere until a guest is started on it.
ip link set lo up
ip tuntap add guest mode tap
ip address add "$address/24" dev guest
ip link set guest up
ip route add default dev guest
echo 1 >/proc/sys/net/ipv4/ip_forward

start() { "$@" >"$logs/$1.log" 2>&1 & }

pki=$state/pki
cat >kubeadm.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $address}
nodeRegistration: {criSocket: "unix:///dev/null"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version --output short | grep -oE '^v[0-9.]+')
certificatesDir: $pki
encryptionAlgorithm: ECDSA-P256
END
kubeadm init phase certs all --config kubeadm.yaml
kubeadm init phase kubeconfig super-admin --config kubeadm.yaml --kubeconfig-dir "$state"
mv super-admin.conf admin.conf
export KUBECONFIG=$state/admin.conf

# Tests count the requests that Sandchain's own accounts make.
cat >audit.yaml <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts:agentic-chain"]}]
END

start etcd --data-dir etcd
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" \
  --audit-policy-file audit.yaml --audit-log-path "$logs/audit.log" \
  --service-cluster-ip-range 10.96.0.0/16 --authorization-mode RBAC --enable-aggregator-routing \
  --enable-admission-plugins OwnerReferencesPermissionEnforcement --enable-priority-and-fairness=false \
  --client-ca-file "$pki/ca.crt" --tls-cert-file "$pki/apiserver.crt" --tls-private-key-file "$pki/apiserver.key" \
  --kubelet-client-certificate "$pki/apiserver-kubelet-client.crt" --kubelet-client-key "$pki/apiserver-kubelet-client.key" \
  --kubelet-preferred-address-types InternalIP --service-account-issuer https://kubernetes.default.svc \
  --service-account-key-file "$pki/sa.pub" --service-account-signing-key-file "$pki/sa.key"
eventually 240 kubectl get --raw /readyz
start kube-controller-manager --kubeconfig admin.conf --leader-elect=false --secure-port 0 --kube-api-qps 200 --kube-api-burst 400 \
  --root-ca-file "$pki/ca.crt" --service-account-private-key-file "$pki/sa.key" --node-monitor-grace-period 5m \
  --flex-volume-plugin-dir "$state/flex"
start kube-scheduler --kubeconfig admin.conf --leader-elect=false --secure-port 0
# The zeros keep kube-proxy away from connection tracking's settings, some of which are the whole machine's.
start kube-proxy --kubeconfig admin.conf --hostname-override fast --cluster-cidr 10.244.0.0/16 --iptables-min-sync-period 0 \
  --conntrack-max-per-core 0 --conntrack-min 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0 \
  --oom-score-adj 0
cat >Corefile <<END
cluster.local {
  bind $address
  kubernetes cluster.local {
    kubeconfig $KUBECONFIG
  }
}
. {
  bind $address
  template ANY ANY {
    rcode NXDOMAIN
  }
}
END
start coredns -conf Corefile
start fastnode --kubeconfig admin.conf --address "$address" --pods 10.244.0.0/24 --pki "$pki" --state "$state/pods" \
  --logs "$logs/pods" --images "$cache/images" --layers "$cache/layers" --runsc "$top/bin/runtime/runsc"
wait
