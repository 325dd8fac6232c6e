//go:build linux

package sandboxtest

import (
	"testing"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runsc/runsctest"
)

func TestRunsc(t *testing.T) {
	Run(t, func(t *testing.T, limits sandbox.Limits) sandbox.Backend { return runsctest.Open(t, limits) })
}

func BenchmarkRun(b *testing.B) {
	w := claim(b, runsctest.Open(b, sandbox.DefaultLimits()))
	for _, work := range []struct{ name, code string }{
		{"print", "print(1)"},
		{"flood", "for i in range(100_000): print(i)"},
		{"plot", "import matplotlib.pyplot as plt, os\nplt.plot([1, 4, 9])\nplt.show()"},
	} {
		b.Run(work.name, func(b *testing.B) {
			for b.Loop() {
				w.print(b, work.code)
			}
		})
	}
}
