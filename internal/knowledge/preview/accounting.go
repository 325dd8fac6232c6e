package preview

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Financial tables write numbers with currency signs, special spaces, and brackets or a trailing sign for a minus. No
// argument of pandas reads those, so this file recognises them and writes the Python that converts them.
var (
	numberDecoration = regexp.MustCompile(`[\p{Sc}\x{a0}\x{202f}\x{2009}’]|\b(USD|EUR|GBP|CHF)\b`)
	currency         = regexp.MustCompile(`\p{Sc}|[A-Z]{3}`)
	accountingMinus  = regexp.MustCompile(accountingMinusPattern)
)

const accountingMinusPattern = `^\((.*)\)$|^(.+)-$|^−(.*)$`

// plainNumber removes the accounting format from a number, and keeps its decimal and thousands marks.
func plainNumber(v string) string {
	return accountingMinus.ReplaceAllString(strings.TrimSpace(numberDecoration.ReplaceAllString(v, "")), "-$1$2$3")
}

// cleanupMethod returns a pandas method call that converts a column in accounting format to numbers. It returns "" if
// some value is not a number, or if there are several currencies, which must not be added up.
func cleanupMethod(name string, values []string, n notation) string {
	currencies := map[string]bool{"": true}
	for _, v := range values {
		if kindOf(v) == missing {
			continue
		}
		if currencies[currency.FindString(v)] = true; len(currencies) > 2 || !n.pattern().MatchString(plainNumber(v)) || strings.ContainsAny(plainNumber(v), "eE") {
			return ""
		}
	}
	steps := `.replace(r"[^\d.()−-]", "", regex=True)`
	if n.comma {
		steps = `.replace(r"[^\d,()−-]", "", regex=True).replace(",", ".", regex=True)`
	}
	if slices.ContainsFunc(values, func(v string) bool { return strings.ContainsAny(v, "(−") || strings.HasSuffix(v, "-") }) {
		steps += `.replace(r"` + accountingMinusPattern + `", r"-\1\2\3", regex=True)`
	}
	return fmt.Sprintf(`.assign(**{%s: lambda d: pd.to_numeric(d[%[1]s]%s, errors="coerce")})`, name, steps)
}
