package jupyter

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestOutputsAreOnRecordAndAReplayComparesThem(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	for code, differences := range map[string]string{"{'a': 1}": "[]", "import os; os.urandom(16)": `["outputs"]`} {
		result := gjson.Parse(s.Post(event.CodeRequested, event.CodeRequest{Code: code, Notebook: true}, servertest.Wait).Body)
		path := "/v1/executions/" + result.Get("execution_id").Str
		if recorded := gjson.Get(s.Get(path+".result.json"), "outputs"); recorded.Raw != result.Get("outputs").Raw || recorded.Get("0.output_type").Str != "execute_result" {
			t.Errorf("%s gave %s, and %s is on record", code, result.Raw, recorded.Raw)
		}
		if replay := s.Do(http.MethodPost, path+"/replay", "").Body; gjson.Get(replay, "differences.#.what").Raw != differences {
			t.Errorf("the replay of %s gave %s", code, replay)
		}
	}
}
