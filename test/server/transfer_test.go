package server

import (
	"io"
	"testing"

	"sandchain/test/servertest"
)

// BenchmarkLargeFile sends a 100 MiB file into a sandbox and a changed copy back out. It reports how far
// the server's peak resident memory rose above what it held before.
func BenchmarkLargeFile(b *testing.B) {
	const size = 100 << 20
	s := servertest.Start(b)
	s.Exec("w", "import os")
	s.ResetPeakMemory()
	before := s.PeakMemory()
	for b.Loop() {
		if _, err := s.Client.Upload(b.Context(), "w", "in", io.LimitReader(zeros{}, size), size); err != nil {
			b.Fatal(err)
		}
		result := s.Exec("w", "open('out', 'wb').write(os.urandom(8) + open('in', 'rb').read()[8:])")
		if len(result.Files) != 1 || result.Files[0].Size != size {
			b.Fatalf("%+v", result)
		}
		if err := s.Client.Download(b.Context(), result.Files[0], io.Discard); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(s.PeakMemory()-before)/(1<<20), "MiB-risen")
}
