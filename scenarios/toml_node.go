package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tpviz/tpviz/internal/units"
)

// node is a TOML value with its line number, which go-toml's decoder discards. A nil node is an absent
// key.
type node struct {
	key      string // normalized; array items have the array's key
	line     int
	kind     unstable.Kind // Table, Array or the kind of a scalar
	text     string
	children []*node
}

func (n *node) get(key string) *node {
	if n == nil || n.kind != unstable.Table {
		return nil
	}
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// items returns an array's items. Any other value is treated as a one-item array.
func (n *node) items() []*node {
	switch {
	case n == nil:
		return nil
	case n.kind == unstable.Array:
		return n.children
	}
	return []*node{n}
}

// String describes the value for an error message.
func (n *node) String() string {
	switch n.kind {
	case unstable.Table:
		return "a table"
	case unstable.Array:
		return "a list"
	case unstable.String:
		return fmt.Sprintf("%.60q", n.text)
	}
	return fmt.Sprintf("%.60s", n.text)
}

// maxKeyCount limits the keys in one table, and so the cost of the linear search in get.
const maxKeyCount = 200

type treeBuilder struct {
	*validator
	newlineOffsets []int
}

func parseTree(f *validator, text []byte) *node {
	root := &node{kind: unstable.Table, line: 1}
	text = bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" ")) // non-breaking spaces in pasted text
	b := treeBuilder{validator: f}
	for i, c := range text {
		if c == '\n' {
			b.newlineOffsets = append(b.newlineOffsets, i)
		}
	}
	var parser unstable.Parser
	parser.Reset(text)
	for table := root; f.err == nil && parser.NextExpression(); {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.Table:
			table = b.resolveKeyPath(root, expression.Key(), unstable.Table)
		case unstable.ArrayTable:
			array := b.resolveKeyPath(root, expression.Key(), unstable.Array)
			key := expression.Key()
			key.Next()
			table = &node{key: array.key, line: b.getLineNumber(key.Node()), kind: unstable.Table}
			array.children = append(array.children, table)
		default:
			b.addKeyValue(table, expression)
		}
	}
	// The decoder validates the TOML syntax. It runs second because it is slow on very many keys, which
	// the loop above has rejected.
	if f.err == nil {
		if err := toml.Unmarshal(text, &map[string]any{}); err != nil {
			f.failSyntax(err, text)
		}
	}
	return root
}

func (f *validator) failSyntax(err error, text []byte) {
	at := &node{line: 1}
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		at.line, _ = located.Position()
		lines := bytes.Split(text, []byte("\n"))
		source := string(bytes.TrimSpace(lines[min(at.line, len(lines))-1]))
		message += fmt.Sprintf(", in: %.80s", source)
		if strings.Contains(source, "=") && !strings.Contains(message, "already") {
			message += ` (words and durations go in straight quotes, as in "20ms")`
		}
	}
	f.fail(at, "not valid TOML: %s", message)
}

func (b *treeBuilder) getLineNumber(n *unstable.Node) int {
	before, _ := slices.BinarySearch(b.newlineOffsets, int(n.Raw.Offset))
	return before + 1
}

// resolveKeyPath returns the node at the dotted key under table, creating missing nodes. kind is the
// kind of the last component.
func (b *treeBuilder) resolveKeyPath(table *node, key unstable.Iterator, kind unstable.Kind) *node {
	for key.Next() {
		if table.kind == unstable.Array && len(table.children) > 0 {
			table = table.children[len(table.children)-1]
		}
		created := &node{key: units.NormalizeKey(string(key.Node().Data)), line: b.getLineNumber(key.Node()), kind: unstable.Table}
		if key.IsLast() {
			created.kind = kind
		}
		old := table.get(created.key)
		switch {
		case len(table.children) > maxKeyCount:
			b.fail(created, "a table is limited to %d keys", maxKeyCount)
			return created
		case old == nil:
			table.children = append(table.children, created)
			old = created
		case old.kind != created.kind && (key.IsLast() || old.kind != unstable.Array):
			b.fail(created, "already given on line %d", old.line)
			return created
		}
		table = old
	}
	return table
}

func (b *treeBuilder) addKeyValue(table *node, pair *unstable.Node) {
	b.setValue(b.resolveKeyPath(table, pair.Key(), unstable.Invalid), pair.Value())
}

func (b *treeBuilder) setValue(n *node, value *unstable.Node) {
	n.kind, n.text = value.Kind, string(value.Data)
	switch children := value.Children(); value.Kind {
	case unstable.InlineTable:
		n.kind = unstable.Table
		for children.Next() {
			b.addKeyValue(n, children.Node())
		}
	case unstable.Array:
		for children.Next() {
			item := &node{key: n.key, line: max(n.line, b.getLineNumber(children.Node()))}
			b.setValue(item, children.Node())
			n.children = append(n.children, item)
		}
	case unstable.Integer:
		integer, _ := strconv.ParseInt(n.text, 0, 64) // the decoder checks it
		n.text = strconv.FormatInt(integer, 10)
	case unstable.Float:
		n.text = strings.ReplaceAll(n.text, "_", "")
	}
}
