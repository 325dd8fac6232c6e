package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	"sandchain/internal/encoding/jsontext"
)

// streamJSON replies with a JSON value that may be too large to hold in memory, as write produces it.
func streamJSON(c *gin.Context, status int, write func(io.Writer) error) error {
	c.Header("Content-Type", "application/json")
	c.Status(status)
	out := bufio.NewWriterSize(c.Writer, 32<<10)
	err := write(out)
	if err == nil {
		_ = out.WriteByte('\n')
		err = out.Flush()
	}
	if err != nil && c.Writer.Written() {
		panic(http.ErrAbortHandler) // This breaks the connection, so that the client cannot take the part for the whole.
	}
	c.Writer.Header().Del("Content-Type")
	return err
}

// writeWithMember writes a struct as a JSON object with one more member, whose value writeValue writes.
func writeWithMember(w io.Writer, object any, name string, writeValue func() error) error {
	encoded, err := jsontext.Marshal(object)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s,%q:", encoded[:len(encoded)-1], name)
	}
	if err == nil {
		err = writeValue()
	}
	if err == nil {
		_, err = io.WriteString(w, "}")
	}
	return err
}
