package storetest

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sandchain/internal/store"
)

// Postgres is a PostgreSQL server of the test's own, on a Unix socket.
type Postgres struct {
	t      testing.TB
	dir    string
	server *exec.Cmd
}

// StartPostgres runs the PostgreSQL that make test leaves in bin/postgres, until the test ends.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	// A socket's path must be short, and the test's own folder is named after the test.
	dir, err := os.MkdirTemp("", "postgres")
	if err != nil {
		t.Fatal(err)
	}
	p := &Postgres{t: t, dir: dir}
	t.Cleanup(func() {
		p.Stop()
		_ = os.RemoveAll(dir)
	})
	if out, err := p.command("initdb", "--no-sync", "--auth=trust", "--username=sandchain", "--encoding=UTF8", "--locale=C").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v; `make postgres` installs it\n%s", err, out)
	}
	p.Start()
	return p
}

func (p *Postgres) command(name string, args ...string) *exec.Cmd {
	root, _ := os.Getwd()
	for ; root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
	}
	cmd := exec.Command(filepath.Join(root, "bin", "postgres", "bin", name), append([]string{"-D", filepath.Join(p.dir, "data")}, args...)...)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = p.dropRoot(root)
	}
	return cmd
}

// dropRoot chooses a user who can reach the checkout, since PostgreSQL refuses to be root. In a home that is closed to
// others, as under sudo on Ubuntu, that is the home's owner. Elsewhere it is root by another name, in a user namespace.
func (p *Postgres) dropRoot(checkout string) *syscall.SysProcAttr {
	for dir := checkout; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		var info syscall.Stat_t
		if syscall.Stat(dir, &info) == nil && info.Mode&syscall.S_IXOTH == 0 && info.Uid != 0 {
			if err := os.Chown(p.dir, int(info.Uid), int(info.Gid)); err != nil {
				p.t.Fatal(err)
			}
			return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: info.Uid, Gid: info.Gid}}
		}
	}
	const nobody = 65534
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: 0, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getegid(), Size: 1}},
	}
}

// Start starts the server again after Stop, and waits until it answers.
func (p *Postgres) Start() {
	p.t.Helper()
	p.server = p.command("postgres", "-k", p.dir, "-c", "listen_addresses=", "-c", "fsync=off", "-c", "max_connections=200")
	if err := p.server.Start(); err != nil {
		p.t.Fatal(err)
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := p.exec("SELECT 1"); err == nil {
			return
		} else if time.Now().After(deadline) {
			p.t.Fatal("PostgreSQL did not start: ", err)
		}
	}
}

// Stop ends the server as a crash would, so that its next start has to recover.
func (p *Postgres) Stop() {
	if p.server != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT)
		_ = p.server.Wait()
		p.server = nil
	}
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://sandchain@/%s?host=%s", database, p.dir)
}

func (p *Postgres) exec(statement string) error {
	db, err := sql.Open("pgx", p.url("postgres"))
	if err != nil {
		return err
	}
	_, err = db.Exec(statement)
	return errors.Join(err, db.Close())
}

// NewDatabase returns the URL of an empty database.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	if err := p.exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return p.url(name)
}

// Open opens a store on a new database.
func (p *Postgres) Open(t testing.TB) Store {
	t.Helper()
	url := p.NewDatabase(t)
	st, err := store.OpenPostgres(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	return signed(t, Store{Store: st, Driver: "pgx", DSN: url})
}

// Each runs each named test on a new store of each kind.
func Each(t *testing.T, tests map[string]func(*testing.T, Store)) {
	postgres := StartPostgres(t)
	for kind, open := range map[string]func(testing.TB) Store{"sqlite": SQLite, "postgres": postgres.Open} {
		for name, test := range tests {
			t.Run(kind+"/"+name, func(t *testing.T) { test(t, open(t)) })
		}
	}
}
