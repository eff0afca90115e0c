package topology

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
)

func newSysfs(files map[string]string) fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree["sys/devices/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	return tree
}

func TestListsAndMasksRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := slices.Sorted(slices.Values(rapid.SliceOfDistinct(rapid.IntRange(0, 95), rapid.ID).Draw(t, "ids")))
		var words [3]uint32
		for _, id := range ids {
			words[id/32] |= 1 << (id % 32)
		}
		fromList, _ := ParseList(FormatList(ids))
		fromMask, _ := parseMask(fmt.Sprintf("%x,%08x,%08x", words[2], words[1], words[0]))
		if !slices.Equal(fromList, ids) || !slices.Equal(fromMask, ids) {
			t.Fatalf("list gives %v and mask %v", fromList, fromMask)
		}
	})
	if actual := FormatList([]int{0, 1, 2, 4, 6, 7}); actual != "0-2,4,6-7" {
		t.Errorf("list = %s", actual)
	}
}

func TestInvalidSysfsIsRejected(t *testing.T) {
	for online, expected := range map[string]string{"": "no CPUs found", "0-99999999999": "cpu/online", "3-1": "cpu/online", "all": `"all"`} {
		if _, err := Read(newSysfs(map[string]string{"system/cpu/online": online})); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("online = %q gives %v, expected %q", online, err, expected)
		}
	}
}

func TestSandboxWithCRLF(t *testing.T) {
	machine := mustRead(t, newSysfs(map[string]string{"system/cpu/online": "\ufeff0-2\r\n"}))
	if len(machine.Cores()) != 3 || len(machine.Packages()) != 1 || len(machine.Nodes()) != 0 || len(machine.Allowed()) != 3 {
		t.Errorf("machine = %+v", machine)
	}
}

func TestKinds(t *testing.T) {
	for expected, files := range map[string]map[string]string{
		"map[efficiency:[2] performance:[0 1]]": {"cpu_core/cpus": "0-1"},
		"map[]":                                 {"system/cpu/cpu0/cpu_capacity": "1024", "system/cpu/cpu1/cpu_capacity": "990", "system/cpu/cpu2/cpu_capacity": "960"},
	} {
		files["system/cpu/online"] = "0-2"
		if actual := fmt.Sprint(mustRead(t, newSysfs(files)).Summary().Kinds); actual != expected {
			t.Errorf("kinds = %s, expected %s", actual, expected)
		}
	}
}

func TestHost(t *testing.T) {
	machine, err := Host()
	if err != nil || machine.Validate() != nil || runtime.GOOS == "linux" && len(machine.Allowed()) != runtime.NumCPU() {
		t.Errorf("host = %+v, %v", machine, err)
	}
}

// encodeRelation lays out a SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX with one mask for each group.
func encodeRelation(kind uint32, start []byte, masks ...uint64) []byte {
	body := make([]byte, map[bool]int{false: 22, true: 30}[kind == relationCache])
	copy(body, start)
	body = binary.LittleEndian.AppendUint16(body, uint16(len(masks)))
	for group, mask := range masks {
		body = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(body, mask), uint64(group))
	}
	return append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, kind), uint32(8+len(body))), body...)
}

var windowsMachine = slices.Concat(
	encodeRelation(relationPackage, nil, 0b11, 1),
	encodeRelation(relationCore, []byte{1, 1}, 0b11),
	encodeRelation(relationCore, []byte{0, 0}, 0, 1),
	encodeRelation(relationCache, []byte{3, 12, 64, 0, 0, 0, 16, 0, 0}, 0b11, 1),
	encodeRelation(relationNode, []byte{2}, 0b11),
)

func TestWindowsRelations(t *testing.T) {
	actual, err := decodeRelations(windowsMachine)
	expected := &Topology{
		CPUs:   []CPU{{0, 0, 0, 2, Performance, 0, true}, {1, 0, 0, 2, Performance, 0, true}, {64, 1, 0, None, Efficiency, 0, true}},
		Caches: []Cache{{3, Unified, 1 << 20, 64, 12, []int{0, 1, 64}}},
	}
	if err != nil || !reflect.DeepEqual(actual, expected) {
		t.Errorf("machine = %+v, %v", actual, err)
	}
	if _, err := decodeRelations(windowsMachine[:70]); err == nil {
		t.Error("cut records were accepted")
	}
}

func FuzzRead(f *testing.F) {
	f.Add("0-3", "5", "0-1,3", "00000000,0000000f")
	f.Fuzz(func(t *testing.T, online, core, pkg, cache string) {
		if len(online) > 8 || strings.ContainsAny(online, "456789") && len(online) > 4 {
			t.Skip("only slower")
		}
		machine, err := Read(newSysfs(map[string]string{
			"system/cpu/online": online, "system/cpu/cpu0/topology/thread_siblings": core,
			"system/cpu/cpu1/topology/core_siblings_list": pkg, "system/node/node0/cpumap": cache,
			"system/cpu/cpu0/cache/index0/shared_cpu_map": cache, "system/cpu/cpu0/cache/index0/level": "1",
		}))
		if err == nil && machine.Validate() != nil {
			t.Errorf("invalid: %+v", machine)
		}
	})
}
