package record

import "testing"

func TestUnfence(t *testing.T) {
	for code, want := range map[string]string{
		"x = '```'":                             "x = '```'",
		"```\n1\n```":                           "1\n",
		"\ufeff \n```py3\r\n1\r\n```\r\n":       "1\r\n",
		"~~~python\n1\n~~~":                     "1\n",
		"```python\nnever_closed":               "never_closed",
		"````python\ns = '''\n```\n'''\n````\n": "s = '''\n```\n'''\n",
	} {
		if got := stripFence(code); got != want {
			t.Errorf("%q became %q, want %q", code, got, want)
		}
	}
}
