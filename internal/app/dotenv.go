package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/joho/godotenv"

	"sandchain/internal/encoding/textfile"
)

// LoadDotenv adds the variables in the file at path, if there is one, to those that the environment lacks.
func LoadDotenv(path string) error {
	values, err := ReadDotenv(path)
	for name, value := range values {
		if os.Getenv(name) == "" {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return err
}

// ReadDotenv returns the variables in the file at path, if there is one.
func ReadDotenv(path string) (map[string]string, error) {
	// A Python virtual environment is often a folder of this name.
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil, nil
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	values, err := parseDotenv(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return values, nil
}

func parseDotenv(raw []byte) (map[string]string, error) {
	content, err := textfile.Decode(raw)
	if err != nil {
		return nil, err
	}
	parse := func(text string) (map[string]string, bool) {
		values, err := godotenv.Unmarshal(text + "\n")
		_, nameless := values[""]
		return values, err == nil && !nameless
	}
	if values, ok := parse(content); ok {
		return values, nil
	}
	// The library's own error quotes the rest of the file, secrets and all. The bad line follows the longest
	// start that does parse.
	lines := strings.Split(content, "\n")
	good := len(lines) - 1
	for ; good > 0; good-- {
		if _, ok := parse(strings.Join(lines[:good], "\n")); ok {
			break
		}
	}
	return nil, fmt.Errorf("line %d is not NAME=value, or has a quote that is never closed: mend it, or start it with #", good+1)
}
