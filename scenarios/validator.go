package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tpviz/tpviz/internal/units"
)

// Error is a validation error in a scenario file.
type Error struct {
	File    string
	Line    int
	Key     string // empty if the error is not specific to one key
	Problem string
}

func (e *Error) Error() string {
	key := ""
	if e.Key != "" {
		key = fmt.Sprintf("%.60s: ", e.Key)
	}
	return units.SanitizeText(fmt.Sprintf("%s:%d: %s%s", e.File, e.Line, key, e.Problem))
}

// validator records the first error in a file, so that callers need not check each read.
type validator struct {
	path string
	err  error
}

func (f *validator) fail(at *node, format string, args ...any) {
	if f.err == nil {
		f.err = &Error{File: f.path, Line: at.line, Key: at.key, Problem: fmt.Sprintf(format, args...)}
	}
}

func (f *validator) failExpected(at *node, description string) {
	f.fail(at, "expected %s, not %s", description, at)
}

// checkTable fails unless n is nil or a table whose keys are all in keys.
func (f *validator) checkTable(n *node, keys ...string) {
	if n == nil {
		return
	}
	if n.kind != unstable.Table {
		f.failExpected(n, "a table with keys such as "+keys[0])
		return
	}
	for _, child := range n.children {
		switch {
		case f.err != nil || slices.Contains(keys, child.key):
		case misplacedKeyHints[child.key] != "":
			f.fail(child, "this key belongs %s", misplacedKeyHints[child.key])
		default:
			f.fail(child, "unknown key; %s", SuggestName(child.key, keys))
		}
	}
}

// misplacedKeyHints maps each commonly misplaced key to a description of its correct table.
var misplacedKeyHints = func() map[string]string {
	homes := map[string]string{}
	for hint, keys := range map[string][]string{
		"under [pool]": settingKeys,
		"at the top of the file, before any [table]": {"duration", "seed", "quota"},
		"under [[load]]":     {"rate", "count", "utilization", "arrivals", "steps", "clients", "think", "timeout", "retries", "backoff"},
		"under [[resource]]": {"permits"},
		`in a load's steps, as in steps = [{ cpu = "1ms" }]`: {"cpu", "block", "acquire"},
	} {
		for _, key := range keys {
			homes[key] = hint
		}
	}
	return homes
}()

// requireKey returns the value of key in table, and fails if it is absent.
func (f *validator) requireKey(table *node, key string) *node {
	n := table.get(key)
	if n == nil {
		f.fail(table, "%s is missing", key)
	}
	return n
}

// requireOneOf returns the value of the only one of keys in table. It fails if there are several, or
// none, in which case it returns an empty node.
func (f *validator) requireOneOf(table *node, keys ...string) *node {
	var found *node
	for _, key := range keys {
		if n := table.get(key); n != nil && found != nil {
			f.fail(n, "conflicts with %s; expected only one of %s", found.key, joinAlternatives(keys))
		} else if n != nil {
			found = n
		}
	}
	if found == nil {
		f.fail(table, "expected one of %s", joinAlternatives(keys))
		return &node{}
	}
	return found
}

// rejectKeys fails with message if table has any of keys, which would otherwise be ignored.
func (f *validator) rejectKeys(table *node, message string, keys ...string) {
	for _, key := range keys {
		if n := table.get(key); n != nil {
			f.fail(n, "%s", message)
		}
	}
}

// readList returns the items of n, and fails if there are more than limit.
func (f *validator) readList(n *node, limit int) []*node {
	items := n.items()
	if len(items) > limit {
		f.fail(items[limit], "there are %d items, and the limit is %d", len(items), limit)
		return nil
	}
	return items
}

// SuggestName returns the suffix of an error message about a word that is not in valid: the nearest
// name if its edit distance suggests a misspelling, and otherwise all valid names.
func SuggestName(word string, valid []string) string {
	word = units.NormalizeKey(fmt.Sprintf("%.60s", word))
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range valid {
		distance := levenshtein.ComputeDistance(word, units.NormalizeKey(candidate))
		if len(word) >= 4 && strings.Contains(candidate, word) {
			distance = min(distance, 1)
		}
		if distance < least && distance < len(candidate) {
			best, least = candidate, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "expected " + joinAlternatives(valid)
}

func joinAlternatives(words []string) string {
	switch last := len(words) - 1; last {
	case -1:
		return "none"
	case 0:
		return words[0]
	default:
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
}
