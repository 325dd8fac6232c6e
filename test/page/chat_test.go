package page

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const (
	fibonacci = "def fibonacci(n):\n    # Each number is the sum of the two before it.\n    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)\n\nprint(fibonacci(15))"
	sales     = "region,month,revenue\nNorth,Jan,120\nNorth,Feb,150\nSouth,Jan,90\nSouth,Feb,95\nWest,Jan,160\nWest,Feb,210\n"
	chart     = `import pandas as pd

totals = pd.read_csv("sales.csv").pivot(index="region", columns="month", values="revenue")
totals.plot.barh(figsize=(7.4, 2.2), title="Revenue by region");`
)

// saying is a well-behaved model that runs code, and then writes prose as its answer.
func saying(code, prose string) llmtest.Model {
	model := llmtest.Chain{Code: code}.Model()
	return func(r llmtest.Request) llmtest.Reply {
		reply := model(r)
		if r.Role == "synthesizer" || r.Role == "specialist" && len(reply.Calls) == 0 {
			return llmtest.Reply{Text: prose}
		}
		return reply
	}
}

func TestTheFibonacciQuestionAndItsHistory(t *testing.T) {
	s, provider := servertest.StartWithModel(t, llmtest.Chain{Code: fibonacci}.Model())
	b := open(t, s.URL)
	b.see("#welcome", "What shall we work out?")
	b.look("empty")
	b.press("The 15th Fibonacci number")
	b.settled(1)
	b.see(".output", "610")
	b.see(".code .hl-keyword", "def")
	if answer := b.text(".answer"); answer != "The result is 610." {
		t.Errorf("the answer is %q", answer)
	}
	b.count(".steps li", 0)
	b.press("accepted by the critic")
	b.see(".steps li", "General specialist")
	b.look("answer")

	asked := len(provider.Requests(""))
	b.press("Code execution history")
	b.see("#verdict", "The record verifies.")
	b.see("#executions .badge", "Succeeded")
	id := b.text("#executions .opener .id")
	b.see(".opener code", "def fibonacci(n):")
	if code := b.download(id+".py", id+".py"); code != fibonacci {
		t.Errorf("the code is %q", code)
	}
	if meta := b.download(id+".meta.json", id+".meta.json"); meta != s.Get("/v1/executions/"+id+".meta.json") {
		t.Errorf("the metadata is %s", meta)
	}
	if result := servertest.As[event.Result](t, b.download(id+".result.json", id+".result.json")); result.Stdout != "610\n" {
		t.Errorf("the result is %+v", result)
	}
	if len(provider.Requests("")) != asked {
		t.Error("the history called the model")
	}

	b.press("Close")
	b.press("Rename")
	b.write(".prompt input", "Rabbits")
	b.look("rename")
	b.press("Save")
	b.see("#title", "Rabbits")
	b.press("New conversation")
	b.count(".turn", 0)
	b.lookAt("menu-closed", 390, 800)
	b.press("Open the menu")
	b.lookAt("menu-narrow", 390, 800)
	b.until(`(document.querySelector("#conversations a").click(), true)`)
	b.see(".answer", "610")
	b.do(chromedp.EmulateViewport(1280, 920))
	b.press("Delete Rabbits")
	b.press("Delete")
	b.count("#conversations li", 0)
	b.count(".turn", 0)
}

