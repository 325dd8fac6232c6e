package client

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

func TestHostileFoldersAndLinks(t *testing.T) {
	link := func(name, target string) sandbox.File {
		return sandbox.File{Name: name, Type: sandbox.Link, Target: target}
	}
	var many []sandbox.File
	for i := range smallLimits.Files + 1 {
		many = append(many, link(fmt.Sprint(i), "given"))
	}
	for want, files := range map[string][]sandbox.File{
		"leads out":               {link("d/l", "../../etc")},
		"out of the working":      {link("l", "/etc")},
		"usable name":             {link("l", "a\x00")},
		"name of its folder":      {link("l", "."), link("l/m", ".")},
		"another type":            {link("given", "other")},
		"not a file":              {{Name: "d", Type: sandbox.EmptyFolder, SHA256: "another's"}},
		"folder or a link":        {{Name: "d", Type: "device"}},
		"history":                 {{Name: "history", Type: sandbox.EmptyFolder}},
		"never given":             {{Name: "other", SHA256: "another's"}},
		"twice":                   {{Name: "given"}, {Name: "given"}},
		"empty folders and links": many,
	} {
		bubble(t, func(t *testing.T) {
			c, e := connectFake(t, func(f fake) (err error) {
				for _, file := range files {
					err = errors.Join(err, f.SendJSON(wire.KindTouched, file))
				}
				return errors.Join(err, f.ok())
			})
			defer c.Close()
			if _, err := c.Run(t.Context(), e); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: %v, want an error about %q", files, err, want)
			}
		})
	}
}

func TestATouchedFileKeepsTheBytesThatTheHostKnows(t *testing.T) {
	c, e := connectFake(t, func(f fake) error {
		return errors.Join(f.SendJSON(wire.KindTouched, sandbox.File{Name: "given", Executable: true, Size: 9, SHA256: "another's"}), f.ok())
	})
	defer c.Close()
	want := e.Files.List()[0]
	want.Executable = true
	if o, err := c.Run(t.Context(), e); err != nil || len(o.Touched) != 1 || o.Touched[0] != want {
		t.Errorf("got %+v, %v", o.Touched, err)
	}
}
