package page

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"sandchain/test/servertest"
)

var shots = flag.String("shots", "", "a `folder` for screenshots of each state")

// tab is a page in a browser of its own. An uncaught exception or a breach of the content policy fails the test.
type tab struct {
	t         *testing.T
	ctx       context.Context
	downloads string
}

func open(t *testing.T, url string) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(servertest.Timeout),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("lang", "en-US"),
		chromedp.Flag("blink-settings", "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"))
	b := &tab{t: t, downloads: browserDir(t)}
	ctx, giveUp := context.WithTimeout(context.Background(), servertest.Timeout)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	b.ctx, _ = chromedp.NewContext(ctx)
	listened := make(chan struct{})
	t.Cleanup(func() { quit(); giveUp() })
	if err := chromedp.Do(b.ctx, chromedp.EmulateViewport(1280, 920)); err != nil {
		t.Fatalf("Chromium did not start; on Debian, apt-get install chromium: %v", err)
	}
	messages := chromedp.Console(b.ctx)
	go func() {
		defer close(listened)
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Source == "security" && m.Type == chromedp.ConsoleError) {
				t.Errorf("the page logged: %s", m)
			}
		}
	}()
	t.Cleanup(func() { _ = chromedp.Cancel(b.ctx); <-listened })
	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: b.downloads})
	b.check(err)
	b.do(chromedp.Navigate(url))
	return b
}

func (b *tab) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, actions...))
}

// js fills a script's %s with values, as JSON.
func js(script string, values ...any) string {
	var encoded []any
	for _, value := range values {
		text, _ := json.Marshal(value)
		encoded = append(encoded, text)
	}
	return fmt.Sprintf(script, encoded...)
}

func eval[T any](b *tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	b.check(err)
	return value
}

func (b *tab) until(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(servertest.Timeout / 2); ; time.Sleep(20 * time.Millisecond) {
		// It may fail while the page is loading.
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		if holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up on %s (%v). The page says:\n%s", condition, err, eval[string](b, "document.body.innerText"))
		}
	}
}

func visible(selector string) string {
	return js(`[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility())`, selector)
}

// see waits until a visible element has some text.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.until(visible(selector) + js(`.some((e) => e.innerText.includes(%s))`, text))
}

func (b *tab) count(selector string, n int) {
	b.t.Helper()
	b.until(visible(selector) + js(".length === %s", n))
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	return eval[string](b, visible(selector)+`.map((e) => e.innerText).join("|")`)
}

// settled waits until the conversation shows n turns, all ended.
func (b *tab) settled(n int) {
	b.t.Helper()
	b.count(`.turn[aria-busy="false"]`, n)
	b.count("#stop", 0)
}

func (b *tab) seePicture(selector string) {
	b.t.Helper()
	b.until(visible(selector) + ".some((e) => e.naturalWidth > 100)")
}

// press uses the keyboard on the last control with a name, which cannot miss while the page is moving.
func (b *tab) press(name string) {
	b.t.Helper()
	b.until(visible("button:enabled, a, summary") +
		js(`.filter((e) => (e.ariaLabel ?? e.innerText).includes(%s)).reverse().some((e) => (e.focus(), document.activeElement === e))`, name))
	b.pressEnter(kb.ModifierNone)
}

// pressEnter sends the key and its character as one event, so that the page can prevent both, as with a real one.
func (b *tab) pressEnter(held kb.Modifier) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
		Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13, Modifiers: held.Int64(),
	})
	b.check(err)
}

// write replaces a field's text, and leaves the focus in it.
func (b *tab) write(selector, text string) {
	b.t.Helper()
	b.until(visible(selector) + ".some((e) => (e.focus(), e.select(), true))")
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	b.check(err)
}

func (b *tab) enter(selector, text string) {
	b.t.Helper()
	b.write(selector, text)
	b.pressEnter(kb.ModifierNone)
}

func (b *tab) ask(question string) {
	b.t.Helper()
	b.enter("#message", question)
	b.see(".question", question)
}

func (b *tab) run(code string) {
	b.t.Helper()
	b.press("Python")
	b.write("#message", code)
	b.pressEnter(kb.ModifierCtrl)
}

func (b *tab) choose(selector, value string) {
	b.t.Helper()
	eval[bool](b, js(`Object.assign(document.querySelector(%s), {value: %s}).dispatchEvent(new Event("change", {bubbles: true}))`, selector, value))
}

// drag holds a new file over the page, and returns a function that drops it.
func (b *tab) drag(name, content string) (drop func()) {
	b.t.Helper()
	path := filepath.Join(browserDir(b.t), name)
	b.check(os.WriteFile(path, []byte(content), 0o600))
	send := func(kind input.DispatchDragEventType) {
		data := &input.DragData{Items: []*input.DragDataItem{}, Files: []string{path}, DragOperationsMask: 1}
		_, err := chromedp.Call(b.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: kind, X: 700, Y: 300, Data: data})
		b.check(err)
	}
	b.count("#message", 1)
	send("dragEnter")
	send("dragOver")
	return func() { send("drop") }
}

// download presses a link, and returns the file that the browser saved.
func (b *tab) download(link, name string) string {
	b.t.Helper()
	b.press(link)
	var content []byte
	servertest.Eventually(b.t, name+" is saved", func() bool {
		content, _ = os.ReadFile(filepath.Join(b.downloads, name))
		return len(content) > 0
	})
	return string(content)
}

const layoutFaults = `[
	...[document.documentElement, ...document.querySelectorAll("#scroller, dialog .body")]
		.filter((e) => e.scrollWidth > e.clientWidth).map((e) => "scrolls sideways: " + e.cloneNode().outerHTML),
	...[...document.querySelectorAll("button, a, input, select, textarea, summary, img")]
		.filter((e) => e.checkVisibility() && !(e.ariaLabel || e.innerText.trim() || e.labels?.length || e.hasAttribute("alt")))
		.map((e) => "has no label: " + e.outerHTML),
].join("\n")`

// look checks a state on a phone and on a desktop: nothing overflows, and each control has a name.
func (b *tab) look(state string) {
	b.t.Helper()
	b.lookAt(state+"-narrow", 390, 800)
	b.lookAt(state+"-wide", 1280, 920)
}

func (b *tab) lookAt(name string, width, height int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
	if faults := eval[string](b, layoutFaults); faults != "" {
		b.t.Errorf("%s: %s", name, faults)
	}
	if *shots == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		b.check(err)
		time.Sleep(200 * time.Millisecond) // for transitions
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.check(err)
		b.check(os.MkdirAll(*shots, 0o755))
		b.check(os.WriteFile(filepath.Join(*shots, name+"-"+scheme+".png"), picture, 0o644))
	}
}
