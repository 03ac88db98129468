package local

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"davit.dev/davit/internal/lease"
)

// leases keeps each lease in a file beside the clusters' folders, since it is needed before and after its cluster's.
type leases struct{ home string }

func (l leases) Create(ctx context.Context, cluster string, r lease.Record) (string, error) {
	if err := os.MkdirAll(l.home, 0o700); err != nil {
		return "", err
	}
	r.Handle = r.Nonce
	err := l.with(ctx, cluster, func(path string, held *lease.Record) error {
		if held != nil {
			return lease.ErrHeld
		}
		return writeLease(path, r)
	})
	if err != nil {
		return "", err
	}
	return r.Handle, nil
}

func (l leases) Read(ctx context.Context, cluster string) (found *lease.Record, err error) {
	err = l.with(ctx, cluster, func(_ string, held *lease.Record) error {
		found = held
		return nil
	})
	return found, err
}

func (l leases) Renew(ctx context.Context, cluster string, r lease.Record) error {
	return l.with(ctx, cluster, func(path string, held *lease.Record) error {
		if held == nil || held.Handle != r.Handle {
			return lease.ErrLost
		}
		return writeLease(path, r)
	})
}

func (l leases) Delete(ctx context.Context, cluster string, r lease.Record) error {
	return l.with(ctx, cluster, func(path string, held *lease.Record) error {
		if held == nil || held.Handle != r.Handle {
			return nil
		}
		return os.Remove(path)
	})
}

// with reads the lease and calls use, under a file lock that makes the two one step.
func (l leases) with(ctx context.Context, cluster string, use func(path string, held *lease.Record) error) error {
	path := filepath.Join(l.home, "lease-"+cluster+".json")
	lock := lockOn(l.home)
	defer func() { _ = lock.Close() }()
	var data []byte
	_, err := lock.TryLockContext(ctx, lockRetry)
	if err == nil {
		data, err = os.ReadFile(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return use(path, nil)
	} else if err != nil {
		return err
	}
	var held lease.Record
	// Only a holder that died while writing leaves a file that does not decode, and the zero record has expired.
	_ = json.Unmarshal(data, &held)
	return use(path, &held)
}

func writeLease(path string, r lease.Record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
