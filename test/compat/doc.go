// Package compat tests that Go programs written against an earlier release's pkg folder still build and run.
//
// Each folder under testdata is one such program, named after its release. Never change one: if it stops building, so
// do users' programs.
package compat
