// Package e2b tests a server with E2B's own SDKs, and with requests that they would never send.
package e2b
