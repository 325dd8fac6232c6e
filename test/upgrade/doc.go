// Package upgrade opens a data folder from each earlier release. The keys in testdata guard nothing else.
package upgrade
