package sim

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMachines(t *testing.T) {
	for argument, expected := range map[string][3]int{ // CPUs, cores, packages
		"laptop": {8, 4, 1}, " Hybrid ": {20, 14, 1}, "server": {64, 32, 2}, "huge": {256, 128, 2},
		"2x16x2": {64, 32, 2}, "2 X 3 × 1": {6, 6, 2}, "1x1x1": {1, 1, 1}, "8x256x2": {4096, 2048, 8},
	} {
		machine, err := LoadMachine(argument)
		if err != nil {
			t.Errorf("%q: %v", argument, err)
		} else if actual := [3]int{len(machine.Allowed()), len(machine.Cores()), len(machine.Packages())}; actual != expected {
			t.Errorf("%q has %v, expected %v", argument, actual, expected)
		}
	}
}

func TestBadMachinesAreRefusedWithTheValidForms(t *testing.T) {
	for argument, cause := range map[string]string{
		"": "no such", "mainframe": "no such", "2x16": "no such", "-1x2x2": "no such", "2x0x2": "no CPUs",
		"1x4097x1": "more than 4096", "4096x4096x4096": "more than 4096", "99999999999999999999x1x1": "more than 4096",
		t.TempDir(): "holds no sys/", writeSysfsDump(t, "0-4096"): "more than 4096",
	} {
		_, err := LoadMachine(argument)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), MachineForms()) {
			t.Errorf("%q: got %v, expected %q and the valid forms", argument, err, cause)
		}
	}
}

func writeSysfsDump(t *testing.T, online string) string {
	root := t.TempDir()
	directory := filepath.Join(root, "sys/devices/system/cpu")
	if err := os.MkdirAll(directory, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(directory, "online"), []byte(online+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestADumpKeepsItsCPUNumbers(t *testing.T) {
	last := runToEnd(t, newConfig(t, writeSysfsDump(t, "4-5,9"), "[[load]]\ncount = 90\ncpus = [9]\nsteps = [{ cpu = '1ms' }]"))
	if len(last.Steals) != 2 || last.Steals[0].Thief != 4 || last.Steals[1].Thief != 5 || last.Steals[0].Victim != 9 {
		t.Errorf("steals: %+v", last.Steals)
	}
}
