package app

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

var tenantName = regexp.MustCompile(`^[\pL\pN][\pL\pN._@-]{0,62}$`)

// CheckTenant returns an error unless name is fit for a tenant.
func CheckTenant(name string) error {
	if !tenantName.MatchString(name) {
		return fmt.Errorf("%q cannot name a tenant: use up to 63 letters, digits and . _ @ -, starting with a letter or digit", name)
	}
	return nil
}

// ParseSize reads a size as the settings do.
func ParseSize(text string) (bytes int64, err error) {
	err = size(&bytes)(text)
	return bytes, err
}

// ParseAge reads a length of time that has its unit, which may be days.
func ParseAge(text string) (d time.Duration, err error) {
	if age(&d)(text) != nil {
		return 0, fmt.Errorf("%q is not a length of time with its unit, such as 90s, 12h or 30d", text)
	}
	return d, nil
}

func text(into *string) func(string) error {
	return func(v string) error { *into = v; return nil }
}

func secret(into *string) func(string) error {
	return func(v string) error {
		if *into = v; len(v) < 24 {
			return errors.New("it must be at least 24 random characters")
		}
		return nil
	}
}

func oneOf(into *string, choices ...string) func(string) error {
	return func(v string) error {
		if *into = v; !slices.Contains(choices, v) {
			return fmt.Errorf("%q is not one of %s", v, strings.Join(choices, ", "))
		}
		return nil
	}
}

func count(into *int, least int) func(string) error {
	return func(v string) (err error) {
		if *into, err = strconv.Atoi(v); err != nil || *into < least {
			return fmt.Errorf("%q is not a whole number of %d or more", v, least)
		}
		return nil
	}
}

func fraction(into *float64) func(string) error {
	return func(v string) (err error) {
		*into, err = strconv.ParseFloat(v, 64)
		if valid := err == nil && *into > 0 && !math.IsInf(*into, 0); !valid {
			return fmt.Errorf("%q is not a number above 0, such as 0.5 or 2", v)
		}
		return nil
	}
}

func size[T int | int64](into *T) func(string) error {
	return func(v string) error {
		// The library drops commas, which would read a decimal comma as ten times too much.
		n, err := humanize.ParseBytes(v)
		if *into = T(n); err != nil || *into <= 0 || strings.Contains(v, ",") {
			return fmt.Errorf("%q is not a size, such as 512MiB or 1.5GiB", v)
		}
		return nil
	}
}

// duration takes a bare number as seconds.
func duration(into *time.Duration) func(string) error {
	return func(v string) (err error) {
		if *into, err = time.ParseDuration(strings.ReplaceAll(v, " ", "")); err != nil {
			*into, err = time.ParseDuration(v + "s")
		}
		if err != nil || *into <= 0 {
			return fmt.Errorf("%q is not a length of time, such as 90s, 15m or 2h", v)
		}
		return nil
	}
}

// age also takes days, but no bare number: 30 taken as seconds would delete what was meant to last a month.
func age(into *time.Duration) func(string) error {
	return func(v string) (err error) {
		compact := strings.ReplaceAll(v, " ", "")
		if days, parseErr := strconv.ParseUint(strings.TrimSuffix(compact, "d"), 10, 16); parseErr == nil && strings.HasSuffix(v, "d") {
			*into = time.Duration(days) * 24 * time.Hour
		} else {
			*into, err = time.ParseDuration(compact)
		}
		if err != nil || *into <= 0 {
			return fmt.Errorf("%q is not an age with its unit, such as 30d or 12h; leave it unset to keep everything", v)
		}
		return nil
	}
}

func logLevel(into *slog.Level) func(string) error {
	return func(v string) error {
		if into.UnmarshalText([]byte(v)) != nil {
			return fmt.Errorf("%q is not one of debug, info, warn, error", v)
		}
		return nil
	}
}

// webURL never repeats the value, which may hold a password.
func webURL(into *string) func(string) error {
	return func(v string) error {
		if u, err := url.Parse(v); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("it must be a URL that starts with http:// or https://")
		}
		*into = v
		return nil
	}
}

func origins(into *[]string) func(string) error {
	return func(v string) error {
		for _, origin := range strings.FieldsFunc(v, func(r rune) bool { return r == ',' || r == ' ' }) {
			u, err := url.Parse(strings.ToLower(strings.TrimSuffix(origin, "/")))
			if err != nil || u.Scheme == "" || u.Host == "" || u.Path != "" || strings.Contains(u.Host, "*") {
				return fmt.Errorf("%q is not an origin: name each one, as in https://chat.example.com", origin)
			}
			*into = append(*into, u.String())
		}
		return nil
	}
}
