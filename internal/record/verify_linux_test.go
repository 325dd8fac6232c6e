package record_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write puts executions on record. The nth has the code "code-n", the output "out-n" and a file "file-n",
// and the entries 2n-1 and 2n.
func write(t *testing.T, st storetest.Store, from, to int) {
	harness := functiontest.On(t, st, map[string]function.Handler{function.Interpreter: func(ctx context.Context, s *function.Step) error {
		x, err := record.Load(ctx, st.Store, s.Run, s.Event)
		check(t, err)
		_, err = s.Begin(ctx, x)
		check(t, err)
		n := strings.TrimPrefix(string(x.Code), "code-")
		digest, size, err := st.Blobs.NewWriter(functiontest.Tenant).Save(ctx, strings.NewReader("file-"+n))
		check(t, err)
		end, err := x.End(time.Now(), sandbox.Outcome{Status: event.StatusOK, Stdout: "out-" + n, Changed: []sandbox.File{{Name: "f", Size: size, SHA256: digest}}}, false)
		s.Complete(end)
		return err
	}})
	for n := from; n <= to; n++ {
		harness.Wait(harness.Exec(event.CodeRequest{Code: fmt.Sprint("code-", n)}))
	}
}

func open(t *testing.T, st storetest.Store) *sql.DB {
	db, err := sql.Open(st.Driver, st.DSN)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// replace changes text in a column of bytes, in every row that holds it.
func replace(table, column, from, to string) func(*testing.T, *sql.DB) {
	return func(t *testing.T, db *sql.DB) {
		rows, err := db.Query("SELECT " + column + " FROM " + table)
		check(t, err)
		var values []string
		for rows.Next() {
			var value []byte
			check(t, rows.Scan(&value))
			values = append(values, string(value))
		}
		for _, value := range values {
			_, err := db.Exec(fmt.Sprintf("UPDATE %s SET %s = $1 WHERE %[2]s = $2", table, column), []byte(strings.ReplaceAll(value, from, to)), []byte(value))
			check(t, err)
		}
	}
}

func run(statements ...string) func(*testing.T, *sql.DB) {
	return func(t *testing.T, db *sql.DB) {
		for _, statement := range statements {
			_, err := db.Exec(statement)
			check(t, err)
		}
	}
}

func TestTamperingIsNamed(t *testing.T) {
	tests := map[string]func(*testing.T, storetest.Store){"rollback": testRollback, "another key": testAnotherKey, "pruning": testPruning, "bundle": testBundle}
	for name, test := range map[string]struct {
		tamper func(*testing.T, *sql.DB)
		want   string
	}{
		"code":              {replace("chunks", "data", "code-2", "code-X"), `entry 3 (`},
		"output":            {replace("chunks", "data", "out-2", "out-X"), `entry 4 (`},
		"file":              {replace("chunks", "data", "file-3", "file-X"), `entry 6 (`},
		"code in the log":   {replace("events", "data", "code-2", "code-X"), `entry 3 (`},
		"output in the log": {replace("events", "data", "out-1", "out-X"), `entry 2 (`},
		"entry":             {replace("record_entries", "line", `"index":4,`, `"index":4 ,`), `entry 4 (`},
		"last entry":        {replace("record_entries", "line", `"index":6,`, `"index":6 ,`), `entry 6 (`},
		"head":              {replace("record_head", "signed", "entries 6", "entries 4"), "head was changed"},
		"removed entry":     {run(`DELETE FROM record_entries WHERE n = 3`), "entry 3: it was removed"},
		"removed tail":      {run(`DELETE FROM record_entries WHERE n > 4`), "entry 5: it is missing"},
		"removed all":       {run(`DELETE FROM record_entries`, `DELETE FROM record_head`), "no signed head"},
		"reordered":         {run(`UPDATE record_entries SET n = 9 WHERE n = 2`, `UPDATE record_entries SET n = 2 WHERE n = 3`, `UPDATE record_entries SET n = 3 WHERE n = 9`), "entry 2: it was removed or moved"},
		"added entry":       {run(`INSERT INTO record_entries SELECT 7, tenant, line FROM record_entries WHERE n = 6`), "entry 7: it is not covered"},
		"removed body":      {run(`DELETE FROM artifacts WHERE name = 'result.json'`), `entry 2 (`},
		"unlisted":          {run(`DELETE FROM executions WHERE entry = 5`), `entry 5 (`},
		"listed status":     {run(`UPDATE executions SET status = 'error' WHERE entry = 1`), `entry 2 (`},
		"feigned pruning":   {run(`UPDATE executions SET pruned = 1 WHERE entry = 3`), `entry 4 (`},
	} {
		tests[name] = func(t *testing.T, st storetest.Store) {
			write(t, st, 1, 3)
			if report, err := record.Verify(t.Context(), st.Store, st.Key.Public); err != nil || report.Executions != 3 {
				t.Fatalf("before: %+v, %v", report, err)
			}
			test.tamper(t, open(t, st))
			if _, err := record.Verify(t.Context(), st.Store, st.Key.Public); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		}
	}
	storetest.Each(t, tests)
}

func testRollback(t *testing.T, st storetest.Store) {
	head := func() ([]byte, audit.Head) {
		signed, err := st.Record.SignedHead(t.Context())
		check(t, err)
		opened, err := audit.OpenHead(signed, st.Key.Public)
		check(t, err)
		return signed, opened
	}
	write(t, st, 1, 1)
	older, early := head()
	db := open(t, st)
	run(`CREATE TABLE older_heads AS SELECT * FROM tenant_heads`)(t, db)
	write(t, st, 2, 2)
	_, late := head()
	run(`DELETE FROM record_entries WHERE n > 2`, `DELETE FROM executions WHERE entry > 2`, `DELETE FROM tenant_heads`, `INSERT INTO tenant_heads SELECT * FROM older_heads`)(t, db)
	_, err := db.Exec(`UPDATE record_head SET signed = $1`, older)
	check(t, err)
	for _, want := range []string{"rolled back", "rewritten"} {
		_, err = record.Verify(t.Context(), st.Store, st.Key.Public, early)
		check(t, err)
		if _, err = record.Verify(t.Context(), st.Store, st.Key.Public, late); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		write(t, st, 3, 3)
	}
}

func testAnotherKey(t *testing.T, st storetest.Store) {
	private, err := record.GenerateKey()
	check(t, err)
	other, err := record.ParseKey(private)
	check(t, err)
	_, verifyErr := record.Verify(t.Context(), st.Store, other.Public)
	_, keyErr := record.FolderKey(t.Context(), t.TempDir(), st.Store)
	if signErr := st.Record.SignWith(t.Context(), other.Signer, other.Public); verifyErr == nil || keyErr == nil || signErr == nil {
		t.Errorf("verifying: %v; making a new key: %v; signing: %v", verifyErr, keyErr, signErr)
	}
}
