package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tpviz/tpviz/topology"
)

// BenchmarkCommand times each command from start to exit. Its inputs are 10 s of the default
// scenario, whose load grows with the machine.
func BenchmarkCommand(b *testing.B) {
	for _, machine := range []*topology.Topology{topology.Uniform(1, 2, 1), topology.Uniform(2, 16, 2), topology.Uniform(8, 64, 2)} {
		b.Run(fmt.Sprintf("cpus=%d", len(machine.CPUs)), func(b *testing.B) {
			root, recording := writeSysfsDump(b, machine), filepath.Join(b.TempDir(), "run.tpviz")
			run := []string{"run", "mixed", "--sim", root, "--duration", "10s"}
			runCommand(b, slices.Concat(run, []string{"--record", recording}))
			for _, c := range []struct {
				name string
				args []string
			}{
				{"list", []string{"list"}},
				{"show", []string{"show", "mixed"}},
				{"topology", []string{"topology", "--root", root}},
				{"run", run},
				{"sweep", slices.Concat([]string{"sweep"}, run[1:], []string{"--vary", "steal=true,false"})},
				{"replay", []string{"replay", recording, "--report"}},
				{"compare", []string{"compare", recording, recording}},
				{"export-html", []string{"export", recording, "--format", "html"}},
				{"export-csv", []string{"export", recording, "--format", "csv", "--table", "workers"}},
				{"export-perfetto", []string{"export", recording, "--format", "perfetto"}},
			} {
				b.Run(c.name, func(b *testing.B) {
					for b.Loop() {
						runCommand(b, c.args)
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(1000*b.Elapsed().Seconds()/float64(b.N), "ms")
				})
			}
		})
	}
}

func runCommand(b *testing.B, args []string) {
	command := exec.Command(buildBinary(), args...)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		b.Fatal(args, err)
	}
}

// writeSysfsDump writes a machine as Linux describes it, and returns the directory that holds its sys/.
func writeSysfsDump(b *testing.B, machine *topology.Topology) string {
	files := fstest.MapFS{}
	describe := func(groups [][]int, name string, text func(members []int) string) {
		for _, members := range groups {
			for _, id := range members {
				files[fmt.Sprintf("sys/devices/system/cpu/cpu%d/%s", id, name)] = &fstest.MapFile{Data: []byte(text(members))}
			}
		}
	}
	describe(machine.Cores(), "topology/thread_siblings_list", topology.FormatList)
	describe(machine.Packages(), "topology/core_siblings_list", topology.FormatList)
	for index, sharers := range [][][]int{machine.Cores(), machine.Cores(), machine.Packages()} {
		cache := fmt.Sprintf("cache/index%d/", index)
		describe(sharers, cache+"shared_cpu_list", topology.FormatList)
		describe(sharers, cache+"level", func([]int) string { return fmt.Sprint(index + 1) })
		describe(sharers, cache+"size", func([]int) string { return fmt.Sprint(32<<(5*index), "K") })
	}
	for node, members := range machine.Packages() {
		files[fmt.Sprintf("sys/devices/system/node/node%d/cpulist", node)] = &fstest.MapFile{Data: []byte(topology.FormatList(members))}
	}
	root := b.TempDir()
	if err := os.CopyFS(root, files); err != nil {
		b.Fatal(err)
	}
	return root
}
