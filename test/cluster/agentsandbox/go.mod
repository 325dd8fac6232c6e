module sandchain/test/cluster/agentsandbox

go 1.26.0

require sigs.k8s.io/agent-sandbox v1.0.13

tool sigs.k8s.io/agent-sandbox/cmd/agent-sandbox-controller
