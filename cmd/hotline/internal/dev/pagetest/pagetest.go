// Package pagetest opens hotline's HTML pages in headless Chromium.
package pagetest

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// A Browser is one tab. Its test fails if a page in it throws, or breaks its
// security policy by asking for anything but itself.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// Start starts a browser that lasts as long as the test. Without one it skips
// the test.
func Start(t testing.TB) *Browser {
	t.Helper()
	opts := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(find(t)), chromedp.NoSandbox,
		chromedp.StartTimeout(2*time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND")) // the browser itself stays offline too
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), opts...)
	ctx, _ = chromedp.NewContext(ctx)
	ctx, stopClock := context.WithTimeout(ctx, 5*time.Minute)
	b := &Browser{t: t, ctx: ctx}
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Type == "error" {
				t.Errorf("the browser's console: %v", m)
			}
		}
	}()
	t.Cleanup(func() {
		stopClock()
		stopBrowser()
		<-done
	})
	b.Run(chromedp.EmulateViewport(1200, 800))
	b.Prefer("light")
	return b
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("Chromium is not installed")
	return ""
}

// Open loads a page from a file, as a user would.
func (b *Browser) Open(html []byte) {
	b.t.Helper()
	name := filepath.Join(b.t.TempDir(), "page.html")
	b.check(os.WriteFile(name, html, 0o666))
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(name), "/")}
	b.Run(chromedp.Navigate(address.String()))
}

// Run performs actions, and ends the test if one fails.
func (b *Browser) Run(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, actions...))
}

// Click clicks the first element that matches a CSS selector.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.Run(chromedp.Click(chromedp.CSS(selector)))
}

func (b *Browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Prefer sets the system's theme to "light" or "dark".
func (b *Browser) Prefer(theme string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	b.check(err)
}

// Eval returns the value of a JavaScript expression or promise, as a string.
func (b *Browser) Eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	b.check(err)
	return value
}

// Texts returns the text of the elements that match a CSS selector, joined by "|".
func (b *Browser) Texts(selector string) string {
	b.t.Helper()
	return b.Eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent.replace(/\s+/g, " ").trim()).join("|")`, selector))
}

// Overflows reports whether the page needs sideways scrolling at a width.
func (b *Browser) Overflows(width int64) bool {
	b.t.Helper()
	b.Run(chromedp.EmulateViewport(width, 800))
	defer b.Run(chromedp.EmulateViewport(1200, 800))
	return b.Eval("document.documentElement.scrollWidth > innerWidth") == "true"
}

// Screenshot saves the whole page in both themes for a person to look at, if
// HOTLINE_SCREENSHOTS names a directory.
func (b *Browser) Screenshot(name string) {
	b.t.Helper()
	dir := os.Getenv("HOTLINE_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		b.Prefer(theme)
		png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.check(err)
		b.check(os.WriteFile(filepath.Join(dir, name+"-"+theme+".png"), png, 0o666))
	}
}
