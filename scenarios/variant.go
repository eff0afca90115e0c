package scenarios

import (
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tpviz/tpviz/internal/units"
)

// Variant is a named change to a scenario.
type Variant struct {
	Name    string
	Summary string
	Parts   []string // the names of its pools and loads

	Challenge *Challenge // nil unless the variant is a case of a challenge

	patch *node
}

// VariantNames lists the file's variants in order.
func (f *File) VariantNames() []string {
	var names []string
	for _, v := range f.Variants {
		names = append(names, v.Name)
	}
	return names
}

func (f *File) findVariant(name string) (Variant, error) {
	if i := findNameIndex(f.VariantNames(), name); i >= 0 {
		return f.Variants[i], nil
	}
	if len(f.Variants) == 0 {
		return Variant{}, fmt.Errorf("%s has no variants", f.Name)
	}
	return Variant{}, fmt.Errorf("%s has no variant %q; %s", f.Name, name, SuggestName(name, f.VariantNames()))
}

func (f *validator) readVariants(list *node) []Variant {
	var variants []Variant
	var names []string
	for _, table := range f.readList(list, MaxVariants) {
		f.checkTable(table, append([]string{"name", "summary", "challenge"}, workloadKeys...)...)
		f.requireKey(table, "name")
		f.rejectKeys(table.get("sim"), "all variants run on one machine; give it under [sim]", "machine")
		f.readList(table.get("pool"), MaxPools)
		f.readList(table.get("load"), MaxLoads)
		f.readList(table.get("resource"), MaxResources)
		f.readList(table.get("sim").get("rival"), MaxPools)
		variants = append(variants, Variant{Name: f.readUniqueName(table, "", &names), Summary: f.readLine(table.get("summary")), patch: table,
			Challenge: f.readChallenge(table.get("challenge"))})
	}
	return variants
}

// readVariant reads base with the patch of v applied. A misspelt name would add a pool or load instead
// of patching one, so a new load must have steps and a new pool must be referenced.
func (r *resolver) readVariant(base *node, v Variant) {
	r.Variant = v.Name
	loads := listEntryNames(base.get("load"))
	for _, load := range v.patch.get("load").items() {
		if name := load.get("name"); name != nil && len(loads) > 0 && findNameIndex(loads, name.text) < 0 && load.get("steps") == nil {
			r.fail(load, "steps is missing for the new load %s; to change a load, %s", name, SuggestName(name.text, loads))
		}
	}
	r.readScenario(applyPatch(base, v.patch))
	resources := listEntryNames(base.get("resource"))
	for _, resource := range v.patch.get("resource").items() {
		if name := resource.get("name"); name != nil && findNameIndex(resources, name.text) < 0 && !r.resourceUsed[max(findNameIndex(r.resourceNames, name.text), 0)] {
			r.fail(resource, "nothing uses the new resource %s; to change a resource, %s", name, SuggestName(name.text, resources))
		}
	}
	pools := listEntryNames(base.get("pool"))
	if len(pools) == 0 {
		pools = []string{defaultPoolName}
	}
	for _, pool := range v.patch.get("pool").items() {
		if name := pool.get("name"); name != nil && findNameIndex(pools, name.text) < 0 && !r.poolUsed[max(findNameIndex(r.poolNames, name.text), 0)] {
			r.fail(pool, "nothing uses the new pool %s; to change a pool, %s", name, SuggestName(name.text, pools))
		}
	}
}

// applyPatch returns a copy of base whose keys are overridden by those of patch.
func applyPatch(base, patch *node) *node {
	if base == nil || base.kind != unstable.Table || patch.kind != unstable.Table {
		return patch
	}
	result := *base
	// A patch that replaces a load's amount also drops the keys that only the old one allowed.
	hasAmount := slices.ContainsFunc(amountKeys, func(key string) bool { return patch.get(key) != nil })
	result.children = slices.DeleteFunc(slices.Clone(base.children), func(old *node) bool {
		if slices.Contains(amountKeys, old.key) {
			return hasAmount
		}
		if old.key == "think" && patch.get("clients") == nil && hasAmount {
			return true
		}
		if (old.key == "arrivals" || old.key == "every") && patch.get("clients") != nil {
			return true
		}
		return patch.get(old.key) != nil
	})
	for _, n := range patch.children {
		switch old := base.get(n.key); {
		case n.key == "sim":
			n = applyPatch(old, n)
		case n.key == "rival" || slices.Contains([]string{"load", "pool", "resource"}, n.key) && patch.key == "variant":
			n = applyListPatches(old, n)
		}
		result.children = append(result.children, n)
	}
	return &result
}

// applyListPatches applies each patch to the entry with the same name, or appends it if there is none.
// A patch without a name applies to every entry.
func applyListPatches(base, patches *node) *node {
	entries := slices.Clone(base.items())
	if len(entries) == 0 && patches.key == "pool" {
		entries = []*node{{key: "pool", line: patches.line, kind: unstable.Table}}
	}
	for _, patch := range patches.items() {
		matched := false
		for i, entry := range entries {
			if name := patch.get("name"); name == nil || units.NormalizeKey(name.text) == getEntryName(entry, i) {
				entries[i], matched = applyPatch(entry, patch), true
			}
		}
		if !matched {
			entries = append(entries, patch)
		}
	}
	return &node{key: patches.key, line: patches.line, kind: unstable.Array, children: entries}
}

func listEntryNames(list *node) (names []string) {
	for i, entry := range list.items() {
		names = append(names, getEntryName(entry, i))
	}
	return names
}

func getEntryName(entry *node, index int) string {
	switch name := entry.get("name"); {
	case name != nil:
		return units.NormalizeKey(name.text)
	case entry.key == "pool":
		return defaultPoolName
	case entry.key == "load":
		return formatDefaultLoadName(index)
	}
	return entry.key
}
