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
}

// Table lists the specialists. One from LoadTable always has General, and names only tools that exist.
type Table []Specialist

//go:embed specialists.yaml
var builtInYAML string

var builtIn = sync.OnceValue(func() Table {
	table, err := parseTable(builtInYAML)
	if err != nil {
		panic(err)
	}
	return table
})

// LoadTable reads a table from a YAML file, or returns the built-in one if path is empty.
func LoadTable(path string) (Table, error) {
	if path == "" {
		return builtIn(), nil
	}
	table, err := readTable(path)
	if err != nil {
		return nil, fmt.Errorf("the specialists' table %s: %w", path, err)
	}
	if _, ok := table.find(General); !ok {
		general, _ := builtIn().find(General)
		table = append(Table{general}, table...)
	}
	return table, nil
}

func readTable(path string) (Table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxTableBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxTableBytes {
		return nil, errors.New("it is larger than 1 MiB")
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	return parseTable(text)
}

const tableShape = `it must hold "specialists:", a list whose entries have a name and a description, and may have a prompt and a list of tools`

var (
	validName = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{M}\p{N} _-]{0,39}$`)
	goType    = regexp.MustCompile(` (in type|into) \S+`)
)

func parseTable(text string) (Table, error) {
	type document struct {
		Specialists Table `yaml:"specialists"`
	}
	var doc document
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&doc); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s; %s", goType.ReplaceAllString(strings.Join(strings.Fields(err.Error()), " "), ""), tableShape)
	}
	if len(doc.Specialists) == 0 {
		return nil, errors.New("it lists no specialist; " + tableShape)
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New(`it holds a second YAML document: remove the "---" and use one list`)
	}
	for i, s := range doc.Specialists {
		if err := s.check(doc.Specialists[:i]); err != nil {
			return nil, fmt.Errorf("specialist %d (%q): %w", i+1, s.Name, err)
		}
	}
	return doc.Specialists, nil
}

func (s Specialist) check(earlier Table) error {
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
		if !slices.Contains(toolNames, tool) {
			return fmt.Errorf("there is no tool %q: the tools are %s", tool, strings.Join(toolNames, ", "))
		}
		if slices.Contains(s.Tools[:i], tool) {
			return fmt.Errorf("the tool %s is listed twice", tool)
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
