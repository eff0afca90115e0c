package recording

import (
	"fmt"

	"github.com/tpviz/tpviz/internal/setting"
)

// settingFields stores each setting under its name, and each choice as a string, so that setting.Table can be
// reordered. A setting that the recording lacks has its default.
func settingFields() []field[setting.Values] {
	var fields []field[setting.Values]
	for id := range setting.ID(setting.Count) {
		if setting.Table[id].Unit == setting.Choice {
			fields = append(fields, choiceField(id))
		} else {
			fields = append(fields, amountField(id))
		}
	}
	return fields
}

func amountField(id setting.ID) field[setting.Values] {
	spec := &setting.Table[id]
	stored := integerField(spec.Name, func(v *setting.Values) *setting.Value { return &v[id] })
	f := stored
	f.decode = func(d *decoder, rows []setting.Values) {
		stored.decode(d, rows)
		for i := range rows {
			if d.columns[stored.columns[0].index].absent {
				rows[i][id] = max(spec.Default, spec.Min)
			}
			if rows[i][id] < 0 || rows[i][id] > spec.Max {
				d.fail(newCorruptError("%v", id.Check(rows[i][id])))
			}
		}
	}
	return f
}

// choiceField stores the choice in every sample. If it were omitted when equal to its base, a new row's value
// would depend on the order of the choices.
func choiceField(id setting.ID) field[setting.Values] {
	choice := stringField(id.String(), identity[string])
	return field[setting.Values]{
		columns: choice.columns,
		encode: func(e *encoder, rows, _ []setting.Values) {
			for i := range rows {
				choice.encode(e, []string{id.Format(rows[i][id])}, []string{""})
			}
		},
		decode: func(d *decoder, rows []setting.Values) {
			for i := range rows {
				choices := []string{""}
				choice.decode(d, choices)
				if choices[0] == "" {
					rows[i][id] = setting.Table[id].Default
					continue
				}
				var err error
				rows[i][id], err = id.Parse(choices[0])
				if err != nil {
					d.fail(fmt.Errorf("%w: %w", ErrNewerFormat, err))
				}
			}
		},
	}
}
