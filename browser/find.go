package browser

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Find returns the absolute path of the configured browser, or if none is
// configured that of a Chromium on PATH or in the usual places.
func Find(configured string) (path string, err error) {
	if configured != "" {
		if path, err = exec.LookPath(configured); err != nil {
			return "", fmt.Errorf("there is no Chromium to run at %q; install it there, or correct that path in the settings", configured)
		}
		return filepath.Abs(path)
	}
	for _, candidate := range []string{
		"chromium", "chromium-browser", "google-chrome-stable", "google-chrome",
		"/usr/bin/chromium", "/usr/bin/chromium-browser", "/usr/lib/chromium/chromium", "/opt/google/chrome/chrome",
	} {
		if path, err = exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.New("Chromium is not installed; install it with your package manager, for example `sudo apt install chromium`")
}
