package audit

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sandchain/pkg/audit"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const entries = "entries.jsonl"

func unzip(t *testing.T, bundle string) map[string]string {
	t.Helper()
	archive, err := zip.NewReader(strings.NewReader(bundle), int64(len(bundle)))
	check(t, err)
	files := map[string]string{}
	for _, f := range archive.File {
		content, err := fs.ReadFile(archive, f.Name)
		check(t, err)
		files[f.Name] = string(content)
	}
	return files
}

func pack(files map[string]string) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range files {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = w.Write([]byte(content))
	}
	_ = archive.Close()
	return packed.Bytes()
}

func verify(files map[string]string, key string) (audit.Report, error) {
	packed := pack(files)
	archive, _ := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	return audit.VerifyBundle(archive, key)
}

// mutate makes one random change, removal, insertion or swap: of a byte, an entry or a file.
func mutate(r *rand.Rand, original map[string]string) (files map[string]string, what string) {
	files = maps.Clone(original)
	names := slices.Sorted(maps.Keys(files))
	name, other := []string{"head", entries, names[r.IntN(len(names))]}[r.IntN(3)], names[r.IntN(len(names))]
	unit, kind := r.IntN(3), r.IntN(4)
	if unit == 2 {
		switch kind {
		case 0:
			files[name] = files[name][:r.IntN(len(files[name])+1)]
		case 1:
			delete(files, name)
		case 2:
			files["bodies/"+audit.Digest([]byte("more"))] = "more"
		default:
			files[name], files[other] = files[other], files[name]
		}
		return files, fmt.Sprint("file ", name, ", kind ", kind)
	}
	var parts []string
	added := string([]byte{[]byte{'\r', '\n', ' ', byte(r.IntN(256))}[r.IntN(4)]})
	if unit == 1 {
		name, parts = entries, slices.Collect(strings.Lines(files[entries]))
		added = parts[r.IntN(len(parts))]
	} else {
		parts = strings.Split(files[name]+"\x00", "")
	}
	i, j := r.IntN(len(parts)), r.IntN(len(parts))
	if r.IntN(4) == 0 {
		i = max(0, len(parts)-1-r.IntN(4)) // A format's slack is usually at its end.
	}
	switch kind {
	case 0:
		parts[i] = added
	case 1:
		parts = slices.Delete(parts, i, i+1)
	case 2:
		parts = slices.Insert(parts, i, added)
	default:
		parts[i], parts[j] = parts[j], parts[i]
	}
	files[name] = strings.TrimSuffix(strings.Join(parts, ""), "\x00")
	return files, fmt.Sprint("unit ", unit, " at ", i, " of ", name, ", kind ", kind)
}

