package e2e

import (
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/testutil/testenv"
)

// requireCgroupPrivilege skips the test if this user may not create a cgroup.
func requireCgroupPrivilege(t *testing.T) {
	t.Helper()
	group, err := cgroup.CreateGroup()
	testenv.SkipWithoutPrivilege(t, err)
	if err := group.Remove(); err != nil {
		t.Fatal(err)
	}
}

func TestQuotaThrottlesLiveRun(t *testing.T) {
	file := writeScenario(t, "[[load]]\ncount = 50\nsteps = [{ cpu = \"3ms\" }]\n")
	run := startTpviz(t, "run", file, "--quota", "100m", "--json")
	_ = run.Wait()
	if strings.Contains(run.stderr.String(), "needs a cgroup") {
		run.waitForExitCode(1)
		if !strings.Contains(run.stderr.String(), "--sim") {
			t.Errorf("the error does not suggest --sim: %s", &run.stderr)
		}
		requireCgroupPrivilege(t)
	}
	d := run.waitForDiagnosis()
	if d.Source != "live" || d.Quota == nil || d.Quota.CPUs != 0.1 || d.Quota.Throttled < 5 || !d.hasFinding("quota-throttled") {
		t.Errorf("report: %s", &run.stdout)
	}
}

func TestInvalidQuotaExits2(t *testing.T) {
	for _, cpus := range []string{"0", "-1", "NaN", "0.001", "1e9", "half", "1,5"} {
		run := startTpviz(t, "run", "burst", "--quota", cpus)
		run.waitForExitCode(2)
		if !strings.Contains(run.stderr.String(), "quota must be") {
			t.Errorf("--quota %s: %s", cpus, &run.stderr)
		}
	}
}
