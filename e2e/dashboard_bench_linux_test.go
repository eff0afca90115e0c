package e2e

import (
	"fmt"
	"image/color"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tpviz/tpviz/internal/sys/cpuclock"
)

const saturatingLoad = `
[pool]
queue-limit = 1000
when-full = "reject"
[[load]]
name = "work"
utilization = 1.5
steps = [{ cpu = "500us" }]
`

func reportPercentiles(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkKeyToScreen times from a key to its effect in the emulator, while the pool saturates every CPU.
func BenchmarkKeyToScreen(b *testing.B) {
	p := startDashboard(b, writeScenario(b, saturatingLoad))
	p.waitForScreen(`queued now \d{3}`)
	var times []time.Duration
	for b.Loop() {
		view := [][2]string{{"4", "by distance"}, {"6", "delay"}}[len(times)%2]
		time.Sleep(rand.N(20 * time.Millisecond))
		pressed := time.Now()
		p.PressKeys(view[0])
		p.waitForScreen(view[1])
		times = append(times, time.Since(pressed))
	}
	reportPercentiles(b, times)
}

// BenchmarkFirstFrame times from starting the program to a frame with the pool's metrics in it.
func BenchmarkFirstFrame(b *testing.B) {
	starts := map[string][]string{"live": nil, "attach": {"attach", strconv.Itoa(os.Getpid())}}
	for _, machine := range []string{"1x2x1", "2x16x2", "8x64x2"} {
		starts["sim-"+machine] = []string{"--sim", machine}
		starts["replay-"+machine] = []string{"replay", recordSimulation(b, machine, "10s")}
	}
	for _, name := range slices.Sorted(maps.Keys(starts)) {
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				p := startOnTerminal(b, exec.Command(buildBinary(), starts[name]...), 80, 24, color.Black)
				p.waitForScreen(`threads \d`)
				times = append(times, time.Since(p.Started))
				p.Close()
			}
			reportPercentiles(b, times)
		})
	}
}

// recordSimulation returns the path of a recording of the default scenario.
func recordSimulation(b *testing.B, machine, duration string) string {
	path := filepath.Join(b.TempDir(), "mixed.tpviz")
	out, err := exec.Command(buildBinary(), "run", "mixed", "--sim", machine, "--duration", duration, "--record", path).CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return path
}

func (p screenProcess) getCPUTime() time.Duration {
	return time.Duration(cpuclock.ReadProcess(p.Cmd.Process.Pid))
}

// BenchmarkOwnCPU replays a busy 8-CPU run at 160x48 beside htop, both at ten frames a second.
// Each round watches one view for a second.
func BenchmarkOwnCPU(b *testing.B) {
	if _, err := exec.LookPath("htop"); err != nil {
		b.Skip(err)
	}
	dashboard := startOnTerminal(b, exec.Command(buildBinary(), "replay", recordSimulation(b, "laptop", "2m"), "--refresh", "100ms"), 160, 48, color.Black)
	command := exec.Command("htop", "-d", "1")
	command.Env = []string{"HTOPRC=/dev/null"}
	htop := startOnTerminal(b, command, 160, 48, color.Black)
	dashboard.waitForScreen(`REPLAY`)
	dashboard.PressKeys("}") // to where the charts are full
	dashboard.waitForScreen(` 1:02 `)
	dashboardBefore, htopBefore, round := dashboard.getCPUTime(), htop.getCPUTime(), 0
	for b.Loop() {
		dashboard.PressKeys(fmt.Sprint(round%6 + 1))
		round++
		time.Sleep(time.Second)
	}
	spent, htopSpent := (dashboard.getCPUTime() - dashboardBefore).Seconds(), (htop.getCPUTime() - htopBefore).Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*spent/b.Elapsed().Seconds(), "tpviz-%cpu")
	b.ReportMetric(100*htopSpent/b.Elapsed().Seconds(), "htop-%cpu")
	b.ReportMetric(spent/htopSpent, "ratio")
}

// BenchmarkSoak presses random keys and resizes for as long as it is given, as with -benchtime 30m.
// It reports the resident memory half-way and at the end, and its peak.
func BenchmarkSoak(b *testing.B) {
	b.Run("live", func(b *testing.B) { runSoak(b, startDashboard(b)) })
	b.Run("flat-out", func(b *testing.B) { // fills the history in seconds
		p := startDashboard(b, "--sim", "laptop", "--refresh", "10ms")
		p.PressKeys(strings.Repeat(">", 12))
		runSoak(b, p)
	})
}

func runSoak(b *testing.B, p screenProcess) {
	process, err := procfs.NewProc(p.Cmd.Process.Pid)
	if err != nil {
		b.Fatal(err)
	}
	keys := []string{"1", "2", "3", "4", "5", "6", "up", "down", "esc", "esc", "z", "f", "e", "?", "[", "{", "]", "N", "n", "end", "end", "space", "b", "c", "u", "x"}
	random := rand.New(rand.NewPCG(1, 1))
	var resident []float64
	var status procfs.ProcStatus
	for b.Loop() {
		p.PressKeys(keys[random.IntN(len(keys))])
		if random.IntN(10) == 0 {
			_ = p.Resize(1+random.IntN(220), 1+random.IntN(60))
		}
		time.Sleep(100 * time.Millisecond)
		status, err = process.NewStatus()
		if err != nil {
			b.Fatalf("%v:\n%s", err, p.Screen())
		}
		resident = append(resident, float64(status.VmRSS)/1e6)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(resident[len(resident)/2], "half-MB")
	b.ReportMetric(resident[len(resident)-1], "end-MB")
	b.ReportMetric(float64(status.VmHWM)/1e6, "peak-MB")
}
