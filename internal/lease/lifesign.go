package lease

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// lifeSign is an empty file that the holder keeps locked. A file that exists and is not locked proves that
// the holder ran here and has died. Without the file, as on another host, nothing is proven.
type lifeSign struct {
	nonce string
	lock  *flock.Flock
}

func newLifeSign() lifeSign {
	nonce := rand.Text()
	lock := flock.New(signPath(nonce))
	// Where no file can be locked, a dead holder's lease simply has to expire.
	if locked, _ := lock.TryLock(); !locked {
		forget(nonce)
	}
	return lifeSign{nonce, lock}
}

func (s lifeSign) end(remove bool) {
	_ = s.lock.Close()
	if remove {
		forget(s.nonce)
	}
}

func signPath(nonce string) string {
	// The nonce may come from the cloud, so it must not be able to name another path.
	safe := strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, nonce)
	return filepath.Join(os.TempDir(), "davit-"+safe+".lock")
}

func provenDead(nonce string) bool {
	lock := flock.New(signPath(nonce), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, _ := lock.TryRLock()
	return free
}

func forget(nonce string) { _ = os.Remove(signPath(nonce)) }

func describe(caller string) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s on %s pid %d", caller, host, os.Getpid())
}
