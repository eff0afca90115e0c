package export

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/units"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string

	pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(pageHTML)) })
)

// maxChangeCount bounds the changes and the finding intervals on a page.
const maxChangeCount = 200

// page is what the template shows. Only Style, Script and the heat map's image, which hold no
// text from the recording, are exempt from its escaping.
type page struct {
	Style      template.CSS
	Script     template.JS
	ScriptHash string

	Title, SourceLabel, Subtitle, Warning string

	Tiles         []tile
	Findings      []findingCard
	Inconclusive  string
	Coverage      []report.CoverageNote
	ServiceTables []table
	Charts        []chart
	HeatMap       *heatMap
	Loads         *table
	Threads       *table
	Tables        []table

	Steps          string // for the tooltip
	Times, Changes []tickMark
	Bands          []band
}

type band struct {
	From, Width float64
	Label       string
}

type findingCard struct {
	report.Finding
	When string
}

// WriteHTML writes a time range as a self-contained page.
func WriteHTML(ctx context.Context, out io.Writer, timeRange TimeRange) error {
	log := timeRange.Log
	buckets := bucketAggregator{width: (min(cmp.Or(timeRange.To, log.Newest), log.Newest) - max(timeRange.From, log.Oldest)) / maxBucketCount}
	var changes []metrics.Event
	summary, err := timeRange.walk(ctx, func(current step) {
		buckets.add(current)
		for _, e := range current.events {
			if e.IsChange() && len(changes) <= maxChangeCount {
				changes = append(changes, e)
			}
		}
	})
	if err != nil {
		return err
	}
	buckets.finish(summary.last)

	hash := sha256.Sum256([]byte(getScript()))
	p := page{
		Style: template.CSS(pageCSS), Script: template.JS(getScript()), ScriptHash: "sha256-" + base64.StdEncoding.EncodeToString(hash[:]),
		Title: formatTitle(log.Info), SourceLabel: log.Info.Kind.Traits().Label, Subtitle: formatSubtitle(log.Info, summary), Warning: units.SanitizeText(timeRange.Warning),
		Tiles: buildTiles(summary.report), Findings: buildFindingCards(summary), Loads: buildLoadTable(summary.report), Threads: buildThreadTable(summary.report.Workers), Tables: buildTables(summary, changes),
		Inconclusive: summary.report.DescribeInconclusive(),
		Charts:       buckets.buildCharts(), HeatMap: buckets.buildHeatMap(metrics.NewMachine(log.Info.Topology)),
	}
	p.ServiceTables = buildServiceTables(summary.report)
	for _, note := range summary.report.ListCoverageNotes() {
		p.Coverage = append(p.Coverage, report.CoverageNote{Label: note.Label, Text: units.SanitizeText(note.Text)})
	}
	if p.Inconclusive == "" && len(p.Findings) == 0 && summary.report.HasBlindSpots() {
		p.Inconclusive = report.NoVisibleFindings
	}
	p.addOverlay(buckets.axis, summary.intervals, changes)
	return pageTemplate().Execute(out, p)
}

// getScript returns pageJS with LF line endings, which is what a browser hashes.
func getScript() string { return strings.ReplaceAll(pageJS, "\r", "") }

func (p *page) addOverlay(x axis, intervals []findingInterval, changes []metrics.Event) {
	var steps []string
	for _, end := range x.bucketEnds {
		steps = append(steps, formatDecimal(x.toPercent(end))+" "+formatTime(end))
	}
	p.Steps, p.Times = strings.Join(steps, "|"), x.listTicks()
	for _, e := range changes {
		p.Changes = append(p.Changes, tickMark{x.toPercent(e.At), e.Describe()})
	}
	for _, e := range intervals[:min(len(intervals), maxChangeCount)] {
		p.Bands = append(p.Bands, band{x.toPercent(e.from), x.toPercent(e.to) - x.toPercent(e.from), units.SanitizeText(e.Title)})
	}
}

func formatDecimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

func buildFindingCards(summary rangeSummary) []findingCard {
	var cards []findingCard
	for _, f := range summary.report.Findings {
		intervals := slices.DeleteFunc(slices.Clone(summary.intervals), func(e findingInterval) bool { return e.ID != f.ID })
		when := "from " + formatSeconds(f.First) + " to " + formatSeconds(f.Last)
		if len(intervals) > 1 {
			when += fmt.Sprintf(", in %d spells", len(intervals))
		}
		cards = append(cards, findingCard{f, when})
	}
	return cards
}

// buildHeatMap is a pixel for each CPU and bucket.
type heatMap struct {
	Image template.URL
	Names []tickMark
}

func (b *bucketAggregator) buildHeatMap(machine *metrics.Machine) *heatMap {
	const width, maxLabelCount = 10 * maxBucketCount, 8
	cpus := machine.Topology.CPUs
	if !slices.ContainsFunc(b.buckets, func(c bucket) bool { return slices.ContainsFunc(c.busy, isKnown) }) {
		return nil
	}
	const shades = 16
	var palette color.Palette
	for shade := range shades + 1 {
		palette = append(palette, color.NRGBA{R: 0x3f, G: 0x83, B: 0xe8, A: uint8(shade * 255 / shades)})
	}
	bitmap := image.NewPaletted(image.Rect(0, 0, width, len(cpus)), palette)
	for i, x := 0, 0; i < len(b.buckets); i++ {
		for ; float64(x) < b.axis.toPercent(b.axis.bucketEnds[i])*width/100; x++ {
			for y, busy := range b.buckets[i].busy {
				if isKnown(busy) {
					bitmap.SetColorIndex(x, y, uint8(max(busy, 0)*shades+0.5))
				}
			}
		}
	}
	var encoded bytes.Buffer
	if png.Encode(&encoded, bitmap) != nil {
		return nil
	}
	heat := &heatMap{Image: template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(encoded.Bytes()))}
	for y := 0; y < len(cpus); y += (len(cpus) + maxLabelCount - 1) / maxLabelCount {
		heat.Names = append(heat.Names, tickMark{(float64(y) + 0.5) / float64(len(cpus)) * 100, fmt.Sprint("cpu ", cpus[y].ID)})
	}
	return heat
}
