package e2e

import (
	"strings"
	"testing"
)

func TestScaledRatePastTheLimitIsBadInput(t *testing.T) {
	file := writeScenario(t, "duration = '1ms'\n[[load]]\nrate = '30000000 per cpu'\nsteps = [{ cpu = '1us' }]")
	p := startTpviz(t, "run", file, "--sim", "1x4x1")
	p.waitForExitCode(2)
	if message := p.stderr.String(); !strings.Contains(message, "rate: ") || !strings.Contains(message, "the limit is 50000000") {
		t.Error(message)
	}
}
