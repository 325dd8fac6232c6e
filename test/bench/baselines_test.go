package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"sandchain/internal/sandbox/runsc/runsctest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const (
	printWork  = "print(6 * 7)"
	pandasWork = `import numpy as np, pandas as pd
rng = np.random.default_rng(0)
frame = pd.DataFrame({'key': rng.integers(0, 100, 100_000), 'value': rng.random(100_000)})
print(frame.groupby('key').value.mean().max())`
	plotWork = `import matplotlib.pyplot as plt
plt.plot([n * n for n in range(100)])
plt.savefig('plot.png')
plt.close()`
	statisticsWork = `import numpy as np
from scipy import stats
from sklearn.linear_model import LinearRegression
x = np.random.default_rng(0).normal(size=(1000, 3))
print(stats.ttest_ind(x[:, 0], x[:, 1]).pvalue, LinearRegression().fit(x[:, :2], x[:, 2]).coef_)`
	seabornWork = `import matplotlib.pyplot as plt, numpy as np, seaborn as sns
sns.histplot(np.random.default_rng(0).normal(size=1000))
plt.savefig('plot.png')
plt.close()`
)

// serve starts a server with the default pool.
func serve(b *testing.B, env ...string) *servertest.Server {
	return servertest.Start(b, append([]string{"SANDBOX_POOL_SIZE="}, env...)...)
}

func run(b *testing.B, u *servertest.User, workspace, code string) event.Result {
	result := u.Exec(workspace, code)
	if result.Status != event.StatusOK {
		b.Errorf("%+v", result)
	}
	return result
}

func ours(b *testing.B, s *servertest.Server, workspace, code string) measurement {
	return timed(func() { run(b, s.User, workspace, code) })
}

// python prepares the sandbox's own Python and packages to run on the host. It keeps its font cache in dir.
func python(b *testing.B, dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(runsctest.RuntimeDir(b), "root/usr/bin/python3"), append([]string{"-B"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + dir, "MPLBACKEND=agg", "LANG=C.UTF-8"}, os.Stderr
	return cmd
}

func host(b *testing.B, code string) measurement {
	dir := b.TempDir()
	return func() time.Duration {
		cmd := python(b, dir, "-c", code)
		return timed(func() {
			if _, err := cmd.Output(); err != nil {
				b.Fatal(err)
			}
		})()
	}
}

func seconds(b *testing.B, text string) time.Duration {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		b.Fatal(err)
	}
	return time.Duration(n * float64(time.Second))
}

// newPythonInSandbox starts a new python3 in a warm sandbox. It is timed in there, so it pays nothing for the way in and out.
func newPythonInSandbox(b *testing.B, s *servertest.Server, code string) measurement {
	return func() time.Duration {
		return seconds(b, run(b, s.User, "usual", fmt.Sprintf(`import subprocess, time
began = time.perf_counter()
subprocess.run(['python3', '-c', %q], check=True, capture_output=True)
print(time.perf_counter() - began)`, code)).Stdout)
	}
}

// jupyter starts a kernel on the host, and returns a function that measures code in it. That is timed in its client.
func jupyter(b *testing.B, args ...string) func(code string) measurement {
	script, _ := filepath.Abs("jupyter.py")
	cmd := python(b, b.TempDir(), append([]string{script}, args...)...)
	cmd.Env = append(cmd.Env, "PYTHONDONTWRITEBYTECODE=1", "PYTHONPATH="+filepath.Join(runsctest.RuntimeDir(b), "../jupyter"))
	return timedBy(b, cmd)
}

// timedBy starts a client that reads code, as lines of JSON, and prints the seconds that each took.
func timedBy(b *testing.B, cmd *exec.Cmd) func(code string) measurement {
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = in.Close(); _ = cmd.Wait() })
	replies := bufio.NewScanner(out)
	return func(code string) measurement {
		return func() time.Duration {
			_ = json.NewEncoder(in).Encode(code)
			replies.Scan()
			return seconds(b, replies.Text())
		}
	}
}