func TestATenantsBundle(t *testing.T) {
	s := servertest.Start(t)
	ours, theirs := s.Tenant("research"), s.Tenant("finance")
	ours.Put("w", "in.txt", "<script>alert(1)</script>")
	var marks []time.Time
	for n := range 3 {
		marks = append(marks, time.Now())
		run(t, ours, event.CodeRequest{
			Workspace: "w", Env: &map[string]string{"TOKEN": "env-value"},
			Code: fmt.Sprintf("for n in range(70): open(f'f{n}', 'w')\nprint(open('in.txt').read(), %d)", n),
		})
		theirs.Exec("", "'payroll'")
	}
	key := ours.Do(http.MethodGet, "/v1/record/head", "").Header.Get("Sandchain-Public-Key")
	dir := t.TempDir()
	export := func(name string, flags ...string) map[string]string {
		exits(t, s.Run(append([]string{"audit", "export", filepath.Join(dir, name)}, flags...)...), 0)
		content, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		return unzip(t, string(content))
	}
	all, own := export("all.zip"), unzip(t, ours.Get("/v1/record/export"))
	dated := export("dated.zip", "--tenant", "research", "--since", marks[1].Format(time.RFC3339Nano), "--until", marks[2].Format(time.RFC3339Nano))
	empty := unzip(t, ours.Get("/v1/record/export?until=2020-01-01"))

	t.Run("holds nothing of another's", func(t *testing.T) {
		foreign := []string{"finance", "payroll", "env-value"}
		for line := range strings.Lines(all[entries]) {
			if e := servertest.As[audit.Entry](t, line); e.Tenant == "finance" {
				foreign = slices.AppendSeq(append(foreign, e.Execution, audit.Digest([]byte(strings.TrimSpace(line)))), maps.Values(e.Bodies))
			}
		}
		for _, word := range foreign {
			if bytes.Contains(pack(own), []byte(word)) {
				t.Errorf("it holds %q", word)
			}
		}
	})
	t.Run("any change fails, in both verifiers", func(t *testing.T) {
		r, paths, want := rand.New(rand.NewPCG(1, 2)), []string{}, []string{}
		keep := func(files map[string]string, verdict string) {
			paths, want = append(paths, filepath.Join(dir, fmt.Sprint(len(paths)))), append(want, verdict)
			check(t, os.WriteFile(paths[len(paths)-1], pack(files), 0o600))
		}
		for count, files := range map[int64]map[string]string{12: all, 6: own, 2: dated, 0: empty} {
			if report, err := verify(files, key); err != nil || report.Head.Entries != count {
				t.Fatalf("want %d entries: %+v, %v", count, report, err)
			}
			keep(files, fmt.Sprint("ok ", count))
		}
		for n := range 1500 {
			original := []map[string]string{own, dated}[n%2]
			if changed, what := mutate(r, original); !maps.Equal(changed, original) {
				if _, err := verify(changed, key); err == nil {
					t.Errorf("change %d passed: %s", n, what)
				}
				if n < 300 {
					keep(changed, "bad")
				}
			}
		}
		python := filepath.Join(filepath.Dir(servertest.Binary(t)), "clients", "bin", "python")
		out, _ := exec.Command(python, append([]string{"testdata/verify.py", key}, paths...)...).Output()
		if got := strings.Split(strings.TrimSpace(string(out)), "\n"); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("the Python verifier says:\n%s", out)
		}
	})
	t.Run("the first bad entry is named", func(t *testing.T) {
		lines := slices.Collect(strings.Lines(own[entries]))
		for i, line := range lines {
			for _, with := range []string{"", strings.Replace(line, "research", "researcH", 1), strings.Replace(line, `"tenant_index"`, `"tenant_previous":"0","tenant_index"`, 1), strings.Repeat(" ", 5<<20) + line} {
				changed := maps.Clone(own)
				changed[entries] = strings.Join(slices.Replace(slices.Clone(lines), i, i+1, with), "")
				_, err := verify(changed, key)
				if fault, ok := errors.AsType[*audit.Fault](err); !ok || fault.Index != int64(i+1) {
					t.Errorf("with entry %d as %.40q: %v", i+1, with, err)
				}
			}
		}
	})
	t.Run("report", func(t *testing.T) {
		exits(t, servertest.Run(t, nil, "audit", "report", filepath.Join(dir, "dated.zip"), "--public-key", key), 0, `the tenant "research" from`)
		page, err := os.ReadFile(filepath.Join(dir, "dated.html"))
		check(t, err)
		has(t, string(page), "&lt;script&gt;alert(1)&lt;/script&gt; 1", "<li>in.txt <small>", "<dt>Read</dt><dd>in.txt", "TOKEN")
		if strings.Contains(string(page), "<script") {
			t.Error("the page has a script")
		}
		check(t, os.WriteFile(filepath.Join(dir, "cut.zip"), pack(own)[:5000], 0o600))
		exits(t, servertest.Run(t, nil, "audit", "report", filepath.Join(dir, "cut.zip"), "--public-key", key), 1, "cut short")
		exits(t, s.Run("audit", "export", filepath.Join(dir, "typo.zip"), "--tenant", "reserch"), 1, "no tenant")
	})
}
