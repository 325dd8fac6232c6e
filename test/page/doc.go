// Package page tests the chat page in Chromium, against the real server.
package page
