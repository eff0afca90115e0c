package jvm

import (
	"cmp"
	"fmt"
	"strings"
)

// assignName gives a new pool the name that it keeps, with a suffix such as #2 if another pool has it.
func (table *poolTable) assignName(record *pool) {
	name := cmp.Or(record.state.Name, findCommonName(record.workers), record.state.Kind)
	unique := name
	for number := 2; table.usedNames[unique]; number++ {
		unique = fmt.Sprintf("%s#%d", name, number)
	}
	table.usedNames[unique] = true
	record.state.Key, record.state.Name = unique, unique
}

// findCommonName returns the most frequent of the workers' names without their final numbers.
func findCommonName(workers []*thread) string {
	counts, commonName := map[string]int{}, ""
	for _, t := range workers {
		name := strings.TrimRight(strings.TrimRight(t.view.name, "0123456789"), "-_#.: ")
		counts[name]++
		if counts[name] > counts[commonName] {
			commonName = name
		}
	}
	return commonName
}
