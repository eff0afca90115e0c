package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

const (
	pageWidth    = 79
	labelWidth   = 12
	maxTableRows = 12

	// minOtherProcessShare is the fraction of the CPUs above which other processes can explain run-queue wait.
	minOtherProcessShare = 0.15
)

// WriteText writes the report in 80 columns. An unknown value is omitted or shown as "?".
func (r *Report) WriteText(w io.Writer) error {
	var p textWriter
	p.writeParagraph("", r.Heading())
	p.WriteString("\n")
	r.writeSummary(&p)
	if r.Latency.Mean.Known() {
		p.writeSection("Time per task", FormatTable([][]string{
			{"", "mean", "p50", "p90", "p99", "max"},
			r.QueueWait.formatRow("queue wait"), r.Run.formatRow("run"), r.Latency.formatRow("latency"),
		}))
		if r.HasLowerBounds() {
			p.writeParagraph("  ", LowerBoundNote)
		}
	}
	p.writeSection("Why work waited", r.formatWaitTable())
	for _, table := range r.ListServiceTables() {
		p.writeSection(table.Title, formatList(table.Rows, table.Header, slices.Clone))
	}
	p.writeSection("Loads", r.formatLoadTable())
	p.writeSection("Pools", r.formatPoolTable())
	p.writeSection("Locks", r.formatLockTable())
	p.writeSection("Threads", r.formatWorkerTable())
	r.writeFindings(&p)
	_, err := io.WriteString(w, p.String())
	return err
}

// Heading is Origin, and the time that the report covers.
func (r *Report) Heading() string { return r.Origin() + ", " + r.Seconds.format(Seconds) }

// Origin returns one line with the name, the kind of source and the machine.
func (r *Report) Origin() string {
	name, traits := r.Name, r.Source.Traits()
	if r.Variant != "" {
		name += " (" + r.Variant + ")"
	}
	source := strings.TrimSpace(traits.Label + " " + r.Machine)
	if traits.Attached {
		source += " to pid " + strconv.Itoa(r.PID)
	}
	cpus := strconv.Itoa(r.CPUs) + " CPUs"
	if r.CPUs == 1 {
		cpus = "1 CPU"
	}
	return units.SanitizeText(fmt.Sprintf("%s: %s, %s", name, source, cpus))
}

func (r *Report) writeSummary(p *textWriter) {
	t := r.Tasks
	r.writeRuntime(p)
	p.writeList("tasks", t.Submitted.formatCount("submitted"), t.Completed.formatCount("completed"), t.Failed.formatNonzeroCount("failed"),
		t.Rejected.formatNonzeroCount("rejected"), t.Cancelled.formatNonzeroCount("cancelled"), t.Pending.formatNonzeroCount("pending"))
	p.writeList("throughput", r.Throughput.formatQuantity(Number, "tasks a second")+r.describeMeasuredTime())
	r.writeRequests(p)
	p.writeList("threads", r.Threads.Peak.formatCount("at peak"), r.Threads.Created.formatCount("created"), r.Threads.Died.formatNonzeroCount("killed"),
		r.Running.Mean.formatQuantity(Number, "running on average"), r.Fillers.formatNonzeroCount("fillers"))
	p.writeList("CPU", r.CPUsUsed.formatQuantity(CPUs, "CPUs used"), r.Switches.formatCount("switches"), r.Migrations.formatCount("migrations"))
	if r.CPUsUsedByOthers >= minOtherProcessShare*NullableFloat(r.CPUs) {
		p.writeList("others", r.CPUsUsedByOthers.formatQuantity(CPUs, "CPUs used by other processes"))
	}
	p.writeList("queue", r.Queued.Peak.formatCount("at peak"), r.Steals.formatCount("steals"), r.StealsByDistance["remote"].formatNonzeroCount("remote"),
		r.Wakeups.formatCount("wake-ups"), r.FutileWakeups.formatNonzeroCount("futile"))
	p.writeList("memory", r.MemoryBytes.Peak.formatQuantity(Bytes, "at peak"))
	if q := r.Quota; q != nil {
		p.writeList("quota", q.CPUs.formatQuantity(CPUs, "CPUs"), q.ThrottledPeriods.formatInteger()+" of "+q.Periods.formatInteger()+" periods throttled", q.Group+map[bool]string{true: " (since removed)"}[q.Removed])
	}
	for _, pool := range r.Pools[:min(len(r.Pools), maxTableRows)] {
		items := pool.listNotableSettings()
		if len(r.Pools) > 1 && len(items) > 0 {
			items[0] = pool.Name + ": " + items[0]
		}
		p.writeList("settings", items...)
	}
	p.writeList("limits", slices.Clone(r.LoweredSettings)...)
}

