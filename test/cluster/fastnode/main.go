//go:build linux

// Fastnode stands in for a kubelet in the test cluster. It runs pods from image files with runc, or with runsc for
// the gVisor runtime class, and enforces NetworkPolicies. It makes no cgroups, so resource limits bind nothing.
//
// It mounts and routes freely, and so starts only in the namespaces that cluster.sh made.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net/netip"
	"os"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// settings holds the command-line flags, which the test cluster's scripts set.
type settings struct {
	name, address  string
	pods           netip.Prefix
	state, logs    string
	images, layers string
	pki            string
	runsc          string
	firewallOnly   bool
}

func main() {
	var s settings
	kubeconfig := flag.String("kubeconfig", "", "the cluster's credentials")
	flag.StringVar(&s.name, "name", "fast", "the Node's name")
	flag.StringVar(&s.address, "address", "", "the Node's address, where DNS is served too")
	flag.TextVar(&s.pods, "pods", netip.Prefix{}, "the pods' addresses")
	flag.StringVar(&s.state, "state", "", "a folder for the pods' files")
	flag.StringVar(&s.logs, "logs", "", "a folder for the containers' output")
	flag.StringVar(&s.images, "images", "", "a folder of images, as docker save writes them")
	flag.StringVar(&s.layers, "layers", "", "a folder for unpacked layers")
	flag.StringVar(&s.pki, "pki", "", "the folder of kubeadm's certificates")
	flag.StringVar(&s.runsc, "runsc", "runsc", "gVisor's program")
	flag.BoolVar(&s.firewallOnly, "police", false, "only enforce NetworkPolicies, for the pods of a kubelet")
	flag.Parse()
	log.Fatal(run(context.Background(), *kubeconfig, s))
}

func run(ctx context.Context, kubeconfig string, s settings) error {
	if host, _ := os.Hostname(); host != "sandchain-test-cluster" {
		return errors.New("this is not the test cluster's namespace: start the node with test/cluster/cluster.sh up")
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	if s.firewallOnly {
		return runFirewall(ctx, api, s.name)
	}
	n := &node{settings: s, api: api, network: newNetwork(s.pods), store: &imageStore{dir: s.images, layers: s.layers}}
	return n.run(ctx)
}
