package doctor

// This file checks whether this machine can run the kind cluster of make deploy.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"sandchain/internal/sandbox/runtimedir"
)

// What Docker must have for the default deployment. Of the 6 GB that a user gives it, its kernel keeps a part.
const (
	ClusterCPUs   = 2
	ClusterMemory = 5400e6
)

const (
	firstDeployDisk = 8e9 // for the build, and as much again for the node's images
	redeployDisk    = 2e9
	resize          = "in Docker Desktop, raise it under Settings > Resources; with Colima, run: colima stop && colima start --cpu 2 --memory 6"
)

// host is where the checks look. Tests give it folders and a port of their own.
type host struct {
	sysctlDir string
	address   string // where kind/cluster.yaml publishes the gateway
	statDisk  func(path string) (disk, error)
}

// dockerInfo is the part of docker info's output that is read.
type dockerInfo struct {
	ServerVersion, OperatingSystem, DockerRootDir, KernelVersion string
	NCPU                                                         int
	MemTotal                                                     uint64
	SecurityOptions, ServerErrors                                []string
}

// CheckCluster examines Docker and this machine, and changes nothing. It needs no user namespaces and no runtime.
func CheckCluster(ctx context.Context) []Finding {
	return host{"/proc/sys", "127.0.0.1:30080", statDisk}.check(ctx)
}

func (h host) check(ctx context.Context) []Finding {
	tools := []runtimedir.Tool{
		runtimedir.Go, runtimedir.Micromamba, {Name: "curl", Purpose: "downloads Knative's manifests", Remedy: "apt install curl, or dnf install curl"},
	}
	if runtime.GOOS == "linux" { // elsewhere the images are built in a container
		tools = append(tools, runtimedir.GCC)
	}
	findings := checkTools(tools, false)

	info, engine := checkDocker(ctx)
	if findings = append(findings, engine); engine.Status == Failure {
		return append(findings, h.checkPort(""))
	}
	cluster := h.kindCluster(ctx)
	findings = append(findings,
		require("CPUs", info.NCPU >= ClusterCPUs, fmt.Sprintf("Docker has %d, and %d are needed", info.NCPU, ClusterCPUs), resize),
		require("memory", info.MemTotal >= ClusterMemory, "Docker has "+humanize.Bytes(info.MemTotal)+", and a machine of 6 GB is needed", resize),
	)
	// Docker Desktop and its like run a virtual machine, whose disk and kernel settings cannot be read from here.
	release, _ := os.ReadFile(filepath.Join(h.sysctlDir, "kernel/osrelease"))
	if strings.TrimSpace(string(release)) != info.KernelVersion || info.OperatingSystem == "Docker Desktop" {
		findings = append(findings, h.checkDisks(cluster != "", ".")...)
		findings = append(findings, Finding{
			Name: "Docker's machine", Status: Warning,
			Detail: "its disk and inotify limits are not checked from here; a first deploy puts about " + humanize.Bytes(firstDeployDisk) + " on that disk",
		})
	} else {
		findings = append(findings, h.checkDisks(cluster != "", ".", info.DockerRootDir)...)
		findings = append(findings, h.checkInotify("max_user_instances", 128, 512), h.checkInotify("max_user_watches", 8192, 524288))
	}
	return append(findings, h.checkPort(cluster))
}

func require(name string, met bool, detail, remedy string) Finding {
	if met {
		return Finding{Name: name, Status: OK, Detail: detail}
	}
	return Finding{name, Failure, detail, remedy}
}

