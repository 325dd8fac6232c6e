package terminal

import (
	"strings"
	"testing"
)

func TestOnlyTheLastDrawingOfALineIsKept(t *testing.T) {
	long := strings.Repeat("line\n", 3*screenLines)
	for output, want := range map[string]string{
		"a,b\r\n\x1b[31m1,2\r\n":                         "a,b\r\n\x1b[31m1,2\r\n",
		"start\n\r 1%\r50%\r100%\nend\n":                 "start\n100%\nend\n",
		"1%\r50%\r100%\r":                                "100%",
		"1%\r2%\r\nend":                                  "2%\nend",
		"wait é\b/\b-\bok":                               "wait ok",
		"1/2\x1b[2K\x1b[1G\x1b[32m2/2":                   "2/2",
		"\rout 0\n\rin 0\x1b[A\n\rin 1\x1b[A\rout 1\n\n": "out 1\nin 1\n",
		"\b\x1b[999A\x1b":                                "",
		long + "1\r2\n" + long:                           long + "2\n" + long,
	} {
		if got := CollapseRedraws(output); got != want {
			t.Errorf("%.80q gave %.80q, want %.80q", output, got, want)
		}
	}
}
