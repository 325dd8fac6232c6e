#!/usr/bin/env bash
# Runs Python through the gateway, which tries the images, the events, the sandbox's runtime and its isolation together.
source "$(dirname "$0")/lib.sh"

server=${SANDCHAIN_SERVER:-http://127.0.0.1:30080}
SANDCHAIN_API_KEY=$(kubectl get secret --namespace agentic-chain sandchain-api-key --output 'go-template={{base64decode .data.SANDCHAIN_BOOTSTRAP_KEY}}')
export SANDCHAIN_API_KEY
sandchain exec - --server "$server" <<<'import pandas, platform; print("Python", platform.python_version(), "ran in a sandbox")' && exit
explain agentic-chain
die "Code sent to $server, with the key in the Secret sandchain-api-key, did not run. See also: bin/sandchain status"
