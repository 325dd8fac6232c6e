#!/usr/bin/env bash
# Prints how to use a deployment, once it is ready.
set -euo pipefail
cd "$(dirname "$0")/.."

server=${SANDCHAIN_SERVER:-http://127.0.0.1:30080}
secret() { bin/kubectl get secret --namespace agentic-chain "$1" --output "go-template={{with .data.$2}}{{base64decode .}}{{end}}"; }
key=$(secret sandchain-api-key SANDCHAIN_BOOTSTRAP_KEY)

cat <<END

Sandchain is ready. Sign in at

  $server/#key=$key

Run some code:

  export SANDCHAIN_API_KEY=$key
  curl $server/v1/events -H "Authorization: Bearer \$SANDCHAIN_API_KEY" -H 'Prefer: wait=120' \\
    -H 'Ce-Specversion: 1.0' -H "Ce-Id: \$(date +%s)-\$RANDOM" -H 'Ce-Source: /me' -H 'Ce-Type: dev.sandchain.code.requested' \\
    -H 'Content-Type: application/json' -d '{"code": "6 * 7", "workspace": "demo"}'

Watch the roles scale:

  bin/kn service list -n agentic-chain
  bin/sandchain status

Read a workspace's history inside its sandbox. The pod is a result's sandbox_id:

  pod=\$(echo 1 | bin/sandchain exec - --server $server --workspace demo --json | sed -n 's/.*"sandbox_id": *"\\([^"]*\\)".*/\\1/p')
  bin/kubectl exec -n agentic-chain \$pod -- sh -c 'tail -n +1 history/*.py'
END
if [[ -z $(secret sandchain-env OPENAI_API_KEY)$(secret sandchain-env OPENAI_API_BASE)$(secret sandchain-env OPENAI_BASE_URL) ]]; then
  printf '\nNo model is set, so it runs code but answers no questions. Name one in .env, and run make apply.\n'
fi
