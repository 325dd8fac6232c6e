// Package clients tests the server with other people's clients, and against its OpenAPI document.
package clients
