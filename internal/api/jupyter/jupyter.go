package jupyter

import (
	"github.com/gin-gonic/gin"

	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

// Mount adds the routes.
func Mount(gin.IRouter, auth.Guard, *service.Service) {}
