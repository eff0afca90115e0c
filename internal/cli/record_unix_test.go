//go:build unix

package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/sample"
)

func TestRestartedRecordingToDeviceCreatesNoFile(t *testing.T) {
	directory := t.TempDir()
	flags := recordFlags{cmd: new(cobra.Command), path: filepath.Join(directory, "null"), force: true}
	if err := os.Symlink(os.DevNull, flags.path); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		recorder, err := flags.createRecorder(sample.Info{})
		if err != nil {
			t.Fatal(err)
		}
		_ = recorder.Close(nil)
	}
	if entries, _ := os.ReadDir(directory); len(entries) != 1 {
		t.Errorf("the directory holds %v, expected only the symlink", entries)
	}
}
