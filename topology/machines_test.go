package topology

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
)

const machinesDirectory = "../../shared/machines"

// loadDump loads the regular files of a real machine's archive.
func loadDump(t testing.TB, name string) fstest.MapFS {
	t.Helper()
	file, err := os.Open(filepath.Join(machinesDirectory, name+".tar.gz"))
	if err != nil {
		t.Skip("no machine dumps beside the checkout")
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	files := fstest.MapFS{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		if err != nil {
			t.Fatal(err)
		}
		if header.Typeflag == tar.TypeReg {
			data, _ := io.ReadAll(archive)
			files[path.Clean(header.Name)] = &fstest.MapFile{Data: data}
		}
	}
}

func mustRead(t testing.TB, files fs.FS) *Topology {
	t.Helper()
	machine, err := Read(files)
	if err != nil {
		t.Fatal(err)
	}
	return machine
}

func TestRealMachines(t *testing.T) {
	answers, _ := filepath.Glob(filepath.Join(machinesDirectory, "*.expected.json"))
	if len(answers) == 0 {
		t.Skip("no machine dumps beside the checkout")
	}
	kinds := map[string]map[CoreKind]string{
		"hybrid-i7-1370p": {Performance: "0-11", Efficiency: "12-19"},
		"arm-big-little":  {Performance: "7", Balanced: "3-6", Efficiency: "0-2"},
	}
	allowed := map[string]string{"opteron-cpuset-v2": "0-5", "power9-gpu-nodes": "0-15"}
	offline := map[string]string{"xeon-cpu0-offline": "0-3,21-23"}
	for _, answer := range answers {
		name := strings.TrimSuffix(filepath.Base(answer), ".expected.json")
		t.Run(name, func(t *testing.T) {
			summary := mustRead(t, loadDump(t, name)).Summary()
			var actual, expected map[string]json.RawMessage
			encoded, _ := json.Marshal(summary)
			expectedJSON, _ := os.ReadFile(answer)
			if err := errors.Join(json.Unmarshal(encoded, &actual), json.Unmarshal(expectedJSON, &expected)); err != nil {
				t.Fatal(err)
			}
			for key, groups := range expected {
				if compact, _ := json.Marshal(groups); string(actual[key]) != string(compact) {
					t.Errorf("%s = %s, expected %s", key, actual[key], compact)
				}
			}
			for _, kind := range []CoreKind{Performance, Balanced, Efficiency} {
				if list := FormatList(summary.Kinds[kind]); list != kinds[name][kind] {
					t.Errorf("%s cores = %q, expected %q", kind, list, kinds[name][kind])
				}
			}
			expectedAllowed, restricted := allowed[name]
			if !restricted {
				expectedAllowed = FormatList(summary.Online)
			}
			if list := FormatList(summary.Allowed); list != expectedAllowed {
				t.Errorf("allowed = %s, expected %s", list, expectedAllowed)
			}
			if list := FormatList(summary.Offline); list != offline[name] {
				t.Errorf("offline = %q, expected %q", list, offline[name])
			}
		})
	}
}

func TestCachesOfAHybridMachine(t *testing.T) {
	machine := mustRead(t, loadDump(t, "hybrid-i7-1370p"))
	var actual []Cache
	for _, cache := range machine.Caches {
		if cache.Level == 2 && (cache.CPUs[0] == 10 || cache.CPUs[0] == 16) {
			actual = append(actual, cache)
		}
	}
	expected := []Cache{{2, Unified, 1280 << 10, 64, 10, []int{10, 11}}, {2, Unified, 2 << 20, 64, 16, []int{16, 17, 18, 19}}}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("level 2 caches = %v, expected %v", actual, expected)
	}
	if machine.Model != "13th Gen Intel(R) Core(TM) i7-1370P" {
		t.Errorf("model = %q", machine.Model)
	}
}
