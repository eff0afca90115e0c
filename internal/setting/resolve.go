package setting

import "fmt"

// Overrides holds the settings that a user chose.
type Overrides map[ID]Value

// Values holds a value for every setting.
type Values [Count]Value

// Machine is what the defaults depend on.
type Machine struct {
	CPUs  int     // allowed CPUs
	Quota float64 // the tightest visible quota in CPUs, or 0
}

// Resolve returns overrides completed with defaults, each adjusted to be consistent with them.
func Resolve(overrides Overrides, m Machine) (Values, error) {
	var v Values
	for id := range ID(Count) {
		v[id] = Table[id].Default
		if value, ok := overrides[id]; ok {
			if err := id.Check(value); err != nil {
				return v, err
			}
			v[id] = value
		}
	}
	setDefault := func(id ID, value Value) {
		if _, ok := overrides[id]; !ok {
			v[id] = min(value, MaxThreadCount)
		}
	}
	usableCPUCount := Value(m.CPUs)
	if m.Quota > 0 {
		usableCPUCount = min(usableCPUCount, Value(m.Quota))
	}
	setDefault(MaxThreads, max(256, 4*Value(m.CPUs), v[MinThreads], v[ActiveLimit]))
	setDefault(ActiveLimit, max(1, min(usableCPUCount, v[MaxThreads])))
	setDefault(MinThreads, min(v[ActiveLimit], v[MaxThreads]))
	if v[MinThreads] > v[MaxThreads] {
		return v, fmt.Errorf("%s (%d) is above %s (%d)", MinThreads, v[MinThreads], MaxThreads, v[MaxThreads])
	}
	return v, nil
}

// Int returns a setting that counts threads or tasks.
func (v *Values) Int(id ID) int { return int(v[id]) }

// With changes one setting of a running pool. MinThreads and MaxThreads adjust each other so that min <= max.
func (v Values) With(id ID, value Value) (Values, error) {
	if err := id.Check(value); err != nil {
		return v, err
	}
	v[id] = value
	if id == MinThreads {
		v[MaxThreads] = max(v[MaxThreads], value)
	}
	v[MinThreads] = min(v[MinThreads], v[MaxThreads])
	return v, nil
}
