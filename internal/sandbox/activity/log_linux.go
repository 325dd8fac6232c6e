package activity

// This file gathers trace points into the lists of an event.Activity.

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

const (
	// listBytes bounds each of an activity's three lists, and programBytes the arguments of one program.
	listBytes    = 64 << 10
	programBytes = 2 << 10
	// runnerPID is Sandchain's own program in the sandbox, which moves files in and out.
	runnerPID = 1
	// hiddenLength is the length from which a variable's value is kept out of arguments. Shorter ones are no secrets.
	hiddenLength = 6
)

// workingFolders are the paths that lead to the working folder.
var workingFolders = []string{"/workspace/", "/mnt/data/", "/home/user/"}

// throughProc matches the paths that may lead there by a link which only the sandbox can follow.
var throughProc = regexp.MustCompile(`^/(proc/.*/(cwd|root|fd/\d+)|dev/fd/\d+)/`)

const createNew = unix.O_CREAT | unix.O_EXCL

// log gathers points until they are taken.
type log struct {
	// hide replaces the values of the request's environment variables, which must stay off the record, with their names.
	hide                   *strings.Replacer
	programs               [][]string
	started, read, written names
	truncated              bool
}

// names is a set of bounded size.
type names struct {
	all   map[string]bool
	bytes int
}

func (l *log) add(to *names, name string) (added bool) {
	if to.all[name] {
		return false
	}
	if to.bytes += len(name) + 3; to.bytes > listBytes {
		l.truncated = true
		return false
	}
	if to.all == nil {
		to.all = map[string]bool{}
	}
	to.all[name] = true
	return true
}

func hider(envs ...map[string]string) *strings.Replacer {
	names := map[string]string{} // by value
	for _, env := range envs {
		for name, value := range env {
			if len(value) >= hiddenLength {
				names[value] = name
			}
		}
	}
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, value, "$"+names[value])
	}
	return strings.NewReplacer(pairs...)
}

func (l *log) addProgram(p execPoint) {
	argv := p.argv
	if !p.namesItself() {
		argv = slices.Insert(argv, 0, p.binary)
	}
	remaining := programBytes
	for i, argument := range argv {
		if i > 0 && l.hide != nil {
			argument = l.hide.Replace(argument)
		}
		argv[i] = strings.ToValidUTF8(argument[:min(len(argument), remaining)], "\uFFFD")
		if remaining -= len(argument) + 3; remaining <= 0 {
			argv, l.truncated = argv[:i+1], true
			break
		}
	}
	if l.add(&l.started, strings.Join(argv, "\x00\x00\x00")) {
		l.programs = append(l.programs, slices.Clone(argv))
	}
}

// namesItself reports whether the first argument, which its caller chooses freely, is the program's true name. The
// image's own links count, such as sh for bash: code cannot change those.
func (p execPoint) namesItself() bool {
	if len(p.argv) == 0 {
		return false
	}
	name := path.Base(p.argv[0])
	return name == path.Base(p.binary) && (p.argv[0] == p.asked || strings.HasPrefix(p.binary, "/usr/")) ||
		slices.Contains([]string{"/bin/" + name, "/usr/bin/" + name, "/usr/local/bin/" + name}, p.asked)
}

func (l *log) addOpen(p openPoint) {
	if p.failed || p.pid == runnerPID || p.flags&unix.O_DIRECTORY != 0 {
		return
	}
	full := path.Clean(p.path)
	if !path.IsAbs(full) {
		full = path.Join(p.folder, full)
	}
	l.truncated = l.truncated || throughProc.MatchString(full)
	for _, folder := range workingFolders {
		name, inside := strings.CutPrefix(full, folder)
		if !inside || strings.HasPrefix(name, sandbox.HistoryDir+"/") {
			continue
		}
		name, mode := strings.ToValidUTF8(name, "\uFFFD"), p.flags&unix.O_ACCMODE
		if mode != unix.O_WRONLY && p.flags&unix.O_TRUNC == 0 && p.flags&createNew != createNew {
			l.add(&l.read, name)
		}
		if mode != unix.O_RDONLY || p.flags&unix.O_TRUNC != 0 {
			l.add(&l.written, name)
		}
	}
}

// activity returns what was gathered. changed adds the files that got their names with no open, as by a rename.
func (l *log) activity(changed []sandbox.File) *event.Activity {
	for _, f := range changed {
		l.add(&l.written, f.Name)
	}
	sorted := func(n names) []string { return append([]string{}, slices.Sorted(maps.Keys(n.all))...) }
	return &event.Activity{Programs: append([][]string{}, l.programs...), Read: sorted(l.read), Written: sorted(l.written), Truncated: l.truncated}
}
