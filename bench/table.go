package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// printTable ends each row with the ratio of its first metric to tpviz's: above 1, tpviz is better.
func printTable(work workload, rows []row) {
	fmt.Printf("\n### %s\n\n| Pool | %s | Against tpviz |\n|---%s|\n", work.name,
		strings.Join(work.metrics, " | "), strings.Repeat("|--:", len(work.metrics)+1))
	for _, r := range rows {
		cells := []string{implementations[r.implementationIndex].name}
		if r.failed {
			fmt.Printf("| %s | did not finish |\n", cells[0])
			continue
		}
		if r.workerCount > 0 {
			cells[0] += fmt.Sprintf(", %d workers", r.workerCount)
		}
		for metricIndex := range work.metrics {
			cells = append(cells, formatValue(r.computeMedian(metricIndex)))
		}
		ratio := ""
		if baseline := rows[0]; baseline.implementationIndex == 0 && r.implementationIndex != 0 && !baseline.failed && baseline.computeMedian(0) > 0 {
			ratio = fmt.Sprintf("%.2fx", r.computeMedian(0)/baseline.computeMedian(0))
		}
		fmt.Printf("| %s | %s |\n", strings.Join(cells, " | "), ratio)
	}
}

func formatValue(n float64) string {
	decimals := 0
	if n < 99.5 && n != math.Trunc(n) {
		decimals = 2
		if n >= 9.95 {
			decimals = 1
		}
	}
	return strconv.FormatFloat(n, 'f', decimals, 64)
}
