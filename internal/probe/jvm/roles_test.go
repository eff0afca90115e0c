package jvm

import (
	"testing"

	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

func TestClassifyThread(t *testing.T) {
	for _, test := range []struct {
		name         string
		isJavaThread bool
		collector    hotspot.Collector
		expected     sample.Role
	}{
		{"GC Thread#3", false, hotspot.CollectorG1, sample.RoleGC},
		{"G1 Conc#0", false, hotspot.CollectorG1, sample.RoleGC},
		{"G1 importer", true, hotspot.CollectorG1, sample.RoleApplication},
		{"VM Thread", false, hotspot.CollectorG1, sample.RoleRuntime},
		{"VM Thread", false, hotspot.CollectorSerial, sample.RoleGC},
		{"C2 CompilerThre", true, hotspot.CollectorZ, sample.RoleRuntime},
		{"rocksdb:low", false, hotspot.CollectorG1, sample.RoleApplication},
	} {
		if actual := classifyThread(test.name, "", test.isJavaThread, test.collector); actual != test.expected {
			t.Errorf("%+v has role %d", test, actual)
		}
	}
}
