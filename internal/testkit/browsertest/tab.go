// Package browsertest drives a headless Chromium.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

// patience is for a machine that is busy with other tests.
const patience = time.Minute

// Tab gathers what its pages print to the console and ask of the network. A failure ends its test.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mutex             sync.Mutex
	requests, console []string
}

// Start runs a browser until the test ends, and returns its first tab.
func Start(t testing.TB) *Tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(2*time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	return newTab(ctx, t)
}

// Another opens a tab of the same browser for a test, with cookies of its own.
func (b *Tab) Another(t testing.TB) *Tab { return newTab(b.ctx, t, chromedp.WithNewBrowserContext()) }

func newTab(ctx context.Context, t testing.TB, options ...chromedp.ContextOption) *Tab {
	ctx, stop := chromedp.NewContext(ctx, options...)
	t.Cleanup(stop)
	b := &Tab{t: t, ctx: ctx}
	b.must(chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	requests, console := chromedp.Events(ctx, network.RequestWillBeSent), chromedp.Console(ctx)
	go func() {
		for request, err := range requests {
			if err == nil {
				b.add(&b.requests, request.Request.URL)
			}
		}
	}()
	go func() {
		for message, err := range console {
			if err == nil {
				b.add(&b.console, message.Text)
			}
		}
	}()
	return b
}

func (b *Tab) add(list *[]string, text string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	*list = append(*list, text)
}

func (b *Tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func run[T any](b *Tab, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, stop := context.WithTimeout(b.ctx, patience)
	defer stop()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return value
}

// Value returns that of a JavaScript expression.
func Value[T any](b *Tab, expression string) T {
	b.t.Helper()
	return run(b, expression, chromedp.Evaluate[T](expression))
}

func (b *Tab) until(what string, done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s on\n%s", what, b.Text("body"))
		}
	}
}

// Await waits until a JavaScript expression is true, on this page or on one that takes its place.
func (b *Tab) Await(expression string) {
	b.t.Helper()
	b.until(expression, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+expression+`)`))
		return holds
	})
}

// AwaitText waits until the first element that a selector finds shows some text.
func (b *Tab) AwaitText(selector, part string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, part))
}

// Text returns what the first element that a selector finds shows, if there is one.
func (b *Tab) Text(selector string) string {
	b.t.Helper()
	return Value[string](b, fmt.Sprintf(`document.querySelector(%q)?.innerText ?? ""`, selector))
}

// Open loads a page.
func (b *Tab) Open(url string) {
	b.t.Helper()
	run(b, url, chromedp.Navigate(url))
}

// Click presses the mouse on the first element that a selector finds.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	run(b, selector, chromedp.Click(chromedp.CSS(selector)))
}

// Keys presses some, such as "\t" and "\r", wherever the focus is.
func (b *Tab) Keys(keys string) {
	b.t.Helper()
	for _, key := range keys {
		// The text goes with the press, and not in an event of its own, so that a page can prevent it.
		events := kb.Encode(key)
		events[0].Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{events[0], events[len(events)-1]} {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event)
			b.must(err)
		}
	}
}

// Leave does something that leads to another page, and waits for that.
func (b *Tab) Leave(act func()) {
	b.t.Helper()
	Value[bool](b, "window.left = true")
	act()
	b.Await("!window.left")
}

// Follow clicks a link or a form's button, and waits for the next page.
func (b *Tab) Follow(selector string) {
	b.t.Helper()
	b.Leave(func() { b.t.Helper(); b.Click(selector) })
}

// Resize sets the size of the window, in CSS pixels.
func (b *Tab) Resize(width, height int64) { run(b, "resize", chromedp.EmulateViewport(width, height)) }

// Screenshot returns the window as a PNG.
func (b *Tab) Screenshot() []byte { return run(b, "screenshot", chromedp.CaptureScreenshot()) }

// Heard returns the addresses asked for, at least one, and the console's messages since it was last called.
func (b *Tab) Heard() (requests, console []string) {
	b.t.Helper()
	const mark = "all is heard"
	Value[int](b, `console.log("`+mark+`"), 0`)
	b.until("the console", func() bool {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		at := slices.Index(b.console, mark)
		if at < 0 || len(b.requests) == 0 {
			return false
		}
		requests, console, b.requests, b.console = b.requests, slices.Delete(b.console, at, at+1), nil, nil
		return true
	})
	return requests, console
}

// Download clicks an element in the first tab, and returns the file that the browser saves.
func (b *Tab) Download(selector string) string {
	b.t.Helper()
	folder := b.t.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder}) //nolint:misspell // The protocol's name.
	b.must(err)
	b.Click(selector)
	var text []byte
	b.until("a download", func() bool {
		// Until it is whole, it has a name of the browser's own.
		if files, _ := filepath.Glob(filepath.Join(folder, "[^.]*")); len(files) == 1 && filepath.Ext(files[0]) != ".crdownload" {
			text, _ = os.ReadFile(files[0])
		}
		return len(text) > 0
	})
	return string(text)
}
