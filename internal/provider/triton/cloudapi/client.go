// Package cloudapi is a client for the part of Triton's CloudAPI that Davit uses.
// Triton's own Go client neither pages nor retries.
package cloudapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	attempts = 10
	// dialAttempts is low because a server that cannot be reached is nearly always a wrong setting.
	dialAttempts    = 2
	statusThrottled = 420
)

// Client calls one datacenter as one account or sub-user. It is safe for concurrent use.
type Client struct {
	Settings Settings
	Key      Key

	http *http.Client
	// quietUntil holds every call back after one was throttled, since Triton limits a user as a whole. It is in Unix nanoseconds.
	quietUntil atomic.Int64
}

// New completes the settings and loads the key. It calls nothing.
func New(given Settings) (*Client, error) {
	settings, err := given.Complete()
	if err == nil {
		err = settings.check()
	}
	if err != nil {
		return nil, err
	}
	key, err := LoadKey(settings)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: settings.Insecure, MinVersion: tls.VersionTLS12}
	transport.MaxIdleConnsPerHost = 16
	return &Client{Settings: settings, Key: key, http: &http.Client{
		Transport: transport, Timeout: 2 * time.Minute,
		// A signature covers only the date, so it must not follow a redirect.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Error is a refusal by the server.
type Error struct {
	Status        int
	Code, Message string
	Errors        []struct{ Field, Code, Message string }

	call, hint string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("Triton answered %s with %d %s: %s", e.call, e.Status, e.Code, e.Message)
	for _, detail := range e.Errors {
		text += fmt.Sprintf(" (%s: %s)", detail.Field, detail.Message)
	}
	return text + e.hint
}

// HasStatus reports whether err is a refusal with one of the statuses.
func HasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(statuses, refusal.Status)
}

// UnlessGone drops the error that says that an object does not exist.
func UnlessGone(err error) error {
	if HasStatus(err, http.StatusNotFound, http.StatusGone) {
		return nil
	}
	return err
}

func throttled(err error) bool { return HasStatus(err, statusThrottled, http.StatusTooManyRequests) }

// Uncertain reports whether a call that failed may have taken effect, or may succeed if it is made again.
func Uncertain(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status >= http.StatusInternalServerError && refusal.Code != "InsufficientCapacity"
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, lost := errors.AsType[*url.Error](err)
	return lost && !untrusted || errors.Is(err, io.ErrUnexpectedEOF)
}

// Path joins the parts of a path below the account.
func Path(parts ...string) string {
	var path strings.Builder
	for _, part := range parts {
		path.WriteString("/" + url.PathEscape(part))
	}
	return path.String()
}

// Get reads a path below the account.
func Get[T any](ctx context.Context, c *Client, path string) (out T, err error) {
	_, err = c.call(ctx, http.MethodGet, path, nil, &out, true)
	return out, err
}

// Write makes a call that is safe to repeat.
func (c *Client) Write(ctx context.Context, method, path string, body any) error {
	_, err := c.call(ctx, method, path, body, nil, true)
	return err
}

// WriteOnce repeats no call that may have taken effect.
func (c *Client) WriteOnce(ctx context.Context, method, path string, body any) error {
	_, err := c.call(ctx, method, path, body, nil, false)
	return err
}

func (c *Client) call(ctx context.Context, method, path string, body, out any, repeatable bool) (http.Header, error) {
	var pause time.Duration
	for attempt := 1; ; attempt++ {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(max(pause, time.Until(time.Unix(0, c.quietUntil.Load())))):
		}
		header, err := c.send(ctx, method, path, body, out)
		ceiling := min(50*time.Millisecond<<attempt, 5*time.Second)
		if pause = ceiling/2 + rand.N(ceiling/2); throttled(err) {
			c.quietUntil.Store(time.Now().Add(pause).UnixNano())
		} else if !repeatable || !Uncertain(err) {
			return header, err
		}
		if op, ok := errors.AsType[*net.OpError](err); attempt == attempts || ok && op.Op == "dial" && attempt >= dialAttempts {
			return nil, err
		}
	}
}

func (c *Client) send(ctx context.Context, method, path string, body, out any) (http.Header, error) {
	var payload []byte
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.Settings.URL+Path(c.Settings.Account)+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	date := time.Now().UTC().Format(http.TimeFormat)
	authorization, err := c.Key.authorization(c.Settings, date)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Date": {date}, "Authorization": {authorization}, "Accept": {"application/json"}, "Accept-Version": {"~9||~8"}}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading Triton's answer: %w: %w", io.ErrUnexpectedEOF, err)
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, c.refusal(method+" "+request.URL.Path, response.StatusCode, data)
	case out != nil:
		err = json.Unmarshal(data, out)
	}
	return response.Header, err
}

func (c *Client) refusal(call string, status int, body []byte) *Error {
	e := &Error{}
	if json.Unmarshal(body, e) != nil {
		e.Message = http.StatusText(status)
	}
	switch e.Status, e.call = status, call; status {
	case http.StatusUnauthorized:
		e.hint = fmt.Sprintf("; check that the key %s belongs to %s, and this computer's clock", c.Key.Fingerprint, c.Settings.Login())
	case http.StatusForbidden:
		e.hint = fmt.Sprintf("; give %s a default role that allows it", c.Settings.Login())
	}
	return e
}
