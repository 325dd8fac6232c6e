// Package jupyter tests Jupyter's routes, with a real client and with messages written by hand.
package jupyter
