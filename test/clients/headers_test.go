package clients

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func postBinary(s *servertest.Server, source, id, code string, headers ...string) servertest.Reply {
	return s.Post(event.CodeRequested, event.CodeRequest{Code: code}, append(headers, "Ce-Source: "+source, "Ce-Id: "+id)...)
}

func postStructured(s *servertest.Server, source, id, code string) servertest.Reply {
	body := encode(object{"specversion": "1.0", "id": id, "source": source, "type": event.CodeRequested, "data": object{"code": code}})
	return s.Do(http.MethodPost, "/v1/events", body, "Content-Type: application/cloudevents+json")
}

func TestAnEventIsTheSameInBothModes(t *testing.T) {
	s := servertest.Start(t)
	runs := map[string]bool{}
	for _, test := range []struct{ source, id, sourceHeader, idHeader, sourceEchoed, idEchoed string }{
		{"/s", "order%207", "/s", "order%25207", "/s", "order%25207"},
		{"/s", "order 7", "/s", "order%207", "/s", "order%207"},
		{"/s", "order 8", "/s", "order 8", "/s", "order%208"},
		{"/s", `say "9"`, "/s", `"say \"9\""`, "/s", "say%20%229%22"},
		{"/s", " € ", "/s", "%20%e2%82%ac%20", "/s", "%20%E2%82%AC%20"},
		{"/s", "a+b", "%2Fs", "%61+b", "/s", "a+b"},
		{"/s", "50% off", "/s", "50% off", "/s", "50%25%20off"},
		{"/my%20app", "1", "/my%2520app", "1", "/my%2520app", "1"},
		{"/100%25", "1", "/100%25", "1", "/100%2525", "1"},
		{"/café", "1", "/caf%C3%A9", "1", "/caf%25C3%25A9", "1"},
	} {
		first := postStructured(s, test.source, test.id, "1")
		again := postBinary(s, test.sourceHeader, test.idHeader, "1", servertest.Wait)
		if first.Status != http.StatusAccepted || runs[first.RunID()] || again.RunID() != first.RunID() ||
			again.Header.Get("Ce-Requestid") != test.idEchoed || again.Header.Get("Ce-Requestsource") != test.sourceEchoed {
			t.Errorf("%+v:\n%+v\n%+v", test, first, again)
		}
		runs[first.RunID()] = true
	}

	if reply := postBinary(s, "/s", "all", "1", "Ce-Specversion: 1%2E0", "Ce-Type: dev%2Esandchain.code.requested", "Ce-Time: 2026-01-01T00%3A00%3A00Z"); reply.Status != http.StatusAccepted {
		t.Errorf("with every header encoded: %+v", reply)
	}
	for header, names := range map[string]string{"Ce-Id: %C0%A0": "Ce-Id", "Ce-Subject: %ff": "Ce-Subject", "Ce-Id: a%0D%0Ab": "control"} {
		if reply := s.Post(event.CodeRequested, `{"code": "1"}`, header); reply.Status != http.StatusBadRequest || !strings.Contains(reply.Body, names) {
			t.Errorf("%s: %+v", header, reply)
		}
	}
}

func TestARetryFindsARunThatWasStoredUndecoded(t *testing.T) {
	s := servertest.Start(t)
	db, err := sql.Open("sqlite", filepath.Join(s.DataDir, "sandchain.db")+"?_pragma=busy_timeout(60000)")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for i, test := range []struct{ sourceHeader, idHeader, source, id string }{
		{"/s", "order%207", "/s", "order 7"},
		{"/my%2520app", "%E2%82%AC", "/my%20app", "€"},
		{"/a%2Fb", "%61%2f", "", ""},
		{"/s", `"quoted"`, "", ""},
		{"/s", "10%accurate", "", ""},
		{"/s", "a%00", "", ""},
	} {
		// This leaves the row that a release which did not decode headers would have written.
		run := postBinary(s, "/s", fmt.Sprint(i), "1", servertest.Wait).RunID()
		if _, err := db.Exec(`UPDATE runs SET request_source = $1, request_id = $2 WHERE id = $3`, test.sourceHeader, test.idHeader, run); err != nil {
			t.Fatal(err)
		}
		if retry := postBinary(s, test.sourceHeader, test.idHeader, "1"); retry.RunID() != run {
			t.Errorf("%+v again: %+v", test, retry)
		}
		if other := postBinary(s, test.sourceHeader, test.idHeader, "2"); other.Status != http.StatusConflict {
			t.Errorf("%+v with other data: %+v", test, other)
		}
		if test.id != "" && postStructured(s, test.source, test.id, "1").RunID() != run {
			t.Errorf("%+v in structured mode got another run", test)
		}
	}
}
