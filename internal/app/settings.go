package app

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/internal/llm/local"
	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/agentsandbox"
	"sandchain/internal/sandbox/egress"
	"sandchain/internal/service"
	"sandchain/internal/telemetry/tracing"
)

// Settings is all that an operator can set. docs/settings.md describes each, and a test holds it to this.
type Settings struct {
	Addr, DataDir, DatabaseURL string
	DatabaseConnections        int
	SigningKey, BootstrapKey   string
	AllowedOrigins             []string
	PublicURL                  string
	TokenLifetime              time.Duration
	Admission                  service.Limits
	DrainTimeout               time.Duration
	Retention                  time.Duration
	Tracing                    tracing.Config
	LogLevel                   slog.Level
	LogFormat                  string

	Model                                    llm.Config
	ServeLocalModel                          bool
	LocalModel                               local.Config
	Specialists                              string
	Profile, Pictures                        string
	ToolRounds, ReplyTokens, ToolOutputBytes int
	TokenBudget                              int
	Knowledge                                Knowledge

	Backend                     string
	RuntimeDir, CacheDir, Image string
	Checkpoints                 string
	PoolSize, MaxSandboxes      int
	ImagePoolSize               int
	TenantSandboxes             int
	Limits                      sandbox.Limits
	ExecTimeout, IdleTimeout    time.Duration
	Egress                      *egress.Policy
	SnapshotBudget              int64
	SnapshotLifetime            time.Duration
	MaxForks                    int

	ConnectionMode, Namespace, WarmPool, RuntimeClasses, Revision string
	PoolMax                                                       int

	Role, Port, Sink, RoleURL, InternalAddr, BrokerTenant string
}

// setting ties an environment variable to a field. An empty value stands for the default.
type setting struct {
	name, fallback string
	parse          func(string) error
}