// describeMeasuredTime names the time that rates and means cover, where it is notably less than the run's.
func (r *Report) describeMeasuredTime() string {
	const notableShare = 0.95
	if !r.Throughput.Known() || r.MeasuredSeconds >= notableShare*r.Seconds {
		return ""
	}
	return " in the " + r.MeasuredSeconds.format(Seconds) + " of arrivals"
}

// listNotableSettings returns the limits, and every other setting that is not at its default.
func (p *Pool) listNotableSettings() []string {
	if p.Settings == nil {
		return nil
	}
	var items []string
	for id := range setting.ID(setting.Count) {
		if value := p.Settings[id.String()]; value != id.Format(setting.Table[id].Default) || setting.Table[id].DefaultNote != "" {
			items = append(items, id.String()+" "+value)
		}
	}
	if p.Pinning == "failed" || p.Pinning == "unsupported" {
		items = append(items, "ran unpinned (pinning "+p.Pinning+")")
	}
	return append(items, p.Design)
}

func (r *Report) writeFindings(p *textWriter) {
	p.WriteString("\nFindings\n")
	if len(r.Findings) == 0 && !r.HasBlindSpots() {
		p.WriteString("  none\n")
	} else if len(r.Findings) == 0 && r.Inconclusive == "" {
		p.writeParagraph("  ", NoVisibleFindings)
	}
	for _, f := range r.Findings {
		p.writeParagraph("  ! ", fmt.Sprintf("%s [%s], from %.1fs to %.1fs", f.Title, f.ID, f.First, f.Last))
		p.writeParagraph("    seen  ", f.Evidence)
		p.writeParagraph("    fix   ", f.Advice)
	}
	if r.Inconclusive != "" {
		p.writeParagraph("  ", r.DescribeInconclusive())
	}
	if notes := r.ListCoverageNotes(); len(notes) > 0 {
		p.WriteString("\nCoverage\n")
		for _, note := range notes {
			p.writeList(note.Label, note.Text)
		}
	}
}

// DescribeInconclusive returns Inconclusive as a sentence to follow the findings, or "".
func (r *Report) DescribeInconclusive() string {
	switch {
	case r.Inconclusive == "":
		return ""
	case len(r.Findings) > 0:
		return "There may be others: " + r.Inconclusive + "."
	}
	return "Inconclusive: " + r.Inconclusive + "."
}

type textWriter struct{ strings.Builder }

func (p *textWriter) writeSection(title, body string) {
	if body != "" {
		p.WriteString("\n" + title + "\n" + body)
	}
}

func (p *textWriter) writeList(label string, items ...string) {
	items = slices.DeleteFunc(items, func(s string) bool { return s == "" })
	if len(items) > 0 {
		p.writeParagraph(fmt.Sprintf("  %-*s", labelWidth, label), strings.Join(items, ", "))
	}
}

func (p *textWriter) writeParagraph(prefix, text string) {
	p.WriteString(FormatParagraph(prefix, text))
}

func (f NullableFloat) format(u Unit) string { return u.Format(float64(f)) }

// formatInteger formats f with thousands separators, as "12,345".
func (f NullableFloat) formatInteger() string {
	if !f.Known() {
		return units.Unknown
	}
	digits := strconv.FormatFloat(float64(f), 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// formatCount, formatNonzeroCount and formatQuantity append a label to f, or return "" if f is unknown.
func (f NullableFloat) formatCount(label string) string {
	if !f.Known() {
		return ""
	}
	return f.formatInteger() + " " + label
}

func (f NullableFloat) formatNonzeroCount(label string) string {
	if f == 0 {
		return ""
	}
	return f.formatCount(label)
}

func (f NullableFloat) formatQuantity(u Unit, label string) string {
	if !f.Known() {
		return ""
	}
	return f.format(u) + " " + label
}
