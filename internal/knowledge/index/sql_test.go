package index_test

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sandchain/internal/knowledge"
	"sandchain/internal/knowledge/index"
	"sandchain/internal/knowledge/knowledgetest"
	"sandchain/internal/knowledge/reader/readertest"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
)

func TestContract(t *testing.T) {
	storetest.Each(t, map[string]func(*testing.T, storetest.Store){
		"index": func(t *testing.T, st storetest.Store) {
			knowledgetest.Run(t, st.Store, index.NewSQL(st.Store))
		},
	})
}

const dimensions = 384

// scatter gives each text a unit vector near one of 50 centres, as real embeddings cluster by subject.
func scatter(text string) []float32 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text))
	own, centre := rand.New(rand.NewPCG(hash.Sum64(), 1)), rand.New(rand.NewPCG(hash.Sum64()%50, 2))
	v := make([]float32, dimensions)
	for i := range v {
		v[i] = float32(own.NormFloat64() + centre.NormFloat64())
	}
	length := float32(math.Sqrt(float64(product(v, v))))
	for i := range v {
		v[i] /= length
	}
	return v
}

func product(a, b []float32) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func TestSketchesKeepTheNearestPassages(t *testing.T) {
	sqlIndex, ctx := index.NewSQL(storetest.SQLite(t).Store), t.Context()
	d := store.Document{Tenant: "t", Version: "v"}
	var entries []knowledge.Entry
	for i := range 64 * 80 {
		entries = append(entries, knowledge.Entry{Text: fmt.Sprint(i), Vector: scatter(fmt.Sprint(i))})
		if len(entries)%64 == 0 {
			if err := sqlIndex.Add(ctx, d, len(entries)-64, entries[len(entries)-64:]); err != nil {
				t.Fatal(err)
			}
		}
	}
	for i := range 10 {
		query := scatter(fmt.Sprint("query ", i))
		best := slices.MaxFunc(entries, func(a, b knowledge.Entry) int { return cmp.Compare(product(query, a.Vector), product(query, b.Vector)) })
		if hits, err := sqlIndex.Near(ctx, d.CollectionID(), "", query, nil, 1); err != nil || hits[0].Text != best.Text || fmt.Sprint(hits[0].Number) != best.Text {
			t.Errorf("query %d found %+v, want %s: %v", i, hits, best.Text, err)
		}
	}
}

// BenchmarkSearch searches documents of 100 passages. Each passage has 60 words, drawn from 50,000 by Zipf's law,
// and each query has 6, so it usually has a word that most passages have.
func BenchmarkSearch(b *testing.B) {
	const mostRatio = 12
	small := map[string]float64{}
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			st := storetest.SQLite(b).Store
			library := &knowledge.Library{Store: st, Index: index.NewSQL(st), Read: readertest.Fake(st), MaxBytes: 1 << 20}
			collection := store.CollectionID{Tenant: "t", Collection: "legal_docs"}
			model := func(_ context.Context, texts []string) (name string, vectors [][]float32, err error) {
				for _, text := range texts {
					vectors = append(vectors, scatter(text))
				}
				return "scatter", vectors, nil
			}
			library.Embedder = model
			text := writer(1)
			for i := range size / 100 {
				var file strings.Builder
				for range 100 {
					file.WriteString("## Part\n" + text(60) + "\n")
				}
				if d, err := library.Ingest(b.Context(), collection, fmt.Sprint(i, ".md"), strings.NewReader(file.String()), func(int, int) {}); err != nil || d.Passages != 100 {
					b.Fatal(d, err)
				}
			}
			for _, mode := range []string{"hybrid", "keywords"} {
				b.Run(mode, func(b *testing.B) {
					library.Embedder = map[string]knowledge.Embedder{"hybrid": model}[mode]
					began := processorTime()
					defer func() { b.ReportMetric((processorTime()-began).Seconds()*1000/float64(b.N), "cpu-ms/op") }()
					for query := writer(2); b.Loop(); {
						if found, err := library.Search(b.Context(), collection, query(6), 5); err != nil || len(found.Passages) != 5 {
							b.Fatal(found, err)
						}
					}
					each := b.Elapsed().Seconds() / float64(b.N)
					if size == 10_000 {
						small[mode] = each
					} else if small[mode] > 0 {
						if b.ReportMetric(each/small[mode], "ratio"); each > mostRatio*small[mode] {
							b.Errorf("ten times the passages cost %.1f times as much", each/small[mode])
						}
					}
				})
			}
		})
	}
}

// processorTime returns the CPU time that this process has used. Unlike elapsed time, it is stable on a busy machine.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func writer(seed uint64) func(words int) string {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(seed, 0)), 1.01, 2, 50_000)
	return func(words int) (text string) {
		for range words {
			text += fmt.Sprint("w", zipf.Uint64(), " ")
		}
		return text
	}
}
