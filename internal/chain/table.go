package chain

// This file loads and validates the YAML list of specialists.

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"sandchain/internal/chain/mcpclient"
	"sandchain/internal/encoding/textfile"
)

// General is the specialist who takes any task that names no other.
const General = "general"

const maxTableBytes = 1 << 20

// Specialist is a named prompt and set of tools, to which the planner can assign a task.
type Specialist struct {
	Name string `yaml:"name"`
	// Description tells the planner what to send here.
	Description string `yaml:"description"`
	// Prompt is added to the instructions that all specialists share.
	Prompt string   `yaml:"prompt"`
	Tools  []string `yaml:"tools"`
	// MCPServers names entries of the file's mcp_servers, whose tools the specialist also gets.
	MCPServers []string `yaml:"mcp_servers"`

	// State.LoadTools sets these two. FirstSearches are made before the model is asked anything.
	FirstSearches []string `yaml:"-"`
	unusable      bool
}

// Table lists the specialists. One from LoadTable always has General.
type Table []Specialist

//go:embed specialists.yaml
var builtInYAML string

// File is the content of the specialists' YAML file.
type File struct {
	Specialists Table              `yaml:"specialists"`
	MCPServers  []mcpclient.Server `yaml:"mcp_servers"`
}

var builtIn = sync.OnceValue(func() Table {
	file, err := parseTable(builtInYAML)
	if err != nil {
		panic(err)
	}
	return file.Specialists
})

// LoadTable reads the specialists' file, or returns the built-in one if path is empty.
func LoadTable(path string) (File, error) {
	if path == "" {
		return File{Specialists: builtIn()}, nil
	}
	file, err := readTable(path)
	if err != nil {
		return File{}, fmt.Errorf("the specialists' table %s: %w", path, err)
	}
	if _, ok := file.Specialists.find(General); !ok {
		general, _ := builtIn().find(General)
		file.Specialists = append(Table{general}, file.Specialists...)
	}
	return file, nil
}

func readTable(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, errors.Unwrap(err)
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxTableBytes+1))
	if err != nil {
		return File{}, err
	}
	if len(data) > maxTableBytes {
		return File{}, errors.New("it is larger than 1 MiB")
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return File{}, err
	}
	return parseTable(text)
}

const tableShape = `it must hold "specialists:", a list whose entries have a name and a description, and may have a prompt and a list of tools`

var (
	validName  = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{M}\p{N} _-]{0,39}$`)
	searchTool = regexp.MustCompile(`^[\w-]+_search$`)
	goType     = regexp.MustCompile(` (in type|into) \S+`)
)

func parseTable(text string) (File, error) {
	var doc File
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&doc); err != nil && !errors.Is(err, io.EOF) {
		return File{}, fmt.Errorf("%s; %s", goType.ReplaceAllString(strings.Join(strings.Fields(err.Error()), " "), ""), tableShape)
	}
	if len(doc.Specialists) == 0 {
		return File{}, errors.New("it lists no specialist; " + tableShape)
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return File{}, errors.New(`it holds a second YAML document: remove the "---" and use one list`)
	}
	for i, s := range doc.Specialists {
		if err := s.check(doc.Specialists[:i], doc.MCPServers); err != nil {
			return File{}, fmt.Errorf("specialist %d (%q): %w", i+1, s.Name, err)
		}
	}
	return doc, mcpclient.Check(doc.MCPServers)
}

func (s Specialist) check(earlier Table, servers []mcpclient.Server) error {
	if !validName.MatchString(s.Name) {
		return errors.New("it needs a name of 1 to 40 letters, digits, spaces, - or _")
	}
	if _, taken := earlier.find(s.Name); taken {
		return errors.New("that name is used twice")
	}
	if strings.TrimSpace(s.Description) == "" {
		return errors.New("it needs a description, by which the planner chooses it")
	}
	for i, tool := range s.Tools {
		if tool != CodeInterpreter && !searchTool.MatchString(tool) {
			return fmt.Errorf("there is no tool %q: the tools are %s, web_search, and NAME_search for each collection of documents", tool, CodeInterpreter)
		}
		if slices.Contains(s.Tools[:i], tool) {
			return fmt.Errorf("the tool %s is listed twice", tool)
		}
	}
	for _, name := range s.MCPServers {
		if !slices.ContainsFunc(servers, func(server mcpclient.Server) bool { return server.Name == name }) {
			return fmt.Errorf(`there is no MCP server %q: describe it under "mcp_servers:", at the top level of the file`, name)
		}
	}
	return nil
}

func (t Table) find(name string) (Specialist, bool) {
	for _, s := range t {
		if strings.EqualFold(strings.TrimSpace(s.Name), strings.TrimSpace(name)) {
			return s, true
		}
	}
	return Specialist{}, false
}