func docker(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("docker %s: %w %s", args[0], cmp.Or(ctx.Err(), err), bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

func checkDocker(ctx context.Context) (info dockerInfo, _ Finding) {
	const name = "Docker"
	if _, err := exec.LookPath("docker"); err != nil {
		return info, Finding{name, Failure, "not on PATH; kind's node is a Docker container", "install it from https://docs.docker.com/get-docker/"}
	}
	out, err := docker(ctx, "info", "--format", "{{json .}}")
	if err == nil {
		err = json.Unmarshal(out, &info)
	}
	problem := strings.Join(info.ServerErrors, "\n") // some versions report these, and still exit with 0
	if err != nil {
		problem = err.Error()
	}
	switch {
	case strings.Contains(problem, "permission denied"):
		return info, Finding{name, Failure, problem, "sudo usermod --append --groups docker $USER, then sign in again"}
	case problem != "":
		return info, Finding{name, Failure, problem, "start Docker Desktop, or run: sudo systemctl start docker"}
	case info.ServerVersion == "":
		return info, Finding{name, Failure, "the docker command does not talk to Docker Engine; it may be Podman", "install Docker from https://docs.docker.com/get-docker/"}
	case slices.Contains(info.SecurityOptions, "name=rootless"):
		return info, Finding{name, Warning, "it is rootless, where gVisor may not start inside kind's node", "use the system's Docker: docker context use default"}
	}
	return info, Finding{Name: name, Status: OK, Detail: info.ServerVersion + " on " + info.OperatingSystem}
}

// kindCluster returns the name of the kind cluster that publishes the port, if one does.
func (h host) kindCluster(ctx context.Context) string {
	_, port, _ := net.SplitHostPort(h.address)
	// If this fails, a port in use is put down to another program, which is the safe answer.
	out, _ := docker(ctx, "ps", "--filter", "publish="+port, "--format", `{{.Label "io.x-k8s.kind.cluster"}}`)
	return strings.TrimSpace(string(out))
}

func (h host) checkPort(cluster string) Finding {
	const name = "port"
	if cluster != "" {
		return Finding{Name: name, Status: OK, Detail: h.address + " belongs to the kind cluster " + cluster}
	}
	listener, err := net.Listen("tcp", h.address)
	if err != nil {
		return Finding{name, Failure, err.Error(), "stop the program that has it; this names it: sudo lsof -i @" + h.address}
	}
	_ = listener.Close()
	return Finding{Name: name, Status: OK, Detail: h.address + " is free"}
}

// checkInotify compares a kernel limit with the least that distributions ship, and with what kind recommends.
func (h host) checkInotify(limit string, least, recommended int) Finding {
	f := Finding{Name: "inotify", Status: Warning, Remedy: fmt.Sprintf("sudo sysctl fs.inotify.%s=%d, and keep it in /etc/sysctl.d", limit, recommended)}
	text, err := os.ReadFile(filepath.Join(h.sysctlDir, "fs/inotify", limit))
	if err != nil {
		f.Detail = err.Error()
		return f
	}
	value, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	f.Detail = fmt.Sprintf("%s is %d", limit, value)
	if value >= recommended {
		return Finding{Name: f.Name, Status: OK, Detail: f.Detail}
	}
	if f.Detail += `, so pods may fail with "too many open files"`; value < least {
		f.Status = Failure
	}
	return f
}

// disk is one file system.
type disk struct{ device, free uint64 }

func statDisk(path string) (disk, error) {
	var file syscall.Stat_t
	var system syscall.Statfs_t
	if err := cmp.Or(syscall.Stat(path, &file), syscall.Statfs(path, &system)); err != nil {
		return disk{}, &os.PathError{Op: "measure", Path: path, Err: err}
	}
	return disk{uint64(file.Dev), system.Bavail * uint64(system.Bsize)}, nil
}

// checkDisks adds up the needs of the folders that share a file system.
func (h host) checkDisks(deployed bool, folders ...string) (findings []Finding) {
	each := uint64(firstDeployDisk)
	if deployed {
		each = redeployDisk
	}
	needed := map[uint64]uint64{}
	for _, folder := range folders {
		folder, _ = filepath.Abs(folder)
		d, err := h.statDisk(folder)
		if err != nil {
			findings = append(findings, Finding{Name: "disk", Status: Warning, Detail: err.Error()})
			continue
		}
		needed[d.device] += each
		detail := fmt.Sprintf("%s has %s free, and %s is needed", folder, humanize.Bytes(d.free), humanize.Bytes(needed[d.device]))
		findings = append(findings, require("disk", d.free >= needed[d.device], detail, "free some space; docker image prune and go clean -cache may give it"))
	}
	return findings
}
