package audit

import (
	"encoding/json"
	"testing"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func activityOf(result event.Result) string {
	text, _ := json.Marshal(result.Activity)
	return string(text)
}

func TestActivityListsProgramsAndFiles(t *testing.T) {
	s := servertest.Start(t)
	s.Put("w", "data/in.txt", "b\na\n")
	s.Put("w", "unread.txt", "")
	for _, c := range []struct{ language, code, want string }{
		{"", "print(1)", `{"programs":[],"read":[],"written":[],"truncated":false}`},
		{
			"", "import os, subprocess\nsubprocess.run(['sort', 'data/in.txt'])\nopen('/tmp/x', 'w').close()\nopen('a.tmp', 'w').close()\nos.rename('a.tmp', 'b')",
			`{"programs":[["sort","data/in.txt"]],"read":["data/in.txt"],"written":["a.tmp","b"],"truncated":false}`,
		},
		{"", "open('/mnt/data/b').read()\nos.listdir('data')\nopen('absent')", `"read":["b"],"written":[]`},
		{"", "subprocess.run(['innocent', os.environ['TOKEN']], executable='/usr/bin/printf')", `[["/usr/bin/printf","innocent","$TOKEN"]]`},
		{"", "import shutil\nshutil.copy('/usr/bin/id', '/tmp/sort')\nsubprocess.run(['/usr/bin/sort'], executable='/tmp/sort')", `[["/tmp/sort","/usr/bin/sort"]]`},
		{"", "os.open('b', os.O_RDONLY | os.O_EXCL)\nopen('/proc/self/cwd/unread.txt')", `"read":["b"],"written":[],"truncated":true`},
		{"bash", "cd data; cat in.txt >> ../c", `["cat","in.txt"]],"read":["data/in.txt"],"written":["c"]`},
		{"", "for n in range(1000): open('n' * 100 + str(n), 'w').close(); os.remove('n' * 100 + str(n))", `"truncated":true`},
		{"", "subprocess.run(['true'], env={f'A{n}': 'x' * 100_000 for n in range(9)})", `"truncated":true`},
	} {
		result := run(t, s.User, event.CodeRequest{Workspace: "w", Language: c.language, Code: c.code, Env: &map[string]string{"TOKEN": "hunter2hunter2"}})
		has(t, activityOf(result), c.want)
	}
}

func TestCodeCannotTakeAProgramOutOfItsActivity(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	result := s.Exec("", `import ctypes, glob, os, shutil, signal, sys
libc = ctypes.CDLL(None)
if (child := libc.fork()) == 0:
    libc.execv(b"/usr/bin/id", (ctypes.c_char_p * 3)(b"id", b"--user", None))
os.waitpid(child, 0)
for folder in "history", "/tmp", "/dev/shm", os.environ["HOME"]:
    shutil.rmtree(folder, ignore_errors=True)
for attack in [lambda: os.kill(1, signal.SIGKILL), lambda: open("/proc/1/mem", "wb")] + [
    lambda fd=fd: os.write(fd, b'{"exit_code": 0, "activity": {"programs": []}}\n') for fd in range(3, 64)
]:
    try:
        attack()
    except OSError:
        pass
os._exit(0)`)
	has(t, activityOf(result), `["id","--user"]`)
	has(t, s.Get("/v1/executions/"+result.ExecutionID+".result.json"), `["id","--user"]`)
}
