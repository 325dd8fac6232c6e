package storetest

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestPostgresStartsFromAHomeThatIsClosedToOthers(t *testing.T) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)
	err = errors.Join(
		os.MkdirAll(home+"/bin/postgres/bin", 0o755), os.WriteFile(home+"/go.mod", nil, 0o644), os.Chmod(home, 0o750),
		os.WriteFile(home+"/bin/postgres/bin/initdb", []byte("#!/bin/sh\nmkdir \"$2\" && id -u\n"), 0o755), os.Mkdir(home+"/own", 0o700),
	)
	if os.Geteuid() == 0 { // as under sudo
		err = errors.Join(err, os.Chown(home, 1001, 1001))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(home)
	out, err := (&Postgres{t: t, dir: home + "/own"}).command("initdb").CombinedOutput()
	if err != nil || strings.TrimSpace(string(out)) == "0" {
		t.Errorf("it ran as %q: %v", out, err)
	}
}
