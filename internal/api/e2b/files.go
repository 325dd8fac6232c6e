// This file serves envd's route for reading and writing the bytes of files.

package e2b

import (
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/service"
)

func (s server) download(c call) error {
	if err := checkUser(c.Query("username")); err != nil {
		return err
	}
	name := absolute(c.Query("path"))
	content, digest, err := s.Paths.Read(c.Request.Context(), c.caller, c.sandbox, name)
	if err == nil {
		api.Download(c.Context, name, digest, content)
	}
	return err
}

// upload takes one file as the body, or any number as the parts of a form.
func (s server) upload(c call) error {
	if err := checkUser(c.Query("username")); err != nil {
		return err
	}
	body, err := s.uploadBody(c)
	if err != nil {
		return err
	}
	attributes := map[string]string{}
	for header := range c.Request.Header {
		if key, has := strings.CutPrefix(strings.ToLower(header), "x-metadata-"); has {
			attributes[metadataPrefix+key] = c.GetHeader(header)
		}
	}
	written := []gin.H{}
	write := func(name string, content io.Reader) error {
		if name == "" {
			return service.Invalid.Errorf(`the file has no path: give the parameter "path", or a filename in each part of the form`)
		}
		limit := s.Workspaces.MaxFileBytes()
		content = checkedUpload{http.MaxBytesReader(nil, io.NopCloser(content), limit)}
		e, err := s.Paths.WriteWithAttributes(c.Request.Context(), c.caller, c.sandbox, absolute(name), content, attributes)
		file := gin.H{"name": path.Base(e.Path), "path": e.Path, "type": "file"}
		if metadata := metadataOf(e); len(metadata) > 0 {
			file["metadata"] = metadata
		}
		written = append(written, file)
		return err
	}
	if mediaType, parameters, _ := mime.ParseMediaType(c.GetHeader("Content-Type")); mediaType == gin.MIMEMultipartPOSTForm {
		err = eachFile(multipart.NewReader(body, parameters["boundary"]), c.Query("path"), write)
	} else {
		err = write(c.Query("path"), body)
	}
	if err != nil {
		_, _ = io.Copy(io.Discard, body) // A client that is still sending would see its connection reset, and never the reason.
		return err
	}
	return api.WriteJSON(c.Context, http.StatusOK, written)
}

// uploadBody returns a body as it was before any compression. No upload that is larger than the working folder can be of use.
func (s server) uploadBody(c call) (io.Reader, error) {
	limit := int64(entered(c).DiskMB+1) << 20
	body, err := api.EncodedBody(c.Context, limit, service.TooLarge.Errorf("the upload is over %d bytes (SANDCHAIN_MAX_WORKSPACE): send less", limit))
	switch encoding := c.GetHeader("Content-Encoding"); {
	case err != nil || encoding == "" || encoding == "identity":
		return body, err
	case encoding != "gzip":
		return nil, service.Unsupported.Errorf("Content-Encoding %.40q is not taken: use gzip, or none", encoding)
	}
	unzipped, err := gzip.NewReader(body)
	if err != nil {
		return nil, explainUpload(err)
	}
	return http.MaxBytesReader(nil, unzipped, limit), nil
}

// eachFile writes each part named "file". A path in the URL comes before a part's own, since that is the one that is signed.
func eachFile(form *multipart.Reader, urlPath string, write func(name string, content io.Reader) error) error {
	for {
		part, err := form.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken form.
			return nil
		}
		if err != nil {
			return explainUpload(err)
		}
		if part.FormName() != "file" {
			continue
		}
		_, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")) // Part.FileName would drop the folders.
		if err := write(cmp.Or(urlPath, formEscapes.Replace(parameters["filename"])), part); err != nil {
			return err
		}
	}
}

// formEscapes undoes what an HTML form does to a file's name.
var formEscapes = strings.NewReplacer("%22", `"`, "%0A", "\n", "%0D", "\r")

// checkedUpload is a file's bytes, whose errors are the client's to mend.
type checkedUpload struct{ io.Reader }

func (u checkedUpload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken stream.
		err = explainUpload(err)
	}
	return n, err
}

func explainUpload(err error) error {
	if refusal, ok := errors.AsType[*service.Error](err); ok {
		return refusal
	}
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return service.TooLarge.Errorf("the upload is past the limit of %d bytes (SANDCHAIN_MAX_FILE, for one file): compress or split it", over.Limit)
	}
	return service.Invalid.Errorf("the upload is malformed or was cut short (%.200v): send it again", err)
}
