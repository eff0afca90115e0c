package jvm

import "testing"

func TestAssignName(t *testing.T) {
	table := poolTable{usedNames: map[string]bool{}}
	for _, test := range []struct {
		workerNames []string
		expected    string
	}{
		{[]string{"pool-1-thread-1", "pool-1-thread-12"}, "pool-1-thread"},
		{[]string{"pool-1-thread-2"}, "pool-1-thread#2"},
		{[]string{"exec-1 GET /orders", "exec-2", "exec-3"}, "exec"},
		{[]string{"worker #3"}, "worker"},
		{[]string{"7"}, "ThreadPoolExecutor"},
	} {
		record := &pool{}
		record.state.Kind = "ThreadPoolExecutor"
		for _, name := range test.workerNames {
			record.workers = append(record.workers, &thread{view: threadView{name: name}})
		}
		table.assignName(record)
		if record.state.Name != test.expected || record.state.Key != test.expected {
			t.Errorf("workers %q give name %q and key %q, expected %q", test.workerNames, record.state.Name, record.state.Key, test.expected)
		}
	}
}
