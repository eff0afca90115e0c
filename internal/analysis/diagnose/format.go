package diagnose

import (
	"math"

	"github.com/tpviz/tpviz/internal/units"
)

// formatCount rounds n to an integer and appends noun: "1 task", "4.1k tasks".
func formatCount(n float64, noun string) string { return formatMean(math.Round(n), noun) }

// formatMean formats n and appends noun: "1 CPU", "1.4 CPUs".
func formatMean(n float64, noun string) string {
	text := units.FormatNumber(n)
	if text != "1" {
		noun += "s"
	}
	return text + " " + noun
}

// formatWorkers formats a mean number of workers as the nearest positive integer.
func formatWorkers(mean float64) string { return units.FormatNumber(max(math.Round(mean), 1)) }

// formatWaiters returns "1 of 4 workers waits", or "3 of 4 workers wait".
func formatWaiters(waiterCount, total float64, noun string) string {
	text := formatWorkers(waiterCount) + " of " + formatCount(total, noun) + " wait"
	if math.Round(waiterCount) <= 1 {
		text += "s"
	}
	return text
}
