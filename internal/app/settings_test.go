package app

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
	"sandchain/internal/llm/local"
	"sandchain/internal/sandbox"
)

func load(env map[string]string) (Settings, error) {
	return Load(func(name string) string { return env[name] })
}

func TestTheManualListsEverySettingWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z_]+)` \\|([^|]*)").FindAllStringSubmatch(string(page), -1) {
		documented[row[1]] = strings.TrimSpace(row[2])
	}
	// These defaults are applied by the package that uses the setting.
	appliedLater := map[string]string{
		"SANDCHAIN_MODEL": llm.DefaultModel, "SANDCHAIN_CONTEXT_TOKENS": fmt.Sprint(llm.DefaultContextTokens),
		"SANDCHAIN_MODEL_TIMEOUT": fmt.Sprintf("`%gm`", llm.DefaultTimeout.Minutes()),
		"SANDCHAIN_TOKEN_BUDGET":  fmt.Sprintf("`%d`", chain.DefaultTokenBudget),
		"SANDCHAIN_LOCAL_MODEL":   local.DefaultModel, "SANDCHAIN_LOCAL_EMBEDDING_MODEL": local.DefaultEmbeddingModel,
	}
	for _, entry := range new(Settings).table() {
		cell := documented[entry.name]
		right := cell != "" && cell[0] != '`' // with no default value, the cell says in words what happens
		if entry.fallback != "" {
			right = cell == "`"+entry.fallback+"`"
		} else if value, ok := appliedLater[entry.name]; ok {
			right = strings.Contains(cell, value)
		}
		if !right {
			t.Errorf("%s defaults to %q, but is documented as %q", entry.name, entry.fallback+appliedLater[entry.name], cell)
		}
		delete(documented, entry.name)
	}
	if len(documented) > 0 {
		t.Errorf("documented, but not settings: %v", documented)
	}
}

func TestValues(t *testing.T) {
	if s, err := load(nil); err != nil || s.Limits != sandbox.DefaultLimits() {
		t.Errorf("the defaults are %+v, %v", s.Limits, err)
	}
	s, err := load(map[string]string{
		"SANDBOX_EXEC_TIMEOUT": " 3000 ", "SANDBOX_POOL_SIZE": "20", "SANDCHAIN_MAX_FILE": "1.5 GiB", "SANDCHAIN_RETENTION": "30d",
		"OPENAI_BASE_URL": "http://second", "OPENAI_API_BASE": "http://first",
	})
	if err != nil || s.ExecTimeout != 50*time.Minute || s.Admission.MaxTimeout != 50*time.Minute || s.MaxSandboxes != 40 ||
		s.Limits.FileBytes != 3<<29 || s.Retention != 720*time.Hour || s.Model.BaseURL != "http://first" {
		t.Errorf("%+v, %v", s, err)
	}
}

func TestEveryWrongValueIsNamed(t *testing.T) {
	wrong := map[string]string{
		"SANDBOX_POOL_SIZE": "-1", "SANDBOX_BACKEND": "none", "SANDBOX_EXEC_TIMEOUT": "0", "SANDCHAIN_MAX_MEMORY": "1,5GiB",
		"SANDCHAIN_MAX_CPUS": "NaN", "OPENAI_API_BASE": "user:hunter2@host", "SANDCHAIN_ALLOWED_ORIGINS": "*",
		"SANDCHAIN_BOOTSTRAP_KEY": "hunter2", "SANDCHAIN_BROKER_TENANT": "a/b", "SANDCHAIN_LOG_LEVEL": "loud",
		"SANDCHAIN_RETENTION": "30", "OTEL_EXPORTER_OTLP_HEADERS": "hunter2",
	}
	_, err := load(wrong)
	for name := range wrong {
		if err == nil || !strings.Contains(err.Error(), name+":") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDotenvAsPeopleSaveIt(t *testing.T) {
	const clean = "# note\nA=1\nexport B='zwei $ü'\nC = \"x y\" # note\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, raw := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), string(wide), strings.ReplaceAll(clean, "ü", "\xfc")} {
		if values, err := parseDotenv([]byte(raw)); err != nil || !maps.Equal(values, map[string]string{"A": "1", "B": "zwei $ü", "C": "x y"}) {
			t.Errorf("%q gave %q, %v", raw, values, err)
		}
	}
	for _, raw := range []string{"A=1\nB='open\nKEY=hunter2", "A=1\nsome words!\nKEY=hunter2"} {
		if _, err := parseDotenv([]byte(raw)); err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v", raw, err)
		}
	}
}
