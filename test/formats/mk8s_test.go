package formats_test

import (
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/dialect/dialecttest"
)

func TestTheVendorsTritonExamplesConvertOnACurrentVersion(t *testing.T) {
	paths, err := filepath.Glob(dialecttest.Upstream(t, "corpus/mk8s/triton-*.tf"))
	if err != nil || len(paths) < 3 {
		t.Fatalf("got %v, %v", paths, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			u, text := newUser(t), dialecttest.Text(t, path)
			u.Contains(u.on(text, 1, "convert").Stderr, ":11:5: version: 1.28.4 gets no more security fixes")
			converted := u.on(strings.Replace(text, "1.28.4", "1.33.5", 1), 0, "convert")
			u.Contains(converted.Stderr, "add_ons.dashboard: is an add-on that the vendor hosts", "Davit runs its own in Triton")
			if again := u.on(converted.Stdout, 0, "convert").Stdout; again != converted.Stdout {
				t.Errorf("converted twice:\n%s\nonce:\n%s", again, converted.Stdout)
			}
		})
	}
}
