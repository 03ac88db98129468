package localplane

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	releaseURL = "https://dl.k8s.io/release"
	// stallTimeout bounds silence, not the whole download, which may rightly take long on a slow line.
	stallTimeout = 30 * time.Second
)

// officialRelease fetches from the Kubernetes project's own downloads.
type officialRelease struct{ baseURL, os, arch string }

func (r officialRelease) fetch(ctx context.Context, release, dir string, progress func(string)) error {
	if r.os != "linux" {
		return fmt.Errorf("the official release has no control plane for %s, and micromamba is not on PATH", r.os)
	}
	for _, program := range programs {
		url := fmt.Sprintf("%s/v%s/bin/%s/%s/%s", r.baseURL, release, r.os, r.arch, program)
		var published string
		err := get(ctx, url+".sha256", func(string) {}, func(body io.Reader) error {
			text, err := io.ReadAll(io.LimitReader(body, 2*sha256.Size))
			published = strings.ToLower(string(text))
			return err
		})
		if err != nil {
			return err
		}
		sum := sha256.New()
		report := func(share string) { progress("downloading " + program + " " + release + share) }
		if err := get(ctx, url, report, func(body io.Reader) error {
			return saveProgram(dir, program, io.TeeReader(body, sum))
		}); err != nil {
			return err
		}
		if got := hex.EncodeToString(sum.Sum(nil)); got != published {
			return fmt.Errorf("%s has the checksum %s, not the published %q", url, got, published)
		}
	}
	return nil
}

func get(ctx context.Context, url string, report func(share string), use func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing arrived for %s", stallTimeout)) })
	defer stall.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, resp.Status)
	}
	report("")
	if err := use(io.TeeReader(resp.Body, &meter{total: resp.ContentLength, stall: stall, report: report})); err != nil {
		return fmt.Errorf("%s: %w", url, err)
	}
	return nil
}

// meter reports each tenth of a download, which is lively on a terminal and still short in a log.
type meter struct {
	total, done int64
	stall       *time.Timer
	report      func(share string)
}

func (m *meter) Write(p []byte) (int, error) {
	m.stall.Reset(stallTimeout)
	before := m.done
	m.done += int64(len(p))
	if m.total > 0 && m.done*10/m.total > before*10/m.total {
		m.report(fmt.Sprintf(": %d%% of %d MiB", m.done*100/m.total, m.total>>20))
	}
	return len(p), nil
}
