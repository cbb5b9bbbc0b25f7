package render

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// browser is headless Chromium, driven through the DevTools protocol on a pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	// faults has the uncaught exceptions, and the requests that left the page.
	faults []string
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("chromium is not on the PATH, and CHROMIUM does not name it")
	}
	require.NoError(t, err)
	// Not t.TempDir, which fails the test if a helper process outlives the browser by a moment.
	profile, err := os.MkdirTemp("", "cascadegc-chromium-")
	require.NoError(t, err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-features=BackForwardCache", // so that Back loads the page again
		"--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--window-size=1280,800", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	itsInput, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, itsOutput, err := os.Pipe()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	process := exec.CommandContext(ctx, path, args...)
	process.ExtraFiles = []*os.File{itsInput, itsOutput}
	require.NoError(t, process.Start())
	itsInput.Close()
	itsOutput.Close()
	t.Cleanup(func() {
		commands.Close() // which ends it
		_ = process.Wait()
		cancel()
		replies.Close()
		_ = os.RemoveAll(profile)
	})

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	target := b.call("Target.createTarget", parameters{URL: "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", parameters{TargetID: target, Flatten: true}).SessionID
	for _, domain := range []string{"Page", "Runtime", "Network"} {
		b.call(domain+".enable", parameters{})
	}
	return b
}

type parameters struct {
	URL           string `json:"url,omitempty"`
	TargetID      string `json:"targetId,omitempty"`
	Flatten       bool   `json:"flatten,omitempty"`
	Expression    string `json:"expression,omitempty"`
	ReturnByValue bool   `json:"returnByValue,omitempty"`
	AwaitPromise  bool   `json:"awaitPromise,omitempty"`
	*screen
	*input
	Features []feature `json:"features,omitempty"`
}

type screen struct {
	Width  int  `json:"width"`
	Height int  `json:"height"`
	Scale  int  `json:"deviceScaleFactor"`
	Mobile bool `json:"mobile"`
}

// input is an event of the keyboard or the mouse.
type input struct {
	Type      string  `json:"type"`
	Key       string  `json:"key,omitempty"`
	Code      int     `json:"windowsVirtualKeyCode,omitempty"`
	Modifiers int     `json:"modifiers"`
	X         float64 `json:"x"`
	Y         float64 `json:"y"`
	Button    string  `json:"button,omitempty"`
	Clicks    int     `json:"clickCount,omitempty"`
}

type feature struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type result struct {
	TargetID, SessionID string
	Result              struct{ Value json.RawMessage }
	ExceptionDetails    json.RawMessage
}

// message is a reply or an event.
type message struct {
	ID     int
	Method string
	Params struct {
		Type string
	}
	Result result
	Error  json.RawMessage
}

func (b *browser) send(method string, params parameters) {
	b.t.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int        `json:"id"`
		Session string     `json:"sessionId,omitempty"`
		Method  string     `json:"method"`
		Params  parameters `json:"params"`
	}{b.lastID, b.session, method, params})
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	require.NoError(b.t, err)
}

func (b *browser) await(wanted func(message) bool) message {
	b.t.Helper()
	for {
		text, err := b.replies.ReadBytes(0)
		require.NoError(b.t, err, "the browser ended")
		var m message
		require.NoError(b.t, json.Unmarshal(text[:len(text)-1], &m))
		require.Empty(b.t, string(m.Error))
		if m.Method == "Runtime.exceptionThrown" || m.Method == "Network.requestWillBeSent" && m.Params.Type != "Document" {
			b.faults = append(b.faults, string(text))
		}
		if wanted(m) {
			return m
		}
	}
}

func (b *browser) call(method string, params parameters) result {
	b.t.Helper()
	b.send(method, params)
	return b.await(func(m message) bool { return m.ID == b.lastID }).Result
}

// open shows a page from a file, as its reader would.
func (b *browser) open(page []byte) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "page.html")
	require.NoError(b.t, os.WriteFile(path, page, 0o600))
	b.load("Page.navigate", parameters{URL: (&url.URL{Scheme: "file", Path: path}).String()})
}

// load sends a command that leads to another page, and waits until that is shown.
func (b *browser) load(method string, params parameters) {
	b.t.Helper()
	b.send(method, params)
	b.await(func(m message) bool { return m.Method == "Page.loadEventFired" })
	evaluate[bool](b, `new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(true))))`)
}

func (b *browser) resize(width, height int) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", parameters{screen: &screen{Width: width, Height: height, Scale: 1}})
}

// The keys that tests press.
var (
	tab      = input{Key: "Tab", Code: 9}
	shiftTab = input{Key: "Tab", Code: 9, Modifiers: 8}
	escape   = input{Key: "Escape", Code: 27}
)

func (b *browser) key(key input) {
	b.t.Helper()
	for _, key.Type = range []string{"rawKeyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", parameters{input: &key})
	}
}

// clickOn moves the mouse to the element that an expression gives, and clicks.
func (b *browser) clickOn(element string) {
	b.t.Helper()
	at := evaluate[[2]float64](b, `((e) => {
		e.scrollIntoView({block: "nearest", inline: "nearest"});
		const box = e.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(`+element+`)`)
	b.call("Input.dispatchMouseEvent", parameters{input: &input{Type: "mouseMoved", X: at[0], Y: at[1]}})
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", parameters{input: &input{Type: event, X: at[0], Y: at[1], Button: "left", Clicks: 1}})
	}
}

// evaluate returns the value of an expression in the page, or of the promise that it gives.
func evaluate[T any](b *browser, expression string) (value T) {
	b.t.Helper()
	r := b.call("Runtime.evaluate", parameters{Expression: expression, ReturnByValue: true, AwaitPromise: true})
	require.Empty(b.t, string(r.ExceptionDetails), expression)
	if r.Result.Value != nil {
		require.NoError(b.t, json.Unmarshal(r.Result.Value, &value))
	}
	return value
}
