package eks

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"davit.dev/davit/test/conformance"
	cloud "davit.dev/davit/test/eks"
)

// A suite that cannot fail proves nothing. A proxy before the simulator makes Davit act as a faulty provider would.
func TestBrokenPromiseTurnsTheSuiteRed(t *testing.T) {
	for name, fault := range map[string]struct {
		promise         int
		requests, pages edit
		want            string
		// slow ones take the time for which an apply waits for reads to catch up.
		slow bool
	}{
		"a dropped mark": {
			promise: 4, want: "still differs: create Address", slow: true,
			requests: replace("Action=AllocateAddress", "=davit-id", func() string { return "=other" }),
		},
		"only one page read": {
			promise: 8, want: "still differs: create NodePool", slow: true,
			pages: replace(`"nodegroups":`, `"nextToken":`, func() string { return `"ignored":` }),
		},
		"a lease that excludes nobody": {
			promise: 7, want: "--lock-timeout 200ms -f -: want exit 1, got exit 0",
			requests: replace("Action=CreateLaunchTemplate&", "=davit-lease-", func() string { return "=" + rand.Text() }),
		},
	} {
		t.Run(name, func(t *testing.T) {
			if fault.slow && !conformance.Slow {
				t.Skip("make test-slow runs it")
			}
			broken := description
			broken.Fresh = func(tb testing.TB) conformance.Cloud {
				return behind{cloud.Fresh(tb), proxy(tb, fault.requests, fault.pages)}
			}
			failures := strings.Join(conformance.Failures(t, broken, fault.promise), "\n")
			if !strings.Contains(failures, fault.want) {
				t.Errorf("want a failure of promise %d about %s, got %q", fault.promise, fault.want, failures)
			}
		})
	}
}

type edit func(body []byte) []byte

// replace edits the bodies that hold the marker.
func replace(marker, old string, with func() string) edit {
	return func(body []byte) []byte {
		if !bytes.Contains(body, []byte(marker)) {
			return body
		}
		return bytes.ReplaceAll(body, []byte(old), []byte(with()))
	}
}

func (e edit) rewrite(body *io.ReadCloser, length *int64, header http.Header) error {
	if e == nil || *body == nil {
		return nil
	}
	data, err := io.ReadAll(*body)
	data = e(data)
	*body, *length = io.NopCloser(bytes.NewReader(data)), int64(len(data))
	header.Set("Content-Length", strconv.Itoa(len(data)))
	return err
}

func proxy(tb testing.TB, requests, replies edit) string {
	target, err := url.Parse(cloud.Simulator.URL())
	if err != nil {
		tb.Fatal(err)
	}
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			_ = requests.rewrite(&r.Out.Body, &r.Out.ContentLength, r.Out.Header) // It fails only if Davit has gone.
		},
		ModifyResponse: func(r *http.Response) error { return replies.rewrite(&r.Body, &r.ContentLength, r.Header) },
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	tb.Cleanup(server.Close)
	return server.URL
}

type behind struct {
	conformance.Cloud
	url string
}

func (b behind) Env() []string { return append(b.Cloud.Env(), "AWS_ENDPOINT_URL="+b.url) }
