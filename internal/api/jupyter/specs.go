package jupyter

// This file names the kinds of kernel. There is one kernel spec for each language.

import (
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/sandbox/language"
	"sandchain/internal/service"
)

const defaultSpec = "python3"

func specName(name string) string {
	if name == language.Python {
		return defaultSpec
	}
	return name
}

// languages falls back on those of the standard image in a gateway that cannot see the images.
func (s *server) languages() []string {
	if len(s.Limits.Languages) == 0 {
		return language.Standard
	}
	return s.Limits.Languages
}

// languageOf returns the language of a kernel spec. Where the images cannot be seen, the first cell finds out if it exists.
func (s *server) languageOf(spec string) (string, error) {
	name, valid := language.Canonical(spec)
	if !valid || len(s.Limits.Languages) > 0 && !slices.Contains(s.Limits.Languages, name) {
		return "", service.NotFound.Errorf("there is no kernel spec %.50q: GET /api/kernelspecs lists them", spec)
	}
	return name, nil
}

func (s *server) listSpecs(c *gin.Context) error {
	specs := gin.H{}
	for _, name := range s.languages() {
		specs[specName(name)] = gin.H{"name": specName(name), "resources": gin.H{}, "spec": gin.H{
			"language": name, "display_name": name + " (Sandchain)", "argv": []string{}, "env": gin.H{}, "metadata": gin.H{}, "interrupt_mode": "message",
		}}
	}
	return api.WriteJSON(c, http.StatusOK, gin.H{"default": defaultSpec, "kernelspecs": specs})
}
