package api

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/jackc/pgx/v5/pgconn"

	"sandchain/internal/service"
	"sandchain/internal/store/storetest"
)

func TestOnlyADatabaseErrorBlamesTheDatabase(t *testing.T) {
	st := storetest.SQLite(t)
	db, err := sql.Open(st.Driver, st.DSN)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	_, fromSQLite := db.Exec(`SELECT * FROM secret`)
	for _, test := range []struct {
		err    error
		status int
		says   string
	}{
		{errors.New("a secret cannot be decoded"), 500, "unexpected error"},
		{&net.OpError{Op: "dial", Err: errors.New("secret")}, 503, "did not answer"},
		{fmt.Errorf("read a run: %w", fromSQLite), 503, "its database"},
		{&pgconn.PgError{Code: "57P01", Message: "secret"}, 503, "its database"},
		{&pgconn.PgError{Code: "53100", Message: "secret"}, 503, "disk is full"},
	} {
		router, reply := NewRouter(service.NewErrors(st.Store, slog.New(slog.DiscardHandler))), httptest.NewRecorder()
		router.GET("/", Handle(func(*gin.Context) error { return test.err }))
		router.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
		if body := reply.Body.String(); reply.Code != test.status || !strings.Contains(body, test.says) || strings.Contains(body, "secret") {
			t.Errorf("%v gave %d %s", test.err, reply.Code, body)
		}
	}
}

func TestEveryKindOfErrorHasAStatus(t *testing.T) {
	for kind := service.Internal; kind <= service.Unavailable; kind++ {
		if statuses[kind] < http.StatusBadRequest {
			t.Errorf("kind %d has the status %d", kind, statuses[kind])
		}
	}
}