func (s *Settings) table() []setting {
	table := []setting{
		{"SANDCHAIN_ADDR", "127.0.0.1:30080", text(&s.Addr)},
		{"SANDCHAIN_DATA_DIR", "data", text(&s.DataDir)},
		{"SANDCHAIN_DATABASE_URL", "", text(&s.DatabaseURL)},
		{"SANDCHAIN_DATABASE_CONNECTIONS", "", count(&s.DatabaseConnections, 2)},
		{"SANDCHAIN_SIGNING_KEY", "", text(&s.SigningKey)},
		{"SANDCHAIN_BOOTSTRAP_KEY", "", secret(&s.BootstrapKey)},
		{"SANDCHAIN_ALLOWED_ORIGINS", "", origins(&s.AllowedOrigins)},
		{"SANDCHAIN_PUBLIC_URL", "", webURL(&s.PublicURL)},
		{"SANDCHAIN_TOKEN_LIFETIME", "1h", duration(&s.TokenLifetime)},
		{"SANDCHAIN_MAX_CODE", "1MiB", size(&s.Admission.CodeBytes)},
		{"SANDCHAIN_MAX_MESSAGE", "256KiB", size(&s.Admission.MessageBytes)},
		{"SANDCHAIN_MAX_TIMEOUT", "20m", duration(&s.Admission.MaxTimeout)},
		{"SANDCHAIN_RUN_TIMEOUT", "30m", duration(&s.Admission.RunTimeout)},
		{"SANDCHAIN_MAX_OPEN_RUNS", "256", count(&s.Admission.OpenRuns, 1)},
		{"SANDCHAIN_TENANT_SANDBOXES", "", count(&s.TenantSandboxes, 1)},
		{"SANDCHAIN_TENANT_RATE", "", count(&s.Admission.RunsPerMinute, 1)},
		{"SANDCHAIN_TENANT_STORAGE", "", size(&s.Admission.StorageBytes)},
		{"SANDCHAIN_DRAIN_TIMEOUT", "25s", duration(&s.DrainTimeout)},
		{"SANDCHAIN_RETENTION", "", age(&s.Retention)},
		{"SANDCHAIN_LOG_LEVEL", "info", logLevel(&s.LogLevel)},
		{"SANDCHAIN_LOG_FORMAT", "auto", oneOf(&s.LogFormat, "auto", "json", "text")},

		{"OPENAI_BASE_URL", "", webURL(&s.Model.BaseURL)},
		{"OPENAI_API_BASE", "", webURL(&s.Model.BaseURL)},
		{"OPENAI_API_KEY", "", text(&s.Model.APIKey)},
		{"SANDCHAIN_MODEL", "", text(&s.Model.Model)},
		{"SANDCHAIN_CONTEXT_TOKENS", "", count(&s.Model.ContextTokens, 1024)},
		{"SANDCHAIN_MODEL_TIMEOUT", "", duration(&s.Model.Timeout)},
		{"SANDCHAIN_TOKEN_BUDGET", "", count(&s.TokenBudget, 1)},
		{"SANDCHAIN_MODEL_PROFILE", "", oneOf(&s.Profile, chain.Capable, chain.Small)},
		{"SANDCHAIN_MODEL_PICTURES", "on", oneOf(&s.Pictures, "on", "off")},
		{"SANDCHAIN_MAX_TOOL_ROUNDS", "", count(&s.ToolRounds, 1)},
		{"SANDCHAIN_MAX_REPLY_TOKENS", "", count(&s.ReplyTokens, 1)},
		{"SANDCHAIN_MAX_TOOL_OUTPUT", "", size(&s.ToolOutputBytes)},
		{"SANDCHAIN_SPECIALISTS", "", text(&s.Specialists)},
		{"SANDCHAIN_LOCAL_MODEL", "", text(&s.LocalModel.Model)},
		{"HF_ENDPOINT", "", webURL(&s.LocalModel.HubURL)},
		{"HF_TOKEN", "", text(&s.LocalModel.HubToken)},

		{"SANDBOX_BACKEND", "runsc", oneOf(&s.Backend, "runsc", "agent-sandbox")},
		{"SANDBOX_POOL_SIZE", "4", count(&s.PoolSize, 0)},
		{"SANDBOX_IMAGE_POOL_SIZE", "1", count(&s.ImagePoolSize, 0)},
		{"SANDBOX_EXEC_TIMEOUT", "60s", duration(&s.ExecTimeout)},
		{"SANDCHAIN_MAX_SANDBOXES", "16", count(&s.MaxSandboxes, 1)},
		{"SANDCHAIN_IDLE_TIMEOUT", "15m", duration(&s.IdleTimeout)},
		{"SANDCHAIN_SNAPSHOT_BUDGET", "32GiB", size(&s.SnapshotBudget)},
		{"SANDCHAIN_SNAPSHOT_LIFETIME", "7d", age(&s.SnapshotLifetime)},
		{"SANDCHAIN_MAX_FORKS", "256", count(&s.MaxForks, 1)},
		{"SANDBOX_EXEC_MEMORY", "1GiB", size(&s.Limits.MemoryBytes)},
		{"SANDCHAIN_MAX_MEMORY", "4GiB", size(&s.Admission.MaxMemoryBytes)},
		{"SANDCHAIN_MAX_CPUS", "1", fraction(&s.Limits.CPUs)},
		{"SANDCHAIN_MAX_PROCESSES", "256", count(&s.Limits.Processes, 1)},
		{"SANDCHAIN_MAX_WORKSPACE", "1GiB", size(&s.Limits.DiskBytes)},
		{"SANDCHAIN_MAX_FILES", "10000", count(&s.Limits.Files, 1)},
		{"SANDCHAIN_MAX_FILE", "100MiB", size(&s.Limits.FileBytes)},
		{"SANDCHAIN_MAX_OUTPUT", "1MiB", size(&s.Limits.OutputBytes)},
		{"SANDCHAIN_ALLOWED_DOMAINS", "", func(v string) (err error) { s.Egress, err = egress.Parse(v); return err }},
		{"SANDCHAIN_CHECKPOINTS", "on", oneOf(&s.Checkpoints, "on", "off")},
		{"SANDCHAIN_IMAGE", "", text(&s.Image)},
		{"SANDCHAIN_RUNTIME_DIR", "", text(&s.RuntimeDir)},
		{"SANDCHAIN_CACHE_DIR", "", text(&s.CacheDir)},

		{"SANDBOX_CONNECTION_MODE", agentsandbox.Kubeconfig, oneOf(&s.ConnectionMode, agentsandbox.InCluster, agentsandbox.Kubeconfig)},
		{"SANDBOX_NAMESPACE", agentsandbox.DefaultNamespace, text(&s.Namespace)},
		{"SANDBOX_WARMPOOL", agentsandbox.DefaultWarmPool, text(&s.WarmPool)},
		{"SANDBOX_POOL_MAX", "", count(&s.PoolMax, 1)},
		{"SANDCHAIN_RUNTIME_CLASSES", "gvisor,kata", text(&s.RuntimeClasses)},
		{"SANDCHAIN_REVISION", "", text(&s.Revision)},

		{"SANDCHAIN_ROLE", "", text(&s.Role)},
		{"PORT", "8080", text(&s.Port)},
		{"K_SINK", "", webURL(&s.Sink)},
		{"SANDCHAIN_ROLE_URL", "", text(&s.RoleURL)},
		{"SANDCHAIN_INTERNAL_ADDR", "", text(&s.InternalAddr)},
		{"SANDCHAIN_BROKER_TENANT", service.DefaultTenant, func(v string) error { s.BrokerTenant = v; return CheckTenant(v) }},
	}
	table = append(table, s.tracingTable()...)
	for _, role := range []string{function.Planner, function.Specialist, function.Synthesizer, function.Critic} {
		table = append(table, setting{"SANDCHAIN_MODEL_" + strings.ToUpper(role), "", func(v string) error { s.Model.RoleModels[role] = v; return nil }})
	}
	return append(table, s.Knowledge.table()...)
}

