// Package chaos tests the real binary under crashes, outages and overload. go test runs a short form of each,
// and make chaos and make overload the long ones.
package chaos
