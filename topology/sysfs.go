package topology

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

const (
	cpuDirectory  = "sys/devices/system/cpu"
	nodeDirectory = "sys/devices/system/node"

	maxFileBytes = 256 << 10 // a list of every other CPU up to MaxID fits
)

// sysfs reads the kernel's small text files. Any may be missing; the first malformed one is kept in err.
type sysfs struct {
	root           fs.FS
	onlineOverride []int // if set, replaces cpu/online
	buffer         []byte
	err            error
}

func getCPUPath(id int, name string) string {
	return cpuDirectory + "/cpu" + strconv.Itoa(id) + "/" + name
}

// readText returns a file's content without trailing white space, or "" if it cannot be read.
func (s *sysfs) readText(path string) string { return s.readPrefix(path, maxFileBytes) }

func (s *sysfs) readPrefix(path string, length int) string {
	file, err := s.root.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if s.buffer == nil {
		s.buffer = make([]byte, maxFileBytes)
	}
	n, _ := io.ReadFull(file, s.buffer[:length])
	return strings.Trim(string(s.buffer[:n]), " \t\r\n\x00\ufeff")
}

// readNumber returns the integer in a file, or 0.
func (s *sysfs) readNumber(path string) int {
	n, _ := strconv.Atoi(s.readText(path))
	return max(n, 0)
}

func (s *sysfs) readList(path string) []int { return s.readParsed(path, ParseList) }

// readSet reads a set of CPUs from its mask file, which every kernel has, or else from its list file.
func (s *sysfs) readSet(maskPath, listPath string) []int {
	if ids := s.readParsed(maskPath, parseMask); ids != nil {
		return ids
	}
	return s.readList(listPath)
}

func (s *sysfs) readParsed(path string, parser func(string) ([]int, error)) []int {
	text := s.readText(path)
	if text == "" {
		return nil
	}
	ids, err := parser(text)
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("%s: %w", path, err)
	}
	return ids
}

// listNumberedEntries returns, in order, each N for which directory holds prefixN.
func (s *sysfs) listNumberedEntries(directory, prefix string) []int {
	entries, _ := fs.ReadDir(s.root, directory)
	var numbers []int
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name(), prefix)
		if n, err := strconv.ParseUint(digits, 10, 16); ok && err == nil {
			numbers = append(numbers, int(n))
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// findField returns the value of the first line of text that reads "key: value".
func findField(text, key string) string {
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(line, ":"); ok && strings.EqualFold(strings.TrimSpace(name), key) {
			return strings.Join(strings.Fields(value), " ")
		}
	}
	return ""
}
