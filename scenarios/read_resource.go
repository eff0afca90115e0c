package scenarios

import (
	"fmt"
	"maps"
	"slices"
)

func (r *resolver) readResources(list *node) {
	for _, table := range r.readList(list, MaxResources) {
		r.checkTable(table, "name", "permits")
		r.requireKey(table, "name")
		r.Resources = append(r.Resources, Resource{
			Name:    r.readUniqueName(table, "", &r.resourceNames),
			Permits: r.readScaledInteger(r.requireKey(table, "permits"), 1, MaxPermits),
		})
	}
	for name, permits := range r.overrides.Permits {
		if index := findNameIndex(r.resourceNames, name); index >= 0 {
			r.Resources[index].Permits = permits
		}
	}
}

// readResourceReference returns the index of the resource that n names, and marks it as used.
func (r *resolver) readResourceReference(n *node) int {
	if len(r.Resources) == 0 {
		r.fail(n, "%s is not declared; add a [[resource]] with that name and its permits", n)
	}
	index := r.readChoice(n, r.resourceNames...)
	r.resourceUsed[index] = true
	return index
}

// CheckPermits returns an error unless a resource may have this many permits.
func CheckPermits(permits int) error {
	if permits < 1 || permits > MaxPermits {
		return fmt.Errorf("permits must be a whole number from 1 to %d, not %d", MaxPermits, permits)
	}
	return nil
}

// checkOverrideNames returns an error if an override names a pool or a resource that does not exist.
func (r *resolver) checkOverrideNames() error {
	for _, name := range slices.Sorted(maps.Keys(r.overrides.PoolSettings)) {
		if findNameIndex(r.poolNames, name) < 0 {
			return fmt.Errorf("%s has no pool %q; %s", r.Name, name, SuggestName(name, r.poolNames))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.overrides.Permits)) {
		if len(r.Resources) == 0 {
			return fmt.Errorf("%s has no resource %q, nor any other [[resource]]", r.Name, name)
		}
		if findNameIndex(r.resourceNames, name) < 0 {
			return fmt.Errorf("%s has no resource %q; %s", r.Name, name, SuggestName(name, r.resourceNames))
		}
		if err := CheckPermits(r.overrides.Permits[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
