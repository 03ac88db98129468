package localplane

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Home is the folder for local clusters and caches: DAVIT_HOME, or else one in the user's data folder. It may not exist.
func Home() (string, error) {
	if home := os.Getenv("DAVIT_HOME"); home != "" {
		return filepath.Abs(home)
	}
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "davit"), nil
	}
	base, below := os.UserHomeDir, ".local/share/davit"
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		base, below = os.UserConfigDir, "davit"
	}
	dir, err := base()
	if err != nil {
		return "", fmt.Errorf("no folder for local clusters: %w; set DAVIT_HOME", err)
	}
	return filepath.Join(dir, below), nil
}

// PartPrefix starts the name of a file that WriteFile has not finished.
const PartPrefix = ".part-"

// WriteFile replaces a file that only its owner can read. A crash leaves the old content or the new, never a part.
func WriteFile(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), PartPrefix)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// LastLine is the last line of a log that has text, or "" when there is none.
func LastLine(path string) string {
	text, _ := os.ReadFile(path)
	trimmed := strings.TrimSpace(string(text))
	return trimmed[strings.LastIndexByte(trimmed, '\n')+1:]
}

// pathIn is absolute, because the children run in another working folder.
func pathIn(dir string, below ...string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return filepath.Join(dir, filepath.Join(below...))
}

func logDir(dir string) string         { return pathIn(dir, "logs") }
func certFile(dir, name string) string { return pathIn(dir, "pki", name+".crt") }
func keyFile(dir, name string) string  { return pathIn(dir, "pki", name+".key") }

// createLog empties the log of an earlier start, so that logs do not pile up.
func createLog(dir, name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(logDir(dir), name+".log"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
}
