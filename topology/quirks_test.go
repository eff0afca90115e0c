package topology

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAffinityMaskOverridesSysfs(t *testing.T) {
	for _, online := range []string{"0", "0-1", "", "malformed"} {
		for _, mask := range [][]int{{1}, {1, 5}, {7}} {
			machine := readWithMask(newSysfs(map[string]string{"system/cpu/online": online}), mask)
			if err := machine.Validate(); err != nil || !slices.Equal(machine.Allowed(), mask) {
				t.Errorf("online %q, mask %v: allowed %v, error %v", online, mask, machine.Allowed(), err)
			}
		}
	}
}

func TestNewSiblingFileNames(t *testing.T) {
	machine := mustRead(t, newSysfs(map[string]string{
		"system/cpu/online":                          "0-3",
		"system/cpu/cpu0/topology/package_cpus":      "3",
		"system/cpu/cpu2/topology/package_cpus_list": "2-3",
		"system/cpu/cpu0/topology/core_cpus":         "3",
	}))
	if actual, expected := fmt.Sprint(machine.Packages(), machine.Cores()), "[[0 1] [2 3]] [[0 1] [2] [3]]"; actual != expected {
		t.Errorf("packages and cores are %s, expected %s", actual, expected)
	}
}

func TestFirstNodeWinsAndModelKeyIgnoresCase(t *testing.T) {
	files := newSysfs(map[string]string{"system/cpu/online": "0-1", "system/node/node0/cpulist": "0-1", "system/node/node1/cpulist": "0-1"})
	files["proc/cpuinfo"] = &fstest.MapFile{Data: []byte("processor\t: 0\nModel Name\t: Loongson-3A5000\n")}
	if machine := mustRead(t, files); machine.CPUs[1].Node != 0 || machine.Model != "Loongson-3A5000" {
		t.Errorf("node %d and model %q, expected 0 and Loongson-3A5000", machine.CPUs[1].Node, machine.Model)
	}
}

// threeKindFiles has one layout for each way in which the kernel reveals a third kind of core.
var threeKindFiles = map[string]map[string]string{
	"no L3":    {"system/cpu/cpu0/cache/index0/level": "3", "system/cpu/cpu0/cache/index0/shared_cpu_list": "0-1"},
	"own PMU":  {"cpu_lowpower/cpus": "2"},
	"capacity": {"system/cpu/cpu0/cpu_capacity": "1024", "system/cpu/cpu1/cpu_capacity": "600", "system/cpu/cpu2/cpu_capacity": "400"},
}

func newHybridSysfs(extraFiles map[string]string) fstest.MapFS {
	files := newSysfs(extraFiles)
	files["sys/devices/system/cpu/online"] = &fstest.MapFile{Data: []byte("0-2")}
	files["sys/devices/cpu_core/cpus"] = &fstest.MapFile{Data: []byte("0")}
	files["proc/cpuinfo"] = &fstest.MapFile{Data: []byte("model name : Core Ultra\n")}
	return files
}

func TestLowPowerCoresAreAThirdKind(t *testing.T) {
	const expected = "map[balanced:[1] efficiency:[2] performance:[0]]"
	for name, files := range threeKindFiles {
		if actual := fmt.Sprint(mustRead(t, newHybridSysfs(files)).Summary().Kinds); actual != expected {
			t.Errorf("%s: kinds are %s, expected %s", name, actual, expected)
		}
	}
}

func TestAppleSiliconPerformanceLevels(t *testing.T) {
	m1Pro := map[string]int{
		"hw.nperflevels": 2, "hw.cachelinesize": 128, "hw.physicalcpu": 10,
		"hw.perflevel0.logicalcpu": 8, "hw.perflevel0.physicalcpu": 8, "hw.perflevel0.l1dcachesize": 128 << 10,
		"hw.perflevel0.l1icachesize": 192 << 10, "hw.perflevel0.l2cachesize": 12 << 20, "hw.perflevel0.cpusperl2": 4,
		"hw.perflevel1.logicalcpu": 2, "hw.perflevel1.physicalcpu": 2, "hw.perflevel1.l1dcachesize": 64 << 10,
		"hw.perflevel1.l1icachesize": 128 << 10, "hw.perflevel1.l2cachesize": 4 << 20, "hw.perflevel1.cpusperl2": 2,
	}
	machine := decodeSysctls(func(name string) int { return m1Pro[name] }, 10)
	if err := machine.Validate(); err != nil {
		t.Fatal(err)
	}
	const expected = "map[efficiency:[0 1] performance:[2 3 4 5 6 7 8 9]] " +
		"[{2 unified 4194304 128 0 [0 1]} {2 unified 12582912 128 0 [2 3 4 5]} {2 unified 12582912 128 0 [6 7 8 9]}]"
	if actual := fmt.Sprint(machine.Summary().Kinds, machine.Caches[20:]); actual != expected {
		t.Errorf("kinds and L2 caches are %s, expected %s", actual, expected)
	}
	intelMac := decodeSysctls(func(name string) int { return map[string]int{"hw.physicalcpu": 2}[name] }, 4)
	if cores := fmt.Sprint(intelMac.Cores()); cores != "[[0 1] [2 3]]" {
		t.Errorf("without performance levels the cores are %s, expected two pairs", cores)
	}
}

func TestDocumentedCopyCommandPreservesTheTopology(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the command needs GNU find and cp")
	}
	manual, err := os.ReadFile("../docs/simulator.md")
	if err != nil {
		t.Fatal(err)
	}
	script := regexp.MustCompile(`(?s)mkdir prod\n.*?\{\} \+\)\n`).Find(manual)
	originals := []fstest.MapFS{newHybridSysfs(nil)}
	for _, files := range threeKindFiles {
		originals = append(originals, newHybridSysfs(files))
	}
	for _, original := range originals {
		root, outputDirectory := t.TempDir(), t.TempDir()
		if err := os.CopyFS(root, original); err != nil {
			t.Fatal(err)
		}
		command := exec.Command("sh", "-c", strings.Replace(string(script), "cd / ", "cd "+root+" ", 1))
		command.Dir = outputDirectory
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
		if actual, expected := mustRead(t, os.DirFS(filepath.Join(outputDirectory, "prod"))), mustRead(t, original); !reflect.DeepEqual(actual, expected) {
			t.Errorf("the copy is %+v, expected %+v", actual, expected)
		}
	}
}
