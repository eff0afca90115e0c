package e2e

import (
	"io"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/recording"
)

// BenchmarkThroughputWithDashboard saturates every CPU, and reports the pool's throughput behind a
// 160x48 dashboard as a share of that in tpviz run. Both are read from recordings.
func BenchmarkThroughputWithDashboard(b *testing.B) {
	for name, load := range map[string]string{
		"1ms":   `{utilization=1.5, steps=[{cpu="1ms"}]}`,
		"10us":  `{utilization=1.5, steps=[{cpu="10us"}]}`,
		"empty": `{count=50000000, steps=[{cpu="0"}]}`,
	} {
		b.Run(name, func(b *testing.B) {
			file := writeScenario(b, "pool = {queue-limit=4096}\nload = ["+load+"]")
			var headless, dashboard float64
			for b.Loop() {
				headless += measureThroughput(b, "run", file)
				dashboard += measureThroughput(b, file)
			}
			b.ReportMetric(100*dashboard/headless, "%-of-run")
		})
	}
}

func measureThroughput(b *testing.B, args ...string) float64 {
	const runDuration = 2 * time.Second
	path := filepath.Join(b.TempDir(), "run.tpviz")
	cmd := exec.Command(buildBinary(), append(args, "--record", path)...)
	cmd.Env = append(cmd.Environ(), "TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 160, Rows: 48})
	if err != nil {
		b.Fatal(err)
	}
	defer terminal.Close()
	time.AfterFunc(runDuration, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })
	_, _ = io.Copy(io.Discard, terminal) // it fails once the program has exited
	_ = cmd.Wait()
	recorded, err := recording.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer recorded.Close()
	report, err := monitor.Summarize(b.Context(), &recorded.SampleLog)
	if err != nil || !(report.Throughput > 0) {
		b.Fatal(report, err)
	}
	return float64(report.Throughput)
}
