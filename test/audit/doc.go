// Package audit tests what an auditor and a team use: inputs, activity, replays, tenants' bundles, secrets and quotas.
package audit
