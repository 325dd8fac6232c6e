// Package e2e tests a deployment from outside, in the cluster that KUBECONFIG names. make e2e runs it.
//
// The tests delete pods and change a NetworkPolicy, and need the deployment to themselves.
package e2e
