package ports

import (
	"context"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

var (
	// credentials are taken from requests. The Referer of a link's page holds its token.
	credentials = []string{"Authorization", "Proxy-Authorization", "Cookie", "X-Api-Key", "Referer"}
	// originWide are taken from replies, with every CORS header: a browser would apply them to all of Sandchain's origin, or they
	// would loosen the sandbox. A proxy in front of Sandchain would act on the last two.
	originWide = []string{
		"Content-Security-Policy", "Content-Security-Policy-Report-Only", "Set-Cookie", "Set-Cookie2", "Clear-Site-Data", "Service-Worker-Allowed",
		"Strict-Transport-Security", "Alt-Svc", "Nel", "Report-To", "Reporting-Endpoints", "Www-Authenticate", "Cross-Origin-Resource-Policy",
		"Timing-Allow-Origin", "X-Accel-Redirect", "X-Sendfile",
	}
)

// forward passes a request on, without the part of its path that named the port.
func forward(c *gin.Context, svc *service.Service, port service.Port, byLink bool) error {
	depth := strings.Count(c.FullPath(), "/")
	parts := strings.SplitN(c.Request.URL.EscapedPath(), "/", depth+1)
	if len(parts) <= depth {
		return service.Invalid.Errorf("the path has an escaped slash before the port's own part: write it as a plain one")
	}
	prefix, path := strings.Join(parts[:depth], "/"), "/"+parts[depth]
	host := "localhost:" + strconv.Itoa(port.Number)
	return svc.Ports.Use(c.Request.Context(), auth.Caller(c), port, func(ctx context.Context, conn net.Conn) (failure error) {
		proxy := httputil.ReverseProxy{
			Transport: &http.Transport{
				DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
				DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10,
			},
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.Host, r.Out.URL = host, &url.URL{Scheme: "http", Host: host, Path: c.Param("path"), RawPath: path, RawQuery: r.In.URL.RawQuery}
				for _, name := range credentials {
					r.Out.Header.Del(name)
				}
			},
			ModifyResponse: func(reply *http.Response) error {
				confine(reply.Header, prefix, host)
				if byLink {
					allowOwnPage(c.Request, reply.Header)
				}
				return nil
			},
			ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
				failure = service.Unreachable.Errorf("the server on port %d gave no HTTP reply (%.200v): see its output for why", port.Number, err)
			},
			FlushInterval: -1,
			ErrorLog:      log.New(io.Discard, "", 0),
		}
		// A server may answer while it is still being sent the body.
		_ = http.NewResponseController(c.Writer).EnableFullDuplex()
		proxy.ServeHTTP(finalOnly{c.Writer, c.Writer.Header().Clone()}, c.Request.WithContext(ctx))
		if failure == nil {
			c.Writer.WriteHeaderNow()
		}
		return failure
	})
}

// confine makes a reply's headers safe for Sandchain's origin, and keeps a redirect within the port.
func confine(header http.Header, prefix, host string) {
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return slices.Contains(originWide, name) || strings.HasPrefix(name, "Access-Control-")
	})
	header.Set("Content-Security-Policy", "sandbox allow-scripts allow-forms")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "private, no-cache") // No cached copy may outlive the key.
	if to := strings.TrimPrefix(header.Get("Location"), "http://"+host); strings.HasPrefix(to, "/") && !strings.HasPrefix(to, "//") {
		header.Set("Location", prefix+to)
	}
}

// allowOwnPage lets a page that a link served, which has no origin, read more from that link. Knowing the link is the permission.
func allowOwnPage(r *http.Request, header http.Header) {
	header.Add("Vary", "Origin")
	if r.Header.Get("Origin") == "null" {
		header.Set("Access-Control-Allow-Origin", "null")
		header.Set("Access-Control-Allow-Methods", "*")
		header.Set("Access-Control-Allow-Headers", "*")
	}
}

// finalOnly drops informational replies, whose headers the proxy passes on unchecked. As the proxy then clears all headers, it
// puts back those that Sandchain had set.
type finalOnly struct {
	gin.ResponseWriter
	own http.Header
}

func (w finalOnly) WriteHeader(status int) {
	if status >= http.StatusOK {
		for name, values := range w.own {
			if name != "Vary" || w.Header()[name] == nil {
				w.Header()[name] = values
			}
		}
		w.ResponseWriter.WriteHeader(status)
	}
}
