// This file serves the code interpreter's routes for contexts, each of which has its own variables.

package e2b

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/service"
)

// contexts lists the sandbox's, oldest first. The default ones of two languages are always there.
func contexts(c call) []service.NamedContext {
	return append([]service.NamedContext{{Language: "python"}, {Language: "javascript"}}, entered(c).NamedContexts...)
}

// contextID returns a context's id. That of a language's default context is the language's name.
func contextID(c service.NamedContext) string { return cmp.Or(c.Name, c.Language) }

func describeContext(c service.NamedContext) gin.H {
	return gin.H{"id": contextID(c), "language": c.Language, "cwd": cmp.Or(c.Dir, home)}
}

func findContext(c call, id string) (service.NamedContext, error) {
	all := contexts(c)
	at := slices.IndexFunc(all, func(other service.NamedContext) bool { return contextID(other) == id })
	if at < 0 {
		return service.NamedContext{}, service.NotFound.Errorf("the context %.100q was not found: list the contexts to see which there are", id)
	}
	return all[at], nil
}

func (server) listContexts(c call) error {
	var list []gin.H
	for _, context := range contexts(c) {
		list = append(list, describeContext(context))
	}
	return api.WriteJSON(c.Context, http.StatusOK, list)
}

func (s server) addContext(c call) error {
	var r struct{ Language, Cwd string }
	if err := c.decode(maxBodyBytes, &r); err != nil {
		return err
	}
	if r.Cwd = absolute(r.Cwd); r.Cwd == home {
		r.Cwd = ""
	}
	added, err := s.Timed.AddContext(c.Request.Context(), c.caller, c.sandbox, r.Language, r.Cwd)
	if err != nil {
		return err
	}
	return api.WriteJSON(c.Context, http.StatusOK, describeContext(added))
}

func (s server) removeContext(c call) error {
	context, err := findContext(c, c.Param("context"))
	if err != nil {
		return err
	}
	return s.Timed.RemoveContext(c.Request.Context(), c.caller, c.sandbox, context)
}

func (s server) restartContext(c call) error {
	context, err := findContext(c, c.Param("context"))
	if err != nil {
		return err
	}
	return s.Timed.RestartContext(c.Request.Context(), c.caller, c.sandbox, context)
}
