package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// outcome is what a script printed, and the calls that it made of other programs, one to a line.
type outcome struct {
	said, calls string
	failed      bool
}

// runScript runs a command in a copy of the scripts, where kubectl, kind, docker, curl and sub-make are fakes.
// replies holds the branches of a shell case statement over each call, such as "kubectl get crd x".
func runScript(t *testing.T, replies, command string) outcome {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir+"/kind", os.DirFS("../../kind")), os.Mkdir(dir+"/bin", 0o755), os.WriteFile(dir+"/calls", nil, 0o644))
	fake := "#!/bin/sh\ncall=\"${0##*/} $*\"\necho \"$call\" >>" + dir + "/calls\ncase $call in\n" + replies + "\nesac\n"
	for _, program := range []string{"kubectl", "kind", "docker", "curl", "sub-make"} {
		check(t, os.WriteFile(dir+"/bin/"+program, []byte(fake), 0o755))
	}
	cmd := exec.Command("bash", "-c", command)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "MAKE=bin/sub-make"}
	out, err := cmd.CombinedOutput()
	return outcome{string(out), read(t, dir+"/calls"), err != nil}
}

// expect looks for each text in what was said and called. One that starts with "no " must be absent.
func (o outcome) expect(t *testing.T, failed bool, texts ...string) {
	t.Helper()
	all := o.said + o.calls
	if o.failed != failed {
		t.Errorf("failed is %t:\n%s", o.failed, all)
	}
	for _, text := range texts {
		if rest, absent := strings.CutPrefix(text, "no "); strings.Contains(all, rest) == absent {
			t.Errorf("want %s in:\n%s", text, all)
		}
	}
}

func TestAFailedStepIsNamedWithTheCommandThatResumes(t *testing.T) {
	runScript(t, "*' apply') echo the cause; exit 2;;", "make --file kind/deploy.mk deploy OVERLAYS='kata kafka'").
		expect(t, true, "== 1/8 check-host", "the cause", "step 6 of 8, apply", `make deploy OVERLAYS=kata\ kafka`+"\n", "no wait-ready")
}

// Ubuntu denies user namespaces, which a sandbox on the host needs and a cluster does not.
func TestBuildingTheImagesStartsNoSandbox(t *testing.T) {
	out, err := exec.Command("make", "--directory", "../..", "--dry-run", "docker-build").CombinedOutput()
	outcome{said: string(out), failed: err != nil}.expect(t, false, "deploy images", "no kind/", "no doctor")
}

func TestAnExistingKindClusterIsStartedAndNeverMadeAgain(t *testing.T) {
	const start = "kind/node.sh start mine"
	runScript(t, "'kind get clusters') echo mine-too;;", start).expect(t, false, "kind create cluster --name mine")
	runScript(t, "'kind get clusters') echo mine;;", start).expect(t, false, "docker start mine-control-plane", "no create", "no delete")
	runScript(t, "'kind get clusters') exit 1;;", start).expect(t, true, "no create")
}

func TestABrokerOfAnotherClassIsReplaced(t *testing.T) {
	const (
		eventing = "'kubectl get crd'*) echo crd;; 'kubectl get brokers'*) echo MTChannelBasedBroker;;"
		kafka    = "*kafka-broker-ingress*) echo service;;"
		deleted  = "kubectl delete brokers.eventing.knative.dev default"
	)
	apply := func(replies, dir string) outcome {
		built, err := exec.Command("../../bin/kustomize", "build", "../../"+dir).Output()
		file := t.TempDir() + "/all.yaml"
		check(t, err, os.WriteFile(file, built, 0o644))
		return runScript(t, replies, "kind/broker.sh "+file)
	}
	apply(eventing+kafka, "kustomize/overlays/kafka").expect(t, false, deleted)
	apply(eventing, "kustomize/overlays/kafka").expect(t, true, "needs Knative's Kafka broker", "no delete")
	apply(eventing, "config").expect(t, false, "no delete")
	apply(eventing, "kustomize/overlays/serving-alone").expect(t, false, "delete --kustomize config/eventing")
}

func TestKnativeIsInstalledOnlyWhereItIsLacking(t *testing.T) {
	const (
		serving   = "kind/knative.sh serving"
		downloads = `curl*) while [ "$1" != --output ]; do shift; done; touch "$2";;`
	)
	runScript(t, "'kubectl get crd'*) echo crd;;", serving).expect(t, false, "no apply")
	runScript(t, "'kubectl get crd'*) exit 1;;", serving).expect(t, true, "did not say", "no apply")
	runScript(t, "curl*) exit 6;;", serving).expect(t, true, "create configmap installing-serving", "Could not download", "no delete")
	runScript(t, downloads+"'kubectl get crd'*|'kubectl get configmap'*) echo cut-short;;", serving).
		expect(t, false, "kourier.yaml", "deployment --namespace kourier-system", "delete configmap installing-serving", "no set resources")
	runScript(t, downloads+"'kubectl get nodes'*) echo small;;", serving).
		expect(t, false, "set resources deployment --all --namespace kourier-system", "queue-sidecar-cpu-request")
}
