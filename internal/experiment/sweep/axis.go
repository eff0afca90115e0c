package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
)

// The names of the axes that are not pool settings. The second follows a resource's name and a dot.
const (
	quotaName   = "quota"
	permitsName = "permits"
)

// Axis is a setting, a resource's permits or the quota, and the values to try.
type Axis struct {
	Name     string
	Pool     string     // the only pool that Setting applies to; empty for every pool
	Resource string     // the resource whose permits vary, or empty
	Setting  setting.ID // if isSetting
	Values   []Value    // ascending if numeric, otherwise in the given order
}

// Value is one value of an axis.
type Value struct {
	Text   string
	Number float64 // a setting.Value, permits, or CPUs of quota
}

// IsQuota reports whether the axis varies the quota.
func (a Axis) IsQuota() bool { return a.Name == quotaName }

func (a Axis) isSetting() bool { return !a.IsQuota() && a.Resource == "" }

// parseAxisName reads "SETTING", "POOL.SETTING", "RESOURCE.permits" or "quota".
func parseAxisName(name string) (Axis, error) {
	dotIndex := strings.LastIndexByte(name, '.')
	target, key := units.SanitizeText(strings.TrimSpace(name[:max(dotIndex, 0)])), units.NormalizeKey(name[dotIndex+1:])
	id, isSetting := setting.Lookup(key)
	switch {
	case dotIndex >= 0 && target == "":
		return Axis{}, fmt.Errorf("vary: %q has no pool or resource before its dot", name)
	case key == quotaName && target != "":
		return Axis{}, errors.New("vary: the quota covers every pool, so write quota=VALUES")
	case key == quotaName:
		return Axis{Name: quotaName}, nil
	case key == permitsName && target == "":
		return Axis{}, errors.New("vary: permits needs its resource, such as db.permits=5,10")
	case key == permitsName:
		return Axis{Name: target + "." + permitsName, Resource: target}, nil
	case !isSetting:
		return Axis{}, fmt.Errorf("vary: no setting is called %q: there are %s, and RESOURCE.permits", key, strings.Join(ListAxisNames(), ", "))
	case target == "":
		return Axis{Name: id.String(), Setting: id}, nil
	}
	return Axis{Name: target + "." + id.String(), Pool: target, Setting: id}, nil
}

func (a Axis) isOrdered() bool {
	return !a.isSetting() || setting.Table[a.Setting].Unit != setting.Choice
}

// ParseAxis reads "active-limit=1,2,4". A value may be a range of whole numbers: "1..8".
func ParseAxis(text string) (Axis, error) {
	name, list, ok := strings.Cut(text, "=")
	if !ok || strings.TrimSpace(list) == "" {
		return Axis{}, fmt.Errorf("vary needs a setting and its values, such as active-limit=1,2,4, not %q", text)
	}
	axis, err := parseAxisName(name)
	if err != nil {
		return Axis{}, err
	}
	for item := range strings.SplitSeq(list, ",") {
		if err := axis.addItem(strings.TrimSpace(item)); err != nil {
			return Axis{}, fmt.Errorf("vary: %w", err)
		}
	}
	if axis.isOrdered() {
		slices.SortFunc(axis.Values, func(a, b Value) int { return cmp.Compare(a.Number, b.Number) })
	}
	return axis, nil
}

// ListAxisNames returns what can be varied.
func ListAxisNames() []string {
	var names []string
	for _, spec := range setting.Table {
		names = append(names, spec.Name)
	}
	return append(names, quotaName)
}

var errTooManyRuns = fmt.Errorf("a sweep has at most %d runs", MaxRuns)

func (a *Axis) addItem(item string) error {
	low, high, isRange := strings.Cut(item, "..")
	if !isRange {
		return a.addValue(item)
	}
	first, errFirst := strconv.Atoi(strings.TrimSpace(low))
	last, errLast := strconv.Atoi(strings.TrimSpace(high))
	if errors.Join(errFirst, errLast) != nil || first > last {
		return fmt.Errorf("%s: %q is not a rising range of whole numbers, such as 1..8", a.Name, item)
	}
	for n := first; n <= last; n++ {
		if err := a.addValue(strconv.Itoa(n)); err != nil {
			return err
		}
	}
	return nil
}

func (a *Axis) addValue(text string) error {
	value, err := a.parseValue(text)
	switch {
	case err != nil:
		return err
	case slices.Contains(a.Values, value):
		return fmt.Errorf("%s: %s is listed twice", a.Name, value.Text)
	case len(a.Values) == MaxRuns:
		return errTooManyRuns
	}
	a.Values = append(a.Values, value)
	return nil
}

func (a *Axis) parseValue(text string) (Value, error) {
	if len(text) > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9' {
		return Value{}, fmt.Errorf("%s: %q starts with 0: commas separate values, so write 1000, not 1,000", a.Name, text)
	}
	if a.Resource != "" {
		permits, err := strconv.Atoi(text)
		if err != nil || scenarios.CheckPermits(permits) != nil {
			return Value{}, fmt.Errorf("%s must be a whole number from 1 to %d, not %q", a.Name, scenarios.MaxPermits, text)
		}
		return Value{Text: strconv.Itoa(permits), Number: float64(permits)}, nil
	}
	if !a.IsQuota() {
		v, err := a.Setting.Parse(text)
		return Value{Text: a.Setting.Format(v), Number: float64(v)}, err
	}
	cpus, err := scenarios.ParseQuota(text)
	return Value{Text: strconv.FormatFloat(cpus, 'f', -1, 64), Number: cpus}, err
}
