package tui

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/view"
	"github.com/tpviz/tpviz/tui/widget"
)

var (
	noFindingsMessage = []widget.Span{widget.Styled("✓ ", theme.Good), widget.Label("No findings.")}
	tooEarlyMessage   = []widget.Span{widget.Label("? Too early to judge.")}
	firstUseHint      = []widget.Span{widget.Label("Press "), widget.Styled("b", theme.Accent|canvas.Bold), widget.Label(" to block a worker, and watch what the pool does.")}
)

func formatAdvice(f *diagnose.Finding) widget.Span { return widget.Styled("→ "+f.Advice, theme.Cool) }

// describeNoFindings reports "No findings" only after diagnose.MinRunTime, when every rule can have fired, and
// with a check mark only if nothing is hidden.
func (d *Dashboard) describeNoFindings() []widget.Span {
	switch {
	case d.render.Sample.At < diagnose.MinRunTime:
		return tooEarlyMessage
	case len(d.render.ListBlindSpots()) > 0:
		return []widget.Span{widget.Styled("? No findings in what is visible.", theme.Warn)}
	}
	return noFindingsMessage
}

func (d *Dashboard) formatCheckedSignals() widget.Span {
	return widget.Label("Checked: " + strings.Join(diagnose.DescribeCoverage(d.render.Sample).Checked, ", ") + ".")
}

// drawEmptyResult draws the absence of findings in the compact layout, with the first blind spot.
func (d *Dashboard) drawEmptyResult(a canvas.Area) {
	spans := slices.Clone(d.describeNoFindings())
	if spots := d.render.ListBlindSpots(); len(spots) > 0 {
		spans = append(append(spans, widget.Label(" ")), spots[0].Format()...)
	} else if !d.render.HasTaskData() {
		spans = append(spans, widget.Label(" "), d.formatCheckedSignals())
	}
	widget.DrawParagraph(a, spans...)
	if d.showsFirstUseHint() {
		widget.DrawSpans(a, 2, 1, firstUseHint...)
	}
}

// showsFirstUseHint reports whether injection is available and no change or injection has been made.
func (d *Dashboard) showsFirstUseHint() bool {
	return d.snapshot.Info.Capabilities.Inject && !d.snapshot.Ended && d.render.Model.Markers.Len() == 0
}

// drawFindingRows draws the first finding in the compact layout.
func (d *Dashboard) drawFindingRows(a canvas.Area) {
	findings := d.snapshot.Findings
	d.render.AddHitRegion(a.Rect, view.Target{Kind: view.KeyTarget, Index: 'f'})
	if len(findings) == 0 {
		d.drawEmptyResult(a)
		return
	}
	f, more := &findings[0], " f more"
	if len(findings) > 1 {
		more = " f +" + strconv.Itoa(len(findings)-1) + " more"
	}
	cause := []widget.Span{widget.Badge("! "+f.Title, theme.Bad), widget.Styled(" "+f.Evidence, theme.Bright)}
	rest := cause
	countRows := func(width int, spans ...widget.Span) int {
		return widget.DrawParagraph(a.Sub(0, 0, width, 0), spans...)
	}
	inlineSpans, narrowWidth := []widget.Span{cause[0], cause[1], widget.Label(" "), formatAdvice(f)}, a.W-len(more)
	if countRows(a.W, cause...)+countRows(narrowWidth, formatAdvice(f)) > a.H && countRows(narrowWidth, inlineSpans...) <= a.H {
		rest = inlineSpans // a separate row would truncate the advice
	} else if a.H > 1 {
		a.CutTop(min(widget.DrawParagraph(a.Sub(0, 0, a.W, a.H-1), cause...), a.H-1))
		rest = []widget.Span{formatAdvice(f)}
	}
	hint := a.CutRight(len(more))
	hint.DrawText(0, min(widget.DrawParagraph(a, rest...), a.H)-1, more, theme.Accent)
}

// writeFindings writes the title, evidence and advice of every finding, and the blind spots.
func (d *Dashboard) writeFindings(p *textLayout) {
	if len(d.snapshot.Findings) == 0 {
		p.addParagraph(d.describeNoFindings()...)
		if d.showsFirstUseHint() {
			p.addParagraph(firstUseHint...)
		}
	}
	for i := range d.snapshot.Findings {
		f := &d.snapshot.Findings[i]
		if i > 0 {
			p.addParagraph()
		}
		p.addParagraph(widget.Badge("! "+f.Title, theme.Bad), widget.Label(" since "+view.FormatClock(f.First)))
		p.addParagraph(widget.Styled(f.Evidence, theme.Bright))
		p.addParagraph(formatAdvice(f))
	}
	for _, spot := range d.render.ListBlindSpots() {
		p.addParagraph()
		p.addParagraph(spot.Format()...)
	}
	if len(d.snapshot.Findings) == 0 && !d.render.HasTaskData() {
		p.addParagraph()
		p.addParagraph(d.formatCheckedSignals())
	}
}

// drawFindingsPanel draws the findings in at most limit rows, which it removes from the top of a.
func (d *Dashboard) drawFindingsPanel(a *canvas.Area, limit int) {
	const minHeight = 5
	measurer := textLayout{area: a.Sub(0, 0, a.W-4, 0)}
	d.writeFindings(&measurer)
	box, border := a.CutTop(max(min(measurer.rowCount+2, limit), minHeight)), theme.Faint
	if len(d.snapshot.Findings) > 0 {
		border = theme.Bad
	}
	p := textLayout{area: widget.DrawFrame(box, "findings", border, theme.Strong).Inset(1, 0)}
	d.writeFindings(&p)
	if p.rowCount > p.area.H {
		widget.DrawFootnote(box, widget.Styled("f more", theme.Accent))
	}
	d.render.AddHitRegion(box.Rect, view.Target{Kind: view.KeyTarget, Index: 'f'})
}

func (d *Dashboard) newFindingsDialog() dialog {
	return &textDialog{title: "findings", closeKey: "f", write: func(p *textLayout) {
		if !d.options.HideFindings {
			d.writeFindings(p)
			p.addParagraph()
			view.DrawWaitCauses(p.reserveRows(d.render.WaitCausesHeight()), d.render)
		}
		view.DrawLoads(p.reserveRows(d.render.LoadsHeight()), d.render)
	}}
}
