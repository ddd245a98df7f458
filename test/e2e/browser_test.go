package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browser is a headless Chromium that opens a story's files. It can resolve no host.
type browser struct {
	s   *story
	ctx context.Context

	mu sync.Mutex
	// complaints are the console's messages, such as a script's error or a load that the page's policy has refused.
	complaints []string
}

func (s *story) browser() *browser {
	s.t.Helper()
	path, err := exec.Command(filepath.Join(world.root, "scripts/chromium")).Output()
	s.check(err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(strings.TrimSpace(string(path))),
		chromedp.WSURLReadTimeout(patience),
		chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	s.t.Cleanup(stop)
	b := &browser{s: s}
	b.ctx, stop = chromedp.NewContext(ctx)
	s.t.Cleanup(stop)
	s.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(1280, 900)))
	console := chromedp.Console(b.ctx)
	go func() {
		for message, err := range console {
			if err != nil {
				return
			}
			b.mu.Lock()
			b.complaints = append(b.complaints, fmt.Sprint(message))
			b.mu.Unlock()
		}
	}()
	s.t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.complaints) > 0 {
			s.t.Errorf("the browser's console has %q", b.complaints)
		}
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) *browser {
	b.s.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	b.s.check(chromedp.Do(ctx, steps...))
	return b
}

// open shows what a command printed, at a fragment if one is given.
func (b *browser) open(report *result, fragment ...string) *browser {
	b.s.t.Helper()
	file := filepath.Join(b.s.t.TempDir(), "report.html")
	b.s.check(os.WriteFile(file, []byte(report.stdout), 0o600))
	return b.do(chromedp.Navigate("file://" + file + b.s.expand(strings.Join(fragment, ""))))
}

func (b *browser) click(selector string) *browser {
	b.s.t.Helper()
	return b.do(chromedp.Click(chromedp.CSS(b.s.expand(selector))))
}

func (b *browser) press(keys ...string) *browser {
	b.s.t.Helper()
	return b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// search goes to the search field by its key, and then presses more. The driver types the slash although the page has taken it.
func (b *browser) search(keys ...string) *browser {
	b.s.t.Helper()
	return b.press("/", kb.Backspace).press(keys...)
}

// value returns an expression as text.
func (b *browser) value(expression string) string {
	b.s.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+b.s.expand(expression)+")"))
	b.s.check(err)
	return text
}

// is waits until an expression has the value.
func (b *browser) is(expression, want string) *browser {
	b.s.t.Helper()
	want = b.s.expand(want)
	b.s.eventually(func() bool { return b.value(expression) == want },
		fmt.Sprintf("%s to be %q, and not %q", expression, want, b.value(expression)))
	return b
}

// seen returns the text that a reader sees in the elements, with single spaces, and a bar between two elements.
func (b *browser) seen(selector string) *result {
	b.s.t.Helper()
	// The page lays out its long parts a frame after they have been scrolled to, and they have no text until then.
	b.value(`document.querySelectorAll(".release, .timeline li").forEach(e => e.style.contentVisibility = "visible")`)
	text := b.value(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility())`, selector) +
		`.map(e => (e.innerText ?? e.textContent).trim().replace(/\s+/g, " ")).join(" | ")`)
	return &result{s: b.s, args: []string{"browser", selector}, stdout: text}
}

func (b *browser) prefer(scheme string) *browser {
	b.s.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	b.s.check(err)
	return b
}

func (b *browser) withoutScripts() *browser {
	b.s.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.s.check(err)
	return b
}

// photograph saves the whole page in the folder that KEELSON_SCREENSHOTS names, if it names one.
func (b *browser) photograph(name string) *browser {
	b.s.t.Helper()
	if dir := os.Getenv("KEELSON_SCREENSHOTS"); dir != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.s.check(err)
		b.s.check(os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644))
	}
	return b
}
