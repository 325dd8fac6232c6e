// Package setup tests how a new machine is prepared for the other tests.
package setup
