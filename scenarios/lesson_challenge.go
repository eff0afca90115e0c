package scenarios

// Challenge makes a variant a case of the workshop's challenge: an unhealthy pool whose cause the
// learner must name and fix. The variant's summary is shown afterwards.
type Challenge struct {
	Cause string // cases with the same text share one entry in the list of causes
	Hint  string // shown after a wrong diagnosis; may be empty

	fix *node
}

func (f *validator) readChallenge(table *node) *Challenge {
	if table == nil {
		return nil
	}
	f.checkTable(table, "cause", "hint", "fix")
	fix := f.requireKey(table, "fix")
	f.checkTable(fix, "pool", "resource") // only what the dashboard can change
	return &Challenge{Cause: f.readLine(f.requireKey(table, "cause")), Hint: f.readLine(table.get("hint")), fix: fix}
}

// ApplyFix returns a file whose only variant is v, a case of the challenge, with its fix applied.
func (f *File) ApplyFix(v Variant) *File {
	fixed, patch := *f, *v.Challenge.fix
	patch.key = v.patch.key
	fixed.root = applyPatch(f.root, v.patch)
	fixed.Variants = []Variant{{Name: v.Name, Summary: v.Summary, Parts: v.Parts, patch: &patch}}
	return &fixed
}
