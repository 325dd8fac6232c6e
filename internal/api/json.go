package api

import (
	"bufio"
	"fmt"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	"sandchain/internal/encoding/jsontext"
)

// WriteJSON replies with v as JSON.
func WriteJSON(c *gin.Context, status int, v any) error {
	return writeAs(c, status, "application/json", v)
}

func writeAs(c *gin.Context, status int, contentType string, v any) error {
	body, err := jsontext.Marshal(v)
	if err == nil {
		c.Data(status, contentType, append(body, '\n'))
	}
	return err
}

// StreamJSON replies with a JSON value that may be too large to hold in memory, as write produces it.
func StreamJSON(c *gin.Context, status int, write func(io.Writer) error) error {
	return Stream(c, status, "application/json", func(w io.Writer) error {
		err := write(w)
		if err == nil {
			_, err = io.WriteString(w, "\n")
		}
		return err
	})
}

// Stream replies with what write produces. An early error can still become the reply.
func Stream(c *gin.Context, status int, contentType string, write func(io.Writer) error) error {
	c.Header("Content-Type", contentType)
	c.Status(status)
	out := bufio.NewWriterSize(c.Writer, 32<<10)
	err := write(out)
	if err == nil {
		err = out.Flush()
	}
	if err != nil && c.Writer.Written() {
		panic(http.ErrAbortHandler) // This breaks the connection, so that the client cannot take the part for the whole.
	}
	c.Writer.Header().Del("Content-Type")
	return err
}

// WriteObject writes v as JSON, as part of a larger value.
func WriteObject(w io.Writer, v any) error {
	encoded, err := jsontext.Marshal(v)
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}

// WriteWithMember writes a struct as a JSON object with one more member, whose value writeValue writes.
func WriteWithMember(w io.Writer, object any, name string, writeValue func() error) error {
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
