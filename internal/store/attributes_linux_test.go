package store_test

import (
	"fmt"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

func testFileAttributes(t *testing.T, st storetest.Store) {
	ctx := t.Context()
	upload := func(name, content string) sandbox.File {
		must(st.Workspaces.Upload(ctx, "t", "w", name, strings.NewReader(content), sandbox.DefaultLimits()))
		return must(st.Workspaces.File(ctx, "t", "w", name))
	}
	then := sandbox.ModTime(1234567890123456789)
	executable := func(f sandbox.File) sandbox.File {
		f.Executable, f.ModTime = true, then
		return f
	}
	folder := func(name string) sandbox.File {
		return sandbox.File{Name: name, Type: sandbox.EmptyFolder, ModTime: then}
	}
	check := func(when, want string) {
		t.Helper()
		var got []string
		for _, f := range must(st.Workspaces.Get(ctx, "t", "w")).Tree.List() {
			got = append(got, fmt.Sprintf("%s:%s%s:%t:%t", f.Name, f.Type, f.Target, f.Executable, f.ModTime.Equal(then)))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s the workspace holds\n%s, want\n%s", when, strings.Join(got, " "), want)
		}
	}

	touched := []sandbox.File{
		executable(upload("run", "1")), executable(upload("same", "1")), executable(upload("raced", "1")),
		folder("d/empty"), folder("filled"), folder("shadowed/empty"), folder("taken"), {Name: "l", Type: sandbox.Link, Target: "d", ModTime: then},
	}
	held := lease(t, st, request(event.CodeRequested, "w"))
	if err := st.Executions.Begin(ctx, held, store.Start{ID: held.Run.ID, Code: []byte("1"), Meta: []byte("{}")}); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"raced", "filled/f", "shadowed", "taken"} {
		upload(name, "while the code ran")
	}
	must(st.Steps.Commit(ctx, held, store.Commit{Events: ending.Events, Finish: &store.Finish{ID: held.Run.ID, Status: event.StatusOK, Touched: touched}}))
	const uploaded = "shadowed::false:false taken::false:false"
	check("after the code", "d/empty:folder:false:true filled/f::false:false l:linkd:false:true raced::false:false run::true:true same::true:true "+uploaded)
	if _, err := st.Workspaces.File(ctx, "t", "w", "l"); err == nil || len(must(st.Workspaces.Get(ctx, "t", "w")).Files()) != 6 {
		t.Error("a link or a folder is given as a regular file")
	}

	upload("run", "2")
	upload("same", "1")
	upload("d", "over the folder")
	upload("l/f", "below the link")
	check("after uploads", "d::false:false filled/f::false:false l/f::false:false raced::false:false run::true:false same::true:true "+uploaded)
}
