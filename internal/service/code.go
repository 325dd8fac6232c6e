package service

// This file checks the fields of a request to run code that choose its interpreter and its environment.

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sandchain/internal/sandbox/language"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

const (
	maxVariables = 256
	maxEnvBytes  = 32 << 10
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// canonicalizeInterpreter checks a request's language, context and env. It leaves out those that ask for the default,
// so that two requests that mean the same are the same event.
func (l Limits) canonicalizeInterpreter(r *store.Request, data *event.CodeRequest) error {
	name, valid := language.Canonical(data.Language)
	if !valid {
		return Invalid.Errorf(`the field "language" must be a language's name; the standard image has %s`, strings.Join(slices.Sorted(slices.Values(language.Standard)), ", "))
	}
	if len(l.Languages) > 0 && !slices.Contains(l.Languages, name) {
		// A retry of an event that was accepted while the language existed must still find its run.
		r.Refusal = cmp.Or(r.Refusal, Invalid.Errorf("%v", language.Unknown(name, l.Languages)))
	}
	if data.Language = name; name == language.Python {
		data.Language = ""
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
