// Package upgrade opens a data folder from each earlier release.
package upgrade
