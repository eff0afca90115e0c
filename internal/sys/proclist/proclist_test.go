package proclist

import (
	"path"
	"slices"
	"strings"
	"testing"
)

func newTestTable() Table {
	t := Table{processes: map[int]Process{}, selfPID: 4}
	add := func(pid, parentPID int, name, commandLine string) {
		args := strings.Split(commandLine, "|")
		if name == "" {
			name = path.Base(args[0])
		}
		t.processes[pid] = Process{PID: pid, ParentPID: parentPID, Name: name, Args: args}
	}
	add(1, 0, "", "/sbin/init")
	add(2, 1, "", "sshd")
	add(3, 2, "", "sudo|tpviz|attach|orders.jar")
	add(4, 3, "", "tpviz|attach|orders.jar")
	add(5, 1, "", "tpviz|attach|orders.jar")
	add(10, 1, "nginx", "nginx: master process")
	add(9, 10, "nginx", "nginx: worker process")
	add(20, 1, "", "timeout|1h|java|-jar|/srv/orders.jar")
	add(21, 20, "", "/usr/bin/java|-jar|/srv/orders.jar")
	add(22, 1, "", "java|com.example.Billing")
	add(30, 1, "", "/pause")
	add(31, 1, "", "tini|--|start.sh")
	add(32, 31, "gunicorn: maste", "gunicorn: master [app]")
	add(33, 32, "", "sh|-c|convert")
	add(34, 33, "", "convert")
	add(40, 41, "", "cycle")
	add(41, 40, "", "other")
	return t
}

func listPIDs(processes []Process) (pids []int) {
	for _, p := range processes {
		pids = append(pids, p.PID)
	}
	return pids
}

func TestFindByNameReturnsServiceRoots(t *testing.T) {
	for name, expected := range map[string][]int{
		"nginx": {10}, "JAVA": {21, 22}, "orders.jar": {21}, "orders": {21}, "com.example.Billing": {22},
		"gunicorn": {32}, "/usr/bin/java": {21}, "tpviz": {5}, "cycle": {40}, "ngin": nil,
	} {
		if actual := listPIDs(newTestTable().FindByName(name)); !slices.Equal(actual, expected) {
			t.Errorf("%s: actual %v, expected %v", name, actual, expected)
		}
	}
}

func TestFindServicesSkipsWorkersAndLaunchers(t *testing.T) {
	for _, c := range []struct{ pids, expected []int }{
		{[]int{9, 10}, []int{10}},
		{[]int{30, 31, 32, 33, 34}, []int{32}},
		{[]int{1, 4, 9, 10, 20, 21, 999}, []int{10, 21}},
		{[]int{30}, []int{30}},
		{[]int{31}, []int{31}},
	} {
		if actual := listPIDs(newTestTable().FindServices(c.pids)); !slices.Equal(actual, c.expected) {
			t.Errorf("%v: actual %v, expected %v", c.pids, actual, c.expected)
		}
	}
}
