package procmem

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// fileID is a device and an inode as /proc/PID/maps prints them.
type fileID struct{ device, inode string }

// mapping is a line of /proc/PID/maps that maps a file.
type mapping struct {
	start, end, offset uint64
	isExecutable       bool
	file               fileID
	path               string // ends in " (deleted)" once the file is unlinked
}

// parseFileMappings skips anonymous mappings.
func parseFileMappings(maps io.Reader) ([]mapping, error) {
	var mappings []mapping
	scanner := bufio.NewScanner(maps)
	for scanner.Scan() {
		fields := strings.SplitN(scanner.Text(), " ", 6)
		if len(fields) < 6 || fields[4] == "0" {
			continue
		}
		parsed := mapping{
			isExecutable: strings.Contains(fields[1], "x"),
			file:         fileID{device: fields[3], inode: fields[4]},
			path:         strings.TrimLeft(fields[5], " "),
		}
		start, end, _ := strings.Cut(fields[0], "-")
		var numbers [3]uint64
		for index, text := range []string{start, end, fields[2]} {
			number, err := strconv.ParseUint(text, 16, 64)
			if err != nil {
				return nil, fmt.Errorf("parse a memory mapping: %w", err)
			}
			numbers[index] = number
		}
		parsed.start, parsed.end, parsed.offset = numbers[0], numbers[1], numbers[2]
		mappings = append(mappings, parsed)
	}
	return mappings, scanner.Err()
}

// selectModules returns the first mapping of each file that is loaded as code, in address order. A
// file can also be mapped as data, so that is the last mapping of offset 0 before its code.
func selectModules(mappings []mapping) []mapping {
	var modules []mapping
	headers := map[fileID]mapping{}
	isListed := map[fileID]bool{}
	for _, current := range mappings {
		if current.offset == 0 {
			headers[current.file] = current
		}
		header, hasHeader := headers[current.file]
		if current.isExecutable && hasHeader && !isListed[current.file] {
			isListed[current.file] = true
			modules = append(modules, header)
		}
	}
	return modules
}
