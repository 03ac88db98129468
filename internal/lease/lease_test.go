package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"
)

type memory struct {
	mu       sync.Mutex
	record   *Record
	renewErr error
}

func (m *memory) Create(_ context.Context, _ string, r Record) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.record != nil {
		return "", ErrHeld
	}
	r.Handle, m.record = rand.Text(), &r
	return r.Handle, nil
}

func (m *memory) Read(context.Context, string) (*Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.record, nil
}

func (m *memory) Renew(_ context.Context, _ string, r Record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.record == nil || m.record.Handle != r.Handle {
		return ErrLost
	}
	if m.renewErr == nil {
		m.record = &r
	}
	return m.renewErr
}

func (m *memory) Delete(_ context.Context, _ string, r Record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.record != nil && m.record.Handle == r.Handle {
		m.record = nil
	}
	return nil
}

// simulated runs a test on a fake clock, and checks that it leaves no lease and no lock file.
func simulated(t *testing.T, test func(*testing.T, *memory, Lock)) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	store := &memory{}
	synctest.Test(t, func(t *testing.T) { test(t, store, Lock{store, "c", clock.RealClock{}}) })
	if files, _ := os.ReadDir(dir); len(files) > 0 || store.record != nil {
		t.Errorf("left files %v and lease %v", files, store.record)
	}
}

func ignore(Record)                 {}
func nothing(context.Context) error { return nil }

func TestHoldersNeverOverlapHoweverLongTheyWork(t *testing.T) {
	simulated(t, func(t *testing.T, _ *memory, lock Lock) {
		var inside atomic.Int32
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				err := lock.Hold(t.Context(), "a", 100*Term, ignore, func(ctx context.Context) error {
					if inside.Add(1) > 1 {
						t.Error("two hold the lease")
					}
					time.Sleep(3 * Term)
					inside.Add(-1)
					return ctx.Err()
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
	})
}

func TestAHolderElsewhereIsNamedAndThenExpires(t *testing.T) {
	simulated(t, func(t *testing.T, store *memory, lock Lock) {
		store.record = &Record{Handle: "h", Holder: "ci on runner", Nonce: "ELSEWHERE", Expires: time.Now().Add(Term)}
		busy, ok := errors.AsType[*BusyError](lock.Hold(t.Context(), "a", Term/2, ignore, nothing))
		if !ok || busy.Holder != "ci on runner" {
			t.Errorf("got %v", busy)
		}
		if err := lock.Hold(t.Context(), "a", Term, ignore, nothing); err != nil {
			t.Error(err)
		}
	})
}

func TestAHolderThatDiedHereIsReplacedWithNoWait(t *testing.T) {
	simulated(t, func(t *testing.T, store *memory, lock Lock) {
		dead := newLifeSign()
		dead.end(false)
		store.record = &Record{Handle: "h", Nonce: dead.nonce, Expires: time.Now().Add(Term)}
		if err := lock.Hold(t.Context(), "a", 0, ignore, nothing); err != nil {
			t.Error(err)
		}
	})
}

func TestWorkStopsBeforeAnUnrenewedLeaseExpires(t *testing.T) {
	simulated(t, func(t *testing.T, store *memory, lock Lock) {
		store.renewErr = errors.New("the cloud is down")
		err := lock.Hold(t.Context(), "a", 0, ignore, func(ctx context.Context) error {
			<-ctx.Done()
			if r, _ := store.Read(ctx, "c"); time.Until(r.Expires) < Term/2-2*time.Second {
				t.Errorf("stopped only %s before the expiry", time.Until(r.Expires))
			}
			return context.Cause(ctx)
		})
		if err == nil {
			t.Error("the work was not stopped")
		}
	})
}

func TestWorkStopsWhenTheLeaseIsBroken(t *testing.T) {
	simulated(t, func(t *testing.T, _ *memory, lock Lock) {
		err := lock.Hold(t.Context(), "a", 0, ignore, func(ctx context.Context) error {
			if _, err := lock.Break(ctx); err != nil {
				return err
			}
			<-ctx.Done()
			return context.Cause(ctx)
		})
		if !errors.Is(err, ErrLost) {
			t.Errorf("got %v", err)
		}
	})
}
