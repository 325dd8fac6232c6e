package preview

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Accounts dress their numbers in currency signs, wide spaces, and brackets or a late sign for a minus.
// No argument of pandas reads those.
var (
	dressing = regexp.MustCompile(`[\p{Sc}\x{a0}\x{202f}\x{2009}’]|\b(USD|EUR|GBP|CHF)\b`)
	currency = regexp.MustCompile(`\p{Sc}|[A-Z]{3}`)
	oddMinus = regexp.MustCompile(oddMinusPattern)
)

const oddMinusPattern = `^\((.*)\)$|^(.+)-$|^−(.*)$`

// undress returns a number as it would be written plainly, in the same notation.
func undress(v string) string {
	return oddMinus.ReplaceAllString(strings.TrimSpace(dressing.ReplaceAllString(v, "")), "-$1$2$3")
}

// cleaning returns a method that turns a column of dressed numbers into numbers. It returns "" if some value is
// not one, or if there are several currencies, which must not be added up.
func cleaning(name string, values []string, n notation) string {
	currencies := map[string]bool{"": true}
	for _, v := range values {
		if kindOf(v) == missing {
			continue
		}
		if currencies[currency.FindString(v)] = true; len(currencies) > 2 || !n.pattern().MatchString(undress(v)) || strings.ContainsAny(undress(v), "eE") {
			return ""
		}
	}
	steps := `.replace(r"[^\d.()−-]", "", regex=True)`
	if n.comma {
		steps = `.replace(r"[^\d,()−-]", "", regex=True).replace(",", ".", regex=True)`
	}
	if slices.ContainsFunc(values, func(v string) bool { return strings.ContainsAny(v, "(−") || strings.HasSuffix(v, "-") }) {
		steps += `.replace(r"` + oddMinusPattern + `", r"-\1\2\3", regex=True)`
	}
	return fmt.Sprintf(`.assign(**{%s: lambda d: pd.to_numeric(d[%[1]s]%s, errors="coerce")})`, name, steps)
}
