package servertest

import (
	"strconv"
	"strings"
)

// Metrics returns each series of /metrics by its name and labels, as in `sandchain_pool_sandboxes{state="warm"}`.
func (u *User) Metrics() map[string]float64 {
	u.t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(u.Get("/metrics")) {
		if cut := strings.LastIndexByte(line, ' '); cut > 0 && line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
			if err != nil {
				u.t.Error(err)
			}
			series[line[:cut]] = value
		}
	}
	return series
}
