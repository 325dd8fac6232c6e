// This program uses every exported name that pkg/event, pkg/client and pkg/audit had in the release of December 2026.
//
//	program client SERVER KEY
//	program audit BUNDLE PUBLIC_KEY_FILE
//
// It prints "ok", or panics at the first thing that is not as that release had it.
package main

import (
	"encoding/json"
	"fmt"
	"os"
)

func main() {
	checkConstants()
	map[string]func(string, string){"client": useClient, "audit": useAudit}[os.Args[1]](os.Args[2], os.Args[3])
	fmt.Println("ok")
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func equal[T comparable](got, want T) {
	if got == want {
		return
	}
	panic(fmt.Sprintf("got %+v, want %+v", got, want))
}

func decode[T any](data []byte) (value T) {
	check(json.Unmarshal(data, &value))
	return value
}
