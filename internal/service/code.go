package service

// This file checks the fields of a request to run code that choose its interpreter and its environment.

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"sandchain/internal/sandbox/language"
	"sandchain/pkg/event"
)

const (
	maxVariables = 256
	maxEnvBytes  = 32 << 10
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// canonicalizeInterpreter checks a request's language, context and env. It leaves out those that ask for the default,
// so that two requests that mean the same are the same event.
func (l Limits) canonicalizeInterpreter(data *event.CodeRequest) error {
	name, valid := language.Canonical(data.Language)
	if name == language.Python {
		data.Language = ""
	} else if installed := l.installedLanguages(*data); installed != nil && !slices.Contains(installed, name) {
		return Invalid.Errorf("%v", language.Unknown(data.Language, installed))
	} else if !valid {
		return Invalid.Errorf(`the field "language" must name one of the image's languages; the standard image has %s`, strings.Join(language.Standard, ", "))
	} else {
		data.Language = name
	}
	if data.Context != "" {
		if err := CheckName("context", data.Context); err != nil {
			return err
		}
	}
	if data.Env == nil || len(*data.Env) == 0 {
		data.Env = nil
		return nil
	}
	return checkEnv(*data.Env)
}

func (l Limits) installedLanguages(data event.CodeRequest) []string {
	if l.Languages == nil {
		return nil
	}
	return l.Languages(data)
}

func checkEnv(env map[string]string) error {
	size := 0
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !variableName.MatchString(name) {
			return Invalid.Errorf(`the field "env" names %.100q: a variable's name has only letters, digits and _, and starts with no digit`, name)
		}
		if strings.ContainsRune(env[name], 0) {
			return Invalid.Errorf(`the value of %.100s in the field "env" has a NUL, which no variable can hold: encode it, for example as base64`, name)
		}
		size += len(name) + len(env[name])
	}
	if len(env) > maxVariables || size > maxEnvBytes {
		return TooLarge.Errorf(`the field "env" has %d variables and %d bytes, and the limits are %d and %d: upload data as a workspace's file instead`,
			len(env), size, maxVariables, maxEnvBytes)
	}
	return nil
}
