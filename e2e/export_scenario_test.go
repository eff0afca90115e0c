package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExportScenarioRefusesARecordingWithoutAService(t *testing.T) {
	directory := t.TempDir()
	recordingPath, scenarioPath := filepath.Join(directory, "run.tpviz"), filepath.Join(directory, "service.toml")
	startTpviz(t, "run", "blocking", "--sim", "laptop", "--duration", "100ms", "--record", recordingPath).waitForExitCode(0)
	export := startTpviz(t, "export", recordingPath, "-o", scenarioPath)
	export.waitForExitCode(2)
	if !strings.Contains(export.stderr.String(), "not of an attached service") {
		t.Errorf("stderr = %q, expected the reason", &export.stderr)
	}
	if _, err := os.Stat(scenarioPath); err == nil {
		t.Errorf("%s was created", scenarioPath)
	}
}