// Names lists the settings.
func Names() (names []string) {
	for _, entry := range new(Settings).table() {
		names = append(names, entry.name)
	}
	return names
}

// Load reads the settings from an environment, and reports every one that is wrong.
func Load(getenv func(string) string) (Settings, error) {
	s := Settings{Model: llm.Config{RoleModels: map[string]string{}}}
	var wrong error
	for _, entry := range s.table() {
		value := strings.TrimSpace(getenv(entry.name))
		if value == "" {
			value = entry.fallback
		}
		if value == "" {
			continue
		}
		if err := entry.parse(value); err != nil {
			wrong = errors.Join(wrong, fmt.Errorf("%s: %w", entry.name, err))
		}
	}
	if wrong != nil {
		return s, wrong
	}
	s.reconcile(func(name string) bool { return strings.TrimSpace(getenv(name)) != "" })
	if s.PoolMax == 0 {
		s.PoolMax = min(2*max(s.PoolSize, 1), s.MaxSandboxes)
	} else if s.PoolMax < s.PoolSize {
		return s, fmt.Errorf("SANDBOX_POOL_MAX: %d is below SANDBOX_POOL_SIZE, which is %d: raise the first, or lower the second", s.PoolMax, s.PoolSize)
	}
	return s, nil
}

// clusterMaxTimeout, with the wait for a sandbox, fits in one Knative request.
const clusterMaxTimeout = 240 * time.Second

// reconcile has each default give way to the related setting that the operator did choose.
func (s *Settings) reconcile(chosen func(name string) bool) {
	most, onCluster := &s.Admission, s.Backend != "runsc"
	if !chosen("SANDCHAIN_MAX_SANDBOXES") {
		s.MaxSandboxes = max(s.MaxSandboxes, 2*s.PoolSize)
	}
	if !chosen("SANDCHAIN_MAX_TIMEOUT") {
		if onCluster {
			most.MaxTimeout = clusterMaxTimeout
		}
		most.MaxTimeout = max(most.MaxTimeout, s.ExecTimeout)
	}
	if !chosen("SANDCHAIN_RUN_TIMEOUT") {
		most.RunTimeout = max(most.RunTimeout, most.MaxTimeout+10*time.Minute)
	}
	switch {
	case chosen("SANDCHAIN_MAX_MEMORY") && !chosen("SANDBOX_EXEC_MEMORY"):
		s.Limits.MemoryBytes = most.MaxMemoryBytes
	case chosen("SANDCHAIN_MAX_MEMORY"):
		s.Limits.MemoryBytes = min(s.Limits.MemoryBytes, most.MaxMemoryBytes)
	case onCluster: // Every pod is sized for the most that may be asked for.
		most.MaxMemoryBytes = s.Limits.MemoryBytes
	default:
		most.MaxMemoryBytes = max(most.MaxMemoryBytes, s.Limits.MemoryBytes)
	}
	s.PoolSize, s.ExecTimeout = min(s.PoolSize, s.MaxSandboxes), min(s.ExecTimeout, most.MaxTimeout)
	most.UsualTimeout = s.ExecTimeout
}