func TestADroppedFileIsCharted(t *testing.T) {
	prose := "**West** leads with 370, and grew fastest: up 31% from January to February. North follows with 270, and South with 185."
	s, _ := servertest.StartWithModel(t, saying(chart, prose), "SANDCHAIN_MAX_FILE=1MiB")
	b := open(t, s.URL+"/#key="+s.Tenant("research").Key)
	b.drag("huge.bin", strings.Repeat("x", 1<<20+1))()
	b.see("#problem", "the limit is 1 MiB")
	drop := b.drag("sales.csv", sales)
	b.see("#drop", "Drop files")
	drop()
	b.see("#attachments", "B")
	b.write("#message", "Chart revenue by region. Who leads?")
	b.look("attached")
	b.press("Send")
	b.settled(1)
	b.seePicture(".plot")
	b.see("#title", "Chart revenue by region")
	b.look("chart")
	if picture := b.download("figure-1.png", "figure-1.png"); !strings.HasPrefix(picture, "\x89PNG") {
		t.Errorf("the download starts %.20q", picture)
	}
	b.run("totals")
	b.see(".displays td", "210")
	b.settled(2)
	b.count(".turn:last-child .output", 0)
	b.look("table")

	b.do(chromedp.Reload())
	b.settled(2)
	b.seePicture(".plot")
	b.press("Files")
	b.look("files")
	if got := b.download("Download sales.csv", "sales.csv"); got != sales {
		t.Errorf("the file came back as %q", got)
	}
	b.press("Delete sales.csv")
	b.press("Delete")
	b.count("#file-list li", 1)
}

func TestARunOutlivesAReloadAndCanBeStopped(t *testing.T) {
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Code: "import time\n\nprint('step one', flush=True)\ntime.sleep(600)"}.Model(), "SANDBOX_EXEC_TIMEOUT=10m")
	b := open(t, s.URL)
	b.ask("Take your time.")
	b.see(".output", "step one")
	b.look("running")
	b.do(chromedp.Reload())
	b.see(".output", "step one")
	b.enter("#message", "Too soon")
	b.see("#problem", "under way")
	b.press("Stop")
	b.see(".ending", "You stopped this run.")
	b.settled(1)
	b.count("#problem", 0)
	b.look("stopped")
	if output, kept := b.text(".output"), eval[string](b, "message.value"); strings.Count(output, "step one") != 1 || kept != "Too soon" {
		t.Errorf("the output is %q, and the draft %q", output, kept)
	}
	servertest.Eventually(t, "the code is on record as cancelled", func() bool { return strings.Contains(s.Get("/v1/executions"), `"cancelled"`) })
}

// cutter ends a response in the middle of its third event.
type cutter struct {
	http.ResponseWriter
	events int
}

func (c *cutter) Write(p []byte) (int, error) {
	for i := range p {
		if i > 0 && p[i] == '\n' && p[i-1] == '\n' {
			c.events++
		}
		if c.events == 2 && p[i] == '{' {
			_, _ = c.ResponseWriter.Write(p[:i+1])
			c.Flush()
			panic(http.ErrAbortHandler)
		}
	}
	return c.ResponseWriter.Write(p)
}

func (c *cutter) Flush() { c.ResponseWriter.(http.Flusher).Flush() }

func TestABrokenStreamLosesAndDoublesNothing(t *testing.T) {
	const prose = "One, two, three, four, five, six, seven, eight, nine, ten."
	model, review := saying("import time\nfor i in range(3):\n    print(i, flush=True)\n    time.sleep(0.1)", prose), make(chan struct{})
	s, _ := servertest.StartWithModel(t, func(r llmtest.Request) llmtest.Reply {
		if r.Role == "critic" {
			select {
			case <-review:
			case <-t.Context().Done():
			}
		}
		return model(r)
	})
	target, _ := url.Parse(s.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var (
		cuts   atomic.Int64
		mended atomic.Bool
	)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/events") && !mended.Load() {
			w = &cutter{ResponseWriter: w}
			if cuts.Add(1)%4 != 0 {
				// Most end as if whole. The others are reset, which may also lose what the browser had not read.
				defer func() { _ = recover() }()
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)

	b := open(t, front.URL)
	check := func() {
		t.Helper()
		b.see(".steps summary", "Reviewing the answer")
		b.see(".answer", "ten.")
		if draft, output := b.text(".answer"), b.text(".output"); draft != prose || output != "0\n1\n2\n" {
			t.Errorf("the draft is %q, and the output %q", draft, output)
		}
		b.count(".steps li", 2)
	}
	b.ask("Count.")
	check()
	if cuts.Load() < 3 {
		t.Errorf("the stream was cut only %d times", cuts.Load())
	}
	mended.Store(true)
	b.do(chromedp.Reload())
	check()
	close(review)
	b.settled(1)
	b.see(".steps summary", "accepted by the critic")
}
