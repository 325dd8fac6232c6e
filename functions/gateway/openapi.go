package gateway

import (
	_ "embed"
	"net/http"

	"github.com/gin-gonic/gin"
	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var openAPI []byte

func serveOpenAPI(c *gin.Context) error {
	var document map[string]any
	if err := yaml.Unmarshal(openAPI, &document); err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, document)
}
