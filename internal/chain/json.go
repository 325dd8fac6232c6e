package chain

// This file extracts JSON from a model's reply, which may have other text around it.

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// maxOpenings bounds the search, which starts again at each brace.
const maxOpenings = 64

// FindJSON returns the first JSON object in a model's reply that decodes as a T and passes check.
// Prose and fences around it are ignored. The error is worded for the model.
func FindJSON[T any](text string, check func(T) error) (T, error) {
	var problem error
	for range maxOpenings {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			break
		}
		var (
			v         T
			wrongType *json.UnmarshalTypeError
		)
		err := json.NewDecoder(strings.NewReader(text[start:])).Decode(&v)
		text = text[start+1:]
		switch {
		case errors.As(err, &wrongType):
			err = fmt.Errorf("%q has the wrong type", wrongType.Field)
		case err != nil:
			continue
		default:
			err = check(v)
		}
		if err == nil {
			return v, nil
		}
		if problem == nil {
			problem = err
		}
	}
	if problem == nil {
		problem = errors.New("it holds no complete JSON object")
	}
	var none T
	return none, problem
}
