package export

import (
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

// maxBucketCount bounds the points of a plot, and so the size of a page, for a recording of any length.
const maxBucketCount = 120

// bucket is one step of the plots. Its rates and percentiles are exact, not averages of averages.
type bucket struct {
	tasks       metrics.TaskStats
	arrivals    float64
	rejected    float64
	steals      float64
	process     metrics.Process
	quota       metrics.Quota
	waits       metrics.Waits
	busy        []float64 // by CPU
	maxQueued   float64
	activeLimit float64
	states      [sample.StateCount]float64 // workers, on average
}

// bucketAggregator divides a time range into buckets.
type bucketAggregator struct {
	width   time.Duration
	axis    axis
	buckets []bucket

	start       *sample.Sample
	current     bucket
	sampleCount float64
}

func (b *bucketAggregator) add(current step) {
	if b.start == nil {
		b.start, b.axis.from, b.axis.to = current.To, current.To.At, current.To.At
		return
	}
	pools := current.Pools()
	for state, n := range [sample.StateCount]float64{pools.Running, pools.Blocked, pools.Held, pools.Idle, pools.Asleep} {
		b.current.states[state] += n
	}
	b.current.maxQueued, b.current.activeLimit = max(b.current.maxQueued, pools.Queued), pools.ActiveLimit
	b.sampleCount++
	if current.point != nil && current.To.At-b.start.At >= b.width {
		b.closeBucket(current.To)
	}
}

func (b *bucketAggregator) closeBucket(last *sample.Sample) {
	w, c := metrics.Window{From: b.start, To: last}, b.current
	c.tasks, c.process, c.quota, c.waits, c.steals = w.TaskStats(), w.Process(), w.Quota(), w.Waits(), w.Rate(w.StealCount())
	c.arrivals, c.rejected = w.Rate(c.tasks.Tasks.Submitted), w.Rate(c.tasks.Tasks.Rejected)
	for state := range c.states {
		c.states[state] /= b.sampleCount
	}
	for i := range last.CPUs {
		c.busy = append(c.busy, w.BusyShare(i))
	}
	b.buckets, b.axis.bucketEnds, b.axis.to = append(b.buckets, c), append(b.axis.bucketEnds, last.At), last.At
	b.start, b.current, b.sampleCount = last, bucket{}, 0
}

// finish closes the last bucket, unless it is so short that its rates would be a spike.
func (b *bucketAggregator) finish(last *sample.Sample) {
	if b.sampleCount > 0 && last.At-b.start.At > max(b.width, (b.axis.to-b.axis.from)/time.Duration(len(b.buckets)+1))/4 {
		b.closeBucket(last)
	}
}

func (b *bucketAggregator) newSeries(label, class string, s style, getValue func(*bucket) float64) chartSeries {
	p := chartSeries{label: label, class: class, style: s}
	for i := range b.buckets {
		p.values = append(p.values, getValue(&b.buckets[i]))
	}
	return p
}

// omitIfZero returns an empty series, which charts omit, if p has no positive value.
func omitIfZero(p chartSeries) chartSeries {
	for _, v := range p.values {
		if v > 0 {
			return p
		}
	}
	return chartSeries{}
}

func formatPrecise(v float64) string {
	if v > 0 && v < 1 {
		return formatDecimal(math.Round(v*1000) / 1000)
	}
	return units.FormatNumber(v)
}

func (b *bucketAggregator) buildCharts() []chart {
	var charts []chart
	add := func(title, note string, format func(float64) string, all ...chartSeries) {
		if c, ok := newChart(title, note, b.axis, format, all...); ok {
			charts = append(charts, c)
		}
	}
	seconds := func(v float64) string { return metrics.Seconds(v).String() }
	add("Throughput", "tasks a second", formatPrecise,
		b.newSeries("completed", "green", filled, func(c *bucket) float64 { return c.tasks.Throughput }),
		b.newSeries("arrived", "grey", line, func(c *bucket) float64 { return c.arrivals }),
		omitIfZero(b.newSeries("rejected", "red", line, func(c *bucket) float64 { return c.rejected })))
	if slices.ContainsFunc(b.buckets, func(c bucket) bool { return c.tasks.Requests.TimedOut+c.tasks.Requests.Retried > 0 }) {
		add("Goodput", "requests a second", formatPrecise,
			b.newSeries("succeeded in time", "green", filled, func(c *bucket) float64 { return c.tasks.Goodput }),
			b.newSeries("tasks completed", "grey", line, func(c *bucket) float64 { return c.tasks.Throughput }))
	}
	add("Latency", "of the tasks that ended", seconds,
		b.newSeries("p99", "purple", filled, func(c *bucket) float64 { return float64(c.tasks.Latency.P99) }),
		b.newSeries("p50", "blue", line, func(c *bucket) float64 { return float64(c.tasks.Latency.P50) }),
		b.newSeries("run time p99", "amber", line, func(c *bucket) float64 { return float64(c.tasks.Run.P99) }))

	var waits, states []chartSeries
	for cause, class := range [sample.CauseCount]string{"grey", "blue", "red", "amber", "purple", "green"} {
		waits = append(waits, omitIfZero(b.newSeries(sample.Cause(cause).String(), class, stacked, func(c *bucket) float64 { return c.waits.Queue[cause] })))
	}
	add("Why work waits", "queued tasks, by cause", formatPrecise,
		append(waits, b.newSeries("most queued", "ink", line, func(c *bucket) float64 { return c.maxQueued }))...)
	for state, class := range [sample.StateCount]string{"green", "red", "amber", "grey", "grey"} {
		states = append(states, omitIfZero(b.newSeries(sample.State(state).String(), class, stacked, func(c *bucket) float64 { return c.states[state] })))
	}
	add("Workers", "threads, by state", formatPrecise,
		append(states, b.newSeries("active limit", "ink dashed", line, func(c *bucket) float64 { return c.activeLimit }))...)
	add("CPU", "in CPUs", formatPrecise,
		b.newSeries("used", "blue", filled, func(c *bucket) float64 { return c.process.CPUs }),
		b.newSeries("run-queue wait", "amber", line, func(c *bucket) float64 { return c.process.RunQueue }),
		omitIfZero(b.newSeries("frozen by the quota", "purple", line, func(c *bucket) float64 { return c.process.Frozen })),
		b.newSeries("quota", "red dashed", line, func(c *bucket) float64 { return c.quota.Limit }))
	add("Quota throttling", "share of periods", units.FormatPercent,
		b.newSeries("throttled", "red", filled, func(c *bucket) float64 { return c.quota.ThrottledShare }))
	add("Steals", "tasks a second", formatPrecise, omitIfZero(b.newSeries("stolen", "purple", filled, func(c *bucket) float64 { return c.steals })))
	return charts
}
