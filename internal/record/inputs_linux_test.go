package record_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/egress"
	"sandchain/internal/secrets"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// writeCells puts executions of one context on record. Each finds 100 files, of which the first holds its code.
func writeCells(t *testing.T, st storetest.Store, codes ...string) (all []store.Execution) {
	previous := ""
	harness := functiontest.On(t, st, map[string]function.Handler{function.Interpreter: func(ctx context.Context, s *function.Step) error {
		x, err := record.Load(ctx, st.Store, s.Run, s.Event)
		check(t, err)
		files := make([]sandbox.File, 100)
		for n, content := range []string{string(x.Code), "shared"} {
			digest, size, err := st.Blobs.NewWriter(functiontest.Tenant).Save(ctx, strings.NewReader("input "+content))
			check(t, err)
			for ; n < len(files); n++ {
				files[n] = sandbox.File{Name: fmt.Sprint(n), Size: size, SHA256: digest}
			}
		}
		x.SetInputs(sandbox.NewFileSet(files...))
		x.Meta.Follows = previous
		_, err = s.Begin(ctx, x)
		check(t, err)
		outcome := sandbox.Outcome{Status: event.StatusOK, Fresh: previous == ""}
		if string(x.Code) == "lost" {
			outcome.Status = event.StatusUnknown
		}
		end, err := x.End(time.Now(), outcome, false)
		s.Complete(end)
		previous = end.ID
		return err
	}})
	for _, code := range codes {
		harness.Wait(harness.Exec(event.CodeRequest{Code: code}))
		listed, err := st.Executions.List(t.Context(), functiontest.Tenant, store.Filter{Limit: 1})
		check(t, err)
		all = append(all, listed[0])
		time.Sleep(5 * time.Millisecond) // Retention goes by the millisecond.
	}
	return all
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestInputsAndTenants(t *testing.T) {
	storetest.Each(t, map[string]func(*testing.T, storetest.Store){
		"inputs last until they are pruned": func(t *testing.T, st storetest.Store) {
			ctx, later := t.Context(), time.Now().Add(time.Hour)
			cells := writeCells(t, st, "first", "second")
			kept := func(content string) bool {
				check(t, st.Blobs.Collect(ctx, later))
				_, err := record.Verify(ctx, st.Store, st.Key.Public)
				check(t, err)
				_, err = st.Blobs.Open(ctx, functiontest.Tenant, audit.Digest([]byte("input "+content)))
				return !errors.Is(err, store.ErrNotFound)
			}
			if !kept("first") {
				t.Error("an input was collected")
			}
			check(t, st.Prune(ctx, cells[1].StartedAt))
			if kept("first") || !kept("second") || !kept("shared") {
				t.Error("pruning one execution did not free just its own input")
			}
			_, err := record.Cells(ctx, st.Store, cells[1])
			wantError(t, err, cells[0].ID+", was pruned")

			// The prune entry is later than these dates.
			var bundle bytes.Buffer
			check(t, audit.ExportTenant(&bundle, st.Record.Live(ctx), st.Key.Signer, st.Key.Public, audit.Scope{Tenant: functiontest.Tenant, Until: cells[1].StartedAt}))
			archive, _ := zip.NewReader(bytes.NewReader(bundle.Bytes()), int64(bundle.Len()))
			if report, err := audit.VerifyBundle(archive, st.Key.Public); err != nil || report.Pruned != 1 {
				t.Errorf("%+v, %v", report, err)
			}
			check(t, st.Prune(ctx, later))
			var left int
			kept("shared")
			check(t, open(t, st).QueryRow(`SELECT (SELECT count(*) FROM blobs) + (SELECT count(*) FROM input_references)`).Scan(&left))
			if left != 0 {
				t.Errorf("%d blobs and references are left", left)
			}
		},
		"a changed input is named": func(t *testing.T, st storetest.Store) {
			cells := writeCells(t, st, "lost", "second")
			_, err := record.Cells(t.Context(), st.Store, cells[1])
			wantError(t, err, cells[0].ID+", has the status unknown")
			replace("chunks", "data", "input second", "input sec0nd")(t, open(t, st))
			_, err = record.Verify(t.Context(), st.Store, st.Key.Public)
			wantError(t, err, `entry 3 (execution `+cells[1].ID+`): its body "inputs/0" was changed`)
		},
		"a dropped tenant is missed, and not exported": func(t *testing.T, st storetest.Store) {
			write(t, st, 1, 1)
			run(`DELETE FROM record_entries`, `DELETE FROM tenant_heads`, `DELETE FROM executions`)(t, open(t, st))
			_, err := record.Verify(t.Context(), st.Store, st.Key.Public)
			wantError(t, err, "entry 1: it is missing")
			wantError(t, audit.ExportTenant(&bytes.Buffer{}, st.Record.Live(t.Context()), st.Key.Signer, st.Key.Public, audit.Scope{Tenant: functiontest.Tenant}), "missing")
		},
		"an edited end of a tenant's chain is found": func(t *testing.T, st storetest.Store) {
			write(t, st, 1, 1)
			run(`UPDATE tenant_heads SET entries = 1`)(t, open(t, st))
			write(t, st, 2, 2)
			_, err := record.Verify(t.Context(), st.Store, st.Key.Public)
			wantError(t, err, "does not follow its tenant's")
		},
		"settings, use and secrets": func(t *testing.T, st storetest.Store) {
			ctx := t.Context()
			_, err := st.Tenants.Update(ctx, "a", func(a *store.Tenant) error { a.AllowedDomains, a.StorageBytes = new(""), 1<<40; return nil })
			check(t, errors.Join(err, st.Tenants.AddUse(ctx, "a", "k", store.Use{Bytes: 1 << 40}), st.Tenants.AddUse(ctx, "a", "k", store.Use{Bytes: 1})))
			a, err := st.Tenants.Get(ctx, "a")
			use, useErr := st.Tenants.DailyUse(ctx, "a", time.Time{}, time.Time{})
			names, namesErr := st.Tenants.Names(ctx)
			_, runsErr := st.Runs.List(ctx, "a", "", 1)
			_, workspacesErr := st.Workspaces.List(ctx, "a", "", false, 1)
			check(t, errors.Join(err, useErr, namesErr, runsErr, workspacesErr))
			if a.AllowedDomains == nil || a.StorageBytes != 1<<40 || use[0].Bytes != 1<<40+1 || time.Since(use[0].Day) > 25*time.Hour || len(names) != 1 {
				t.Errorf("%+v, %+v, %v", a, use, names)
			}
			keyring, err := secrets.New(st.Store, st.Key.Private)
			check(t, err)
			_, err = keyring.Put(ctx, "a", "TOKEN", "value", []string{"a.test"})
			openSecrets := func() ([]egress.Secret, error) {
				stored, err := st.Secrets.List(ctx, "a")
				check(t, err)
				return keyring.Open("a", stored)
			}
			opened, openErr := openSecrets()
			if check(t, errors.Join(err, openErr)); opened[0].Value != "value" {
				t.Errorf("%+v", opened)
			}
			run(`UPDATE secrets SET hosts = '["b.test"]'`)(t, open(t, st))
			_, err = openSecrets()
			wantError(t, err, "was changed in the database")
		},
	})
}
